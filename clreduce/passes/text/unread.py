"""Passes for what our parser does not read: C++, blocks, `_Generic`, a vendor's extension.

They go by brackets and names, and leave it to a compiler to say which of their edits are valid.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, wraps
from itertools import count

from clreduce.case.edit import Edit
from clreduce.passes.support.code import Code
from clreduce.passes.text.brackets import Brackets
from clreduce.syntax.language import TYPES, is_builtin
from clreduce.syntax.source import Piece, Source
from clreduce.syntax.tree import Opaque

Rewrite = tuple[range, *tuple[Piece, ...]]
"""Some tokens, and what takes their place."""
Rewrites = Sequence[Rewrite]

_LARGEST = 20_000
"""Tokens. Some of these passes take quadratic time, and the others get a file below this."""
_MOST_TO_EXTRACT = 2000
_CPP_WORDS = frozenset(
    [
        "alignas",
        "alignof",
        "and",
        "auto",
        "class",
        "const_cast",
        "constexpr",
        "decltype",
        "delete",
        "explicit",
        "false",
        "final",
        "friend",
        "mutable",
        "namespace",
        "new",
        "noexcept",
        "not",
        "nullptr",
        "operator",
        "or",
        "override",
        "private",
        "protected",
        "public",
        "reinterpret_cast",
        "static_assert",
        "static_cast",
        "addrspace_cast",
        "template",
        "this",
        "true",
        "typename",
        "using",
        "virtual",
    ]
)
_CONTROL = ("if", "for", "while", "switch", "return", "else", "case", "do", "sizeof")
_SPACES = ("global", "local", "constant")
_NOT_FOR_PARAMETERS = (
    "&",
    "&&",
    "static",
    "constexpr",
    "__block",
    "mutable",
    "private",
    "__private",
)
_BINARY = (*"+-*/%&|^<>", "&&", "||", "<<", ">>", "==", "!=", "<=", ">=")


@lru_cache(maxsize=4)
def _brackets(file: Source, _marks: object) -> Brackets:
    return Brackets(file)


def _unread(find: Callable[[Brackets], Iterable[Rewrites]]) -> Callable[[Code], Iterator[Edit]]:
    """Makes a pass of a function that lists rewrites to make together. The first is the subject."""

    @wraps(find)
    def edits(code: Code) -> Iterator[Edit]:
        for file in code.unit.files if code.unit.find(Opaque) else ():
            text = _brackets(file, file.marks)
            is_small = len(text.texts) <= _LARGEST or find.__name__ == "remove_unread_statements"
            for rewrites in find(text) if is_small else ():
                cuts = [(text.excerpt(tokens), pieces) for tokens, *pieces in rewrites if tokens]
                if cuts and not any(code.is_kept(excerpt) for excerpt, _ in cuts):
                    yield Edit.of(*(code.cut(excerpt, *pieces) for excerpt, pieces in cuts))

    return edits


def _one(index: int) -> range:
    return range(index, index + 1)


def _large_and_late(stretch: range) -> tuple[int, int]:
    """Among those of about one size, what uses a name is tried before what declares it."""
    return -len(stretch).bit_length() // 2, -stretch.start


def _is_users(name: str) -> bool:
    return not (is_builtin(name) or name in _CPP_WORDS or name.startswith(("__", "_Generic")))


def _users_names(text: Brackets) -> list[tuple[str, list[int]]]:
    """The last to appear comes first, as it may be all that needs the earlier ones."""
    return [pair for pair in reversed(text.mentions.items()) if _is_users(pair[0])]


@_unread
def remove_unread_statements(text: Brackets) -> Iterator[Rewrites]:
    """In code that does not parse, removes a statement, a member or a declaration."""
    for statement in sorted(text.statements, key=_large_and_late):
        yield [(statement,)]


@_unread
def remove_unread_names(text: Brackets) -> Iterator[Rewrites]:
    """In code that does not parse, removes each statement that mentions a name."""
    offers = (
        list(dict.fromkeys(s for index in mentions for s in text.around(index)[-1:]))
        for _, mentions in _users_names(text)
    )
    for statements in sorted(offers, key=lambda each: -sum(map(len, each)).bit_length()):
        if len(statements) > 1:
            yield [(statement,) for statement in statements]


@_unread
def unwrap_unread_blocks(text: Brackets) -> Iterator[Rewrites]:
    """In code that does not parse, keeps only the body of a namespace, class, loop or block."""
    for statement in text.statements:
        inner = (i for i in statement if text.at(i) == "{" and i in text.closing)
        for opening in (i for i in inner if text.around(i)[-1] == statement):
            head, tail = (
                range(statement.start, opening + 1),
                range(text.closing[opening], statement.stop),
            )
            # `space::f` becomes `f`.
            name = text.at(opening - 1) if text.at(opening - 2) in ("namespace", "struct") else ""
            scopes = [
                range(i, i + 2) for i in text.mentions.get(name, ()) if text.at(i + 1) == "::"
            ]
            usings = [
                s
                for s in text.statements
                if text.at(s.start) == "using" and name in text.texts[s.start + 1 : s.start + 3]
            ]
            yield [(head,), (tail,), *((each,) for each in (*usings, *scopes))]


@_unread
def remove_unread_items(text: Brackets) -> Iterator[Rewrites]:
    """In code that does not parse, removes an item from a list, or from each list after a name."""
    lists = [index for index in sorted(text.closing, reverse=True) if text.items(index)]
    by_name: dict[tuple[str, str], list[int]] = {}
    for opening in lists:
        if text.is_name(opening - 1) and _is_users(text.at(opening - 1)):
            by_name.setdefault((text.at(opening - 1), text.at(opening)), []).append(opening)
    for group in (*(g for g in by_name.values() if g[1:]), *([opening] for opening in lists)):
        rows = [text.items(opening) for opening in group]
        is_block = any(text.at(index) == ";" for index in text.outermost(text.inside(group[0])))
        for position in reversed(range(0 if is_block else min(map(len, rows)))):
            yield [(_with_comma(items, position),) for items in rows]


def _with_comma(items: list[range], position: int) -> range:
    item = items[position]
    if position:
        return range(item.start - 1, item.stop)
    return range(item.start, items[1].start) if items[1:] else item


@_unread
def simplify_unread_operands(text: Brackets) -> Iterator[Rewrites]:
    """In code that does not parse, makes an operand 0, or drops it, or keeps it alone."""
    operands = [
        operand
        for index in range(len(text.texts))
        if text.at(index - 1) in ("=", "(", ",", "[", "?", ":", "return", *_BINARY)
        or text.at(index - 1).endswith("=")
        if (operand := _operand_at(text, index))
    ]
    for operand in sorted(operands, key=_large_and_late):
        if text.at(operand.stop) in _BINARY:
            yield [(range(operand.start, operand.stop + 1),)]
        if text.at(operand.start - 1) in _BINARY:
            yield [(range(operand.start - 1, operand.stop),)]
        is_type = text.at(operand.start) in TYPES or text.is_name(operand.stop)
        if not is_type and (len(operand) > 1 or text.is_name(operand.start)):
            yield [(operand, "0")]
    # Of `if (f(x)) ...` or `a = g(f(x));`, the call that matters may be all that does.
    for operand in (each for each in operands if text.at(each.stop - 1) == ")" and each[3:]):
        for statement in text.around(operand.start)[-1:]:
            yield [(statement, text.excerpt(operand), ";")]


def _operand_at(text: Brackets, start: int) -> range:
    """A name, a number or a bracket, with the calls, indexes and members that follow it."""
    if not (text.at(start)[:1].isalnum() or text.is_name(start) or text.at(start) in ("(", "^")):
        return range(0)
    end = text.after(start)
    while end in text.closing or text.at(end) in (".", "->", "::"):
        if text.at(end) == "{" and text.at(start) == "(":
            break
        end = text.after(end) if end in text.closing else min(end + 2, len(text.texts))
    return range(start, end)


@_unread
def resolve_unread_types(text: Brackets) -> Iterator[Rewrites]:
    """In code that does not parse, replaces a template or a type's alias by what it stands for."""
    for statement in text.statements:
        first, texts = statement.start, text.texts[statement.start : statement.stop]
        if texts[0] == "template" and first + 1 in text.closing:
            yield from _instances(text, statement)
        elif texts[0] == "using" and texts[2:3] == ["="] and texts[4:]:
            yield [(statement,), *_substituted(text, texts[1], statement[3:-1], statement)]
        elif texts[0] == "typedef" and texts[3:] and "{" not in texts:
            yield [(statement,), *_substituted(text, texts[-2], statement[1:-2], statement)]


def _substituted(text: Brackets, name: str, value: range, but: range) -> list[Rewrite]:
    return [(_one(i), text.excerpt(value)) for i in text.mentions.get(name, ()) if i not in but]


def _instances(text: Brackets, template: range) -> Iterator[Rewrites]:
    """With the arguments of its first use, or else with the types that the program names."""
    head = range(template.start, text.after(template.start + 1))
    names = [i for i in text.outermost(template[len(head) :]) if text.at(i) in ("(", "{", ":", "=")]
    uses = text.mentions.get(text.at(names[0] - 1), []) if names else []
    lists = [i + 1 for i in uses if text.at(i + 1) == "<" and i + 1 in text.closing]
    parameters = [text.texts[item.start : item.stop] for item in text.items(template.start + 1)]
    types = dict.fromkeys(
        ["int", *(word for word in text.texts if word in TYPES and word != "void")]
    )
    choices: list[Sequence[Piece]] = [
        [kind if words[0] in ("typename", "class") else "1" for words in parameters]
        for kind in [*types][:4]
    ]
    given = [list(map(text.excerpt, text.items(opening))) for opening in lists[:1]]
    for arguments in (*given, *choices):
        values = {
            words[1]: value
            for words, value in zip(parameters, arguments, strict=False)
            if words[1:]
        }
        yield [
            (head,),
            *((range(opening, text.after(opening)),) for opening in lists),
            *((_one(i), values[text.at(i)]) for i in template if text.at(i) in values),
        ]


@_unread
def extract_unread_kernels(text: Brackets) -> Iterator[Rewrites]:
    """In code that does not parse, makes a kernel of a statement or of a function's body."""
    if len(text.texts) > _MOST_TO_EXTRACT:
        return
    bodies = [
        text.inside(opening)
        for opening in sorted(text.closing)
        if text.at(opening) == "{" and text.at(opening - 1) in (")", "const", "^", "mutable")
    ]
    statements = (s for body in bodies for s in text.statements_in(body) if len(s) > 3)
    name = next(name for n in count() if (name := f"k{n or ''}") not in text.mentions)
    for part in dict.fromkeys(filter(None, (*sorted(statements, key=len), *bodies))):
        # What follows can only use the code, and what comes before may declare its types.
        rest = range(next(iter(text.around(part.start)), part).start, len(text.texts))
        used = dict.fromkeys(text.at(i) for i in part if text.at(i - 1) not in (".", "->"))
        declared = (_parameter(text, n, part, rest) for n in used if n in text.mentions)
        returns = [i for i in part if text.at(i) == "return"]
        between = zip([part.start, *(i + 1 for i in returns)], [*returns, part.stop], strict=True)
        body = [text.excerpt(range(start, end)) for start, end in between if start < end]
        head = f"kernel void {name}({', '.join(filter(None, declared))}) {{\n"
        before: list[Piece] = [text.excerpt(range(rest.start)), "\n"] if rest.start else []
        pieces: tuple[Piece, ...] = (*before, head, *body, "\n}")
        yield [(range(len(text.texts)), *pieces)]


def _parameter(text: Brackets, name: str, part: range, scope: range) -> str:
    """A kernel's parameter for the variable or member, if it is declared outside the part."""
    mentions = [index for index in text.mentions[name] if index in scope and _is_users(name)]
    declarations = {index: words for index in mentions if (words := _type_before(text, index))}
    if not declarations or any(index in part for index in declarations):
        return ""
    index = max((i for i in declarations if i < part.start), default=min(declarations))
    words = [word for word in declarations[index] if word not in _NOT_FOR_PARAMETERS]
    words += ["*"] if text.at(index + 1) == "[" else []
    needs_space = "*" in words and not any(word.lstrip("_") in _SPACES for word in words)
    return " ".join([*(["global"] if needs_space else []), *words, name])


def _type_before(text: Brackets, index: int) -> list[str]:
    start = index
    while text.is_name(start - 1) or text.at(start - 1) in ("*", "&", "::"):
        start -= 1
    words = text.texts[start:index]
    is_type = words and words[0].isidentifier() and words[0] not in _CONTROL and words[-1] != "::"
    is_alone = text.at(start - 1) in ("", *"(,;{}:") and text.at(index + 1) in (*"=;,)[:",)
    return words if is_type and is_alone else []


@_unread
def rename_unread_names(text: Brackets) -> Iterator[Rewrites]:
    """Gives short names to what only code that does not parse declares."""
    spare = (name for n in count(1) if (name := f"n{n}") not in text.mentions)
    for name, mentions in reversed(_users_names(text)):
        # A swizzle is mentioned only after a dot.
        if len(name) > 2 and any(text.at(index - 1) != "." for index in mentions):
            new = next(spare)
            yield [(_one(index), new) for index in mentions]
