"""Macro definitions, and the words that they are made of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from clreduce.syntax.lexer import DIGRAPHS, Token, kind_of, lex


class Written(NamedTuple):
    """Where the user wrote a token, or a macro use whose expansion starts with that token."""

    first: int
    end: int
    expansion: tuple[str, ...] | None = None
    """What the macro use became. None for a plain token."""
    inner: Written | None = None


class Word(NamedTuple):
    """A token on its way through the expander."""

    text: str
    spaced: bool = False
    written: Written | None = None
    """None for a token from a macro's body."""
    painted: bool = False
    """It named a macro inside that macro's own expansion, so it is never expanded."""


@dataclass(frozen=True)
class Macro:
    name: str
    parameters: tuple[str, ...] | None
    body: tuple[Word, ...] = ()
    variadic: bool = False
    compute: Callable[[list[Word]], str] | None = None
    """Makes the one token of a built-in macro such as `__LINE__`, from its argument."""
    definition: str = ""
    """The `#define` line. Empty for a macro that no file defines."""
    expands_argument: bool = True
    """Whether `compute` gets its argument with the macros in it expanded."""


def words_of(tokens: list[Token]) -> list[Word]:
    ends = [0, *(token.end for token in tokens)]
    return [
        Word(DIGRAPHS.get(token.text, token.text), token.start > end)
        for token, end in zip(tokens, ends, strict=False)
    ]


def joined(words: list[Word]) -> str:
    """The words as text, with a space wherever they had white space between them."""
    return "".join(" " * word.spaced + word.text for word in words).lstrip()


def read_macro(text: str, definition: str = "") -> Macro | None:
    """The macro that `#define` followed by this text makes. None if it is malformed."""
    words = words_of(lex(text))
    if not words or kind_of(words[0].text) != "name":
        return None
    texts = [word.text for word in words]
    if texts[1:2] != ["("] or words[1].spaced:
        return Macro(texts[0], None, tuple(words[1:]), definition=definition)
    if ")" not in texts:
        return None
    close = texts.index(")")
    names = [text for text in texts[2:close] if text not in (",", "...")]
    variadic = texts[close - 1] == "..."
    if variadic and texts[close - 2] in "(,":
        names.append("__VA_ARGS__")
    return Macro(texts[0], tuple(names), tuple(words[close + 1 :]), variadic, None, definition)
