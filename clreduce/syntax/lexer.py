"""Splits any text into C tokens. Nothing is refused, and each token keeps its place."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

DIGRAPHS = {"<%": "{", "%>": "}", "<:": "[", ":>": "]", "%:": "#", "%:%:": "##"}

_CONTINUATION = re.compile(r"\\[ \t]*\n")
_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_CHAR = r"'(?:[^'\\\n]|\\.)*+'"
# As in clang, a quote that is never closed takes the rest of its line.
_OPEN_QUOTE = r"""["'](?:[^\n]*\S)?"""
_KINDS = {
    "string": rf"(?:u8|[LuU])?{_STRING}",
    "char": rf"[LuU]?{_CHAR}",
    "number": r"\.?[0-9](?:[eEpP][+-]|[\w.])*+",
    "name": r"[\w$]++",
    "punct": r"[(),;\[\]{}?~]|\.\.\.|<<=?|>>=?|->|\+\+|--|&&|\|\||##|%:%:|<%|%>|<:|:>|%:"
    r"|[-+*/%&|^<>=!]=?|[.:#]",
    "other": rf"{_OPEN_QUOTE}|\S",
}
_GAP = rf"(?:\s++|{_COMMENT})*+"
_TOKENS = re.compile(rf"{_GAP}(?:{'|'.join(f'(?P<{k}>{p})' for k, p in _KINDS.items())}|\Z)")
_TEXTS = re.compile(rf"{_GAP}({'|'.join(_KINDS.values())}|\Z)")
_COMMENTS = re.compile(rf"({_COMMENT})|{_STRING}|{_CHAR}|{_OPEN_QUOTE}")
_LINE_END = re.compile(rf"(?:[^\S\n]++|{_COMMENT})*+\n")
_REST_OF_LINE = re.compile(rf"(?:[^\S\n]++|\\[ \t]*\n|{_COMMENT})*+\n")


class Token(NamedTuple):
    text: str
    """Without line continuations. A digraph keeps its spelling."""
    start: int
    end: int
    kind: str
    """name, number, char, string, punct or other."""


class Directive(NamedTuple):
    """A preprocessor line, from its `#` to the end of its last token."""

    start: int
    end: int
    keyword: str
    """Such as `define`. Empty for a lone `#`."""
    tokens: list[Token]
    """All of them: the `#`, the keyword, and the rest."""


class _Unfolded:
    """A text without its line continuations, and the way back to the offsets it had with them."""

    def __init__(self, text: str) -> None:
        self.text = _CONTINUATION.sub("", text)
        self.folds: list[int] = []
        self._shifts = [0]
        for match in _CONTINUATION.finditer(text):
            self.folds.append(match.start() - self._shifts[-1])
            self._shifts.append(self._shifts[-1] + len(match[0]))

    def span(self, start: int, end: int) -> tuple[int, int]:
        return (
            start + self._shifts[bisect_right(self.folds, start)],
            end + self._shifts[bisect_left(self.folds, end)],
        )


def lex(text: str) -> list[Token]:
    """The tokens, without comments and white space."""
    unfolded = _Unfolded(text)
    # `tuple.__new__` skips a Python-level call for each token, a third of the time here.
    tokens = [
        tuple.__new__(Token, (match[kind], match.start(kind), match.end(), kind))
        for match in _TOKENS.finditer(unfolded.text)
        if (kind := match.lastgroup)
    ]
    if unfolded.folds:
        return [Token(text, *unfolded.span(start, end), kind) for text, start, end, kind in tokens]
    return tokens


def token_texts(text: str) -> list[str]:
    """The text of each token that `lex` finds, several times sooner."""
    texts: list[str] = _TEXTS.findall(_CONTINUATION.sub("", text))
    while texts and not texts[-1]:
        texts.pop()
    return texts


def without_continuations(text: str) -> str:
    return _CONTINUATION.sub("", text)


def line_end(text: str, offset: int) -> int:
    """The offset after the line's end, where only comments and white space follow `offset`."""
    match = _REST_OF_LINE.match(text, offset)
    return match.end() if match else len(text)


def count_tokens(text: str) -> int:
    return len(token_texts(text))


def has_more_tokens(text: str, count: int) -> bool:
    """Whether `count_tokens` would exceed `count`, found out with no more work than that."""
    if len(text) <= count:
        return False
    beyond = islice(_TEXTS.finditer(_CONTINUATION.sub("", text)), count, None)
    return any(match[1] for match in beyond)


def is_pragma(token: str) -> bool:
    """Whether a token of a preprocessed program is a whole pragma."""
    return token.startswith("#pragma")


def kind_of(token: str) -> str:
    """The kind of the token with this text."""
    match = _TOKENS.match(token)
    return (match and match.lastgroup) or "other"


def comments(text: str) -> list[tuple[int, int]]:
    """The start and end of each comment."""
    unfolded = _Unfolded(text)
    return [unfolded.span(*m.span()) for m in _COMMENTS.finditer(unfolded.text) if m[1]]


def gap_before(text: str, tokens: list[Token], index: int) -> str:
    """The white space and comments before a token, without line continuations."""
    gap = text[tokens[index - 1].end if index else 0 : tokens[index].start]
    return _CONTINUATION.sub("", gap) if "\\" in gap else gap


def directive_ranges(text: str, tokens: list[Token]) -> Iterator[tuple[int, int]]:
    """For each directive, the index of its `#` and of the first token after its line."""

    def starts_line(index: int) -> bool:
        gap = gap_before(text, tokens, index)
        return index == 0 or ("\n" in gap and _LINE_END.match(gap) is not None)

    for first in [i for i, token in enumerate(tokens) if token[0] in ("#", "%:")]:
        if starts_line(first):
            end = first + 1
            while end < len(tokens) and not starts_line(end):
                end += 1
            yield first, end


def directives(text: str) -> list[Directive]:
    """Every directive, whether or not a conditional skips it."""
    if "#" not in text and "%" not in text:
        return []
    tokens = lex(text)
    lines = (tokens[first:end] for first, end in directive_ranges(text, tokens))
    return [Directive(t[0].start, t[-1].end, t[1].text if t[1:] else "", t) for t in lines]


@lru_cache(maxsize=4096)
def would_melt(left: str, right: str) -> bool:
    """Whether two tokens read as something else without a space between them."""
    if left[-1] in "()[]{},;" or right[0] in "()[]{},;":
        return False
    # Three dots melt, and so do two `%:`, though neither does in pairs of tokens.
    return left == right == "." or left == "%:" or token_texts(left + right) != [left, right]
