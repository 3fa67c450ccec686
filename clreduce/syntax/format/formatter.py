"""Lays any text out as tidy C. It reads tokens alone, so it needs no program that parses."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from clreduce.syntax.draft import Draft
from clreduce.syntax.format.lines import Lines
from clreduce.syntax.format.spacing import Spacing
from clreduce.syntax.keep import protected
from clreduce.syntax.lexer import Token, directive_ranges, gap_before, lex
from clreduce.syntax.source import Excerpt, Source
from clreduce.syntax.typecheck.arithmetic import PRECEDENCE

__all__ = ["formatted", "protected"]

_WIDTH = 100
_INDENT = "  "
_BREAKS_AFTER = frozenset((",", "?", ":", "=", *PRECEDENCE))


class _Aside(NamedTuple):
    """A directive or a protected region, which stands between the tokens of the code."""

    start: int
    end: int
    text: str | None
    """None for text that must stay as it is."""


def formatted(source: Source) -> Source:
    """The same tokens in K&R style, without comments. Protected regions stay as they are."""
    code, asides = _separated(source.text)
    spacing = Spacing(code)
    starts = Lines(spacing, lambda index: _indentation(source.text, code[index].start)).starts
    draft = Draft()
    level = 0
    for index, token in enumerate(code):
        start = starts.get(index)
        # Only a directive may begin its line with `#`.
        if start and spacing.texts[index] != "#":
            draft.break_line(blank=start.after_blank_line)
            level = start.level
        for aside in asides.get(index, ()):
            _add_aside(draft, source, aside)
        if draft.column and _must_wrap(draft.column, index, code, spacing):
            draft.break_line()
        draft.mark(source, token.start)
        indent = _INDENT * (level if start else level + 2)
        draft.add_token(token.text, " " * spacing.spaced[index] if draft.column else indent)
    for aside in asides.get(len(code), ()):
        _add_aside(draft, source, aside)
    return draft.finished(source.name)


def _indentation(text: str, offset: int) -> int:
    line = text[max(offset - _WIDTH, 0) : offset].rpartition("\n")[2]
    return len(line) - len(line.lstrip())


def _must_wrap(column: int, index: int, code: list[Token], spacing: Spacing) -> bool:
    """Whether the line has to end before this token."""
    before = code[index - 1]
    if before.kind == "other" and before.text[0] in "\"'":
        return True  # An open quote would swallow the rest of its line.
    if before.text not in _BREAKS_AFTER or not spacing.spaced[index] or spacing.texts[index] == "#":
        return False
    # A line breaks after a comma if the whole next item does not fit, and else after an operator.
    stops = (",",) if before.text == "," else _BREAKS_AFTER
    depth = 0
    for following in range(index, len(code)):
        text = spacing.texts[following]
        column += spacing.spaced[following] + len(text)
        depth += (text in ("(", "{")) - (text in (")", "}"))
        if column > _WIDTH:
            return True
        if text == ";" or (text in stops and (depth <= 0 or before.text != ",")):
            break
        if depth < 0 and spacing.text(following + 1) not in (")", "}", ",", ";"):
            break
    return False


def _add_aside(draft: Draft, source: Source, aside: _Aside) -> None:
    if aside.text is None:
        draft.add_verbatim(Excerpt(source, aside.start, aside.end))
    else:
        draft.break_line()
        draft.mark(source, aside.start)
        draft.add_line(aside.text)


def _separated(text: str) -> tuple[list[Token], dict[int, list[_Aside]]]:
    """The tokens to lay out, and what goes before each of them."""
    tokens = lex(text)
    code: list[Token] = []
    asides: defaultdict[int, list[_Aside]] = defaultdict(list)
    index = 0
    for aside in _asides(text, tokens):
        while index < len(tokens) and tokens[index].start < aside.end:
            if tokens[index].start < aside.start:
                code.append(tokens[index])
            index += 1
        asides[len(code)].append(aside)
    return code + tokens[index:], asides


def _asides(text: str, tokens: list[Token]) -> Iterator[_Aside]:
    found = [_Aside(start, end, None) for start, end in protected(text)]
    for first, end in directive_ranges(text, tokens):
        line = _directive(text, tokens, first, end)
        found.append(_Aside(tokens[first].start, tokens[end - 1].end, line))
    position = 0
    for aside in sorted(found, key=lambda aside: aside.start):
        if aside.start >= position:
            yield aside
            position = aside.end


def _directive(text: str, tokens: list[Token], first: int, end: int) -> str:
    """White space means something in a `#define`, so it stays wherever it was."""
    parts = [token.text for token in tokens[first : min(first + 2, end)]]
    if parts[1:] and not parts[1].isidentifier():
        parts.insert(1, " ")
    for index in range(first + 2, end):
        if gap_before(text, tokens, index):
            is_continued = "\\\n" in text[tokens[index - 1].end : tokens[index].start]
            parts.append(f" \\\n{_INDENT}" if is_continued else " ")
        parts.append(tokens[index].text)
    return "".join(parts)
