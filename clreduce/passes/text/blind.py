"""Blind passes over the text. They escape local minima, and reduce what does not parse."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import wraps

from clreduce.case.edit import Edit
from clreduce.passes.support.code import Code
from clreduce.passes.text.brackets import CLOSING, pairs
from clreduce.syntax.lexer import comments, lex
from clreduce.syntax.source import Excerpt

Stretch = tuple[int, int]


def _deletions(find: Callable[[str], Iterable[list[Stretch]]]) -> Callable[[Code], Iterator[Edit]]:
    """Makes a pass of a function that lists stretches of a text to delete together."""

    @wraps(find)
    def edits(code: Code) -> Iterator[Edit]:
        for file in code.unit.files:
            groups = sorted(find(file.text), key=lambda g: -sum(b - a for a, b in g).bit_length())
            for group in groups:
                excerpts = [Excerpt(file, start, end) for start, end in group]
                if not any(map(code.is_kept, excerpts)):
                    yield Edit.of(*map(code.cut, excerpts))

    return edits


@_deletions
def remove_chunks(text: str) -> Iterator[list[Stretch]]:
    """Removes what lies between two of `;`, `{` and `}` at one depth of brackets."""
    tokens = lex(text)
    starts = [0]
    for index, token in enumerate(tokens):
        if token.text in CLOSING:
            starts.append(index + 1)
        elif token.text in CLOSING.values() and len(starts) > 1:
            starts.pop()
        if token.text in (";", "}"):
            yield [(tokens[starts[-1]].start, token.end)]
            starts[-1] = index + 1


@_deletions
def remove_brackets(text: str) -> Iterator[list[Stretch]]:
    """Removes a pair of brackets, or what they hold, or both, or a call around its argument."""
    tokens = lex(text)
    for first, last in pairs([token.text for token in tokens]):
        opening, closing = tokens[first], tokens[last]
        yield [(opening.start, closing.end)]
        if last > first + 1:
            yield [(opening.end, closing.start)]
            yield [(opening.start, opening.end), (closing.start, closing.end)]
        if first and tokens[first - 1].kind == "name":
            yield [(tokens[first - 1].start, opening.end), (closing.start, closing.end)]


@_deletions
def remove_lines(text: str) -> Iterator[list[Stretch]]:
    """Removes a line."""
    return ([line.span()] for line in re.finditer(r"\S.*", text))


@_deletions
def remove_tokens(text: str) -> Iterator[list[Stretch]]:
    """Removes up to four tokens in a row, if their brackets balance."""
    tokens = lex(text)
    for length in (4, 3, 2, 1):
        for first in range(len(tokens) - length + 1):
            window = [token.text for token in tokens[first : first + length]]
            if length == 1 or all(window.count(a) == window.count(b) for a, b in CLOSING.items()):
                yield [(tokens[first].start, tokens[first + length - 1].end)]


@_deletions
def remove_comments(text: str) -> Iterator[list[Stretch]]:
    """Removes a comment."""
    return ([stretch] for stretch in comments(text))
