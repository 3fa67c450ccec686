"""A source file as the preprocessor reads it: its tokens, and the places where it has to stop."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

from clreduce.syntax import limits
from clreduce.syntax.keep import protected
from clreduce.syntax.lexer import DIGRAPHS, Token, directive_ranges, has_more_tokens, lex
from clreduce.syntax.source import Source

OPENERS = ("if", "ifdef", "ifndef")
BRANCHES = ("elif", "elifdef", "elifndef", "else")
KEEP, END_KEEP = "// keep", "// end"


class Stop(NamedTuple):
    """A directive over the tokens `first` to `end`, or one end of a protected region."""

    first: int
    end: int
    keyword: str
    offset: int


@dataclass(frozen=True)
class Scan:
    tokens: list[Token]
    texts: list[str]
    """With each digraph as the token that it stands for."""
    stops: list[Stop]


# Most edits leave the headers as they were, so each is scanned once for as long as it lives.
_scans: WeakKeyDictionary[Source, Scan] = WeakKeyDictionary()


def scanned(source: Source) -> Scan:
    scan = _scans.get(source)
    if scan is None:
        scan = _scans[source] = _scan(source)
    return scan


def _scan(source: Source) -> Scan:
    text = source.text
    if len(text) > limits.SOURCE_CHARACTERS or has_more_tokens(text, limits.TOKENS):
        raise limits.too_large(source.name)
    tokens = lex(text)
    texts = [DIGRAPHS.get(token[0], token[0]) for token in tokens]
    stops = [
        Stop(first, end, texts[first + 1] if end > first + 1 else "", tokens[first].start)
        for first, end in directive_ranges(text, tokens)
    ]
    for region in protected(text):
        for keyword, offset in zip((KEEP, END_KEEP), region, strict=True):
            at = bisect_left(tokens, offset, key=lambda token: token.start)
            stops.append(Stop(at, at, keyword, offset))
    return Scan(tokens, texts, sorted(stops, key=lambda stop: stop.offset))
