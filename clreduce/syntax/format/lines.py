"""Decides where the lines of code begin and how far each is indented, from the tokens alone."""

from collections.abc import Callable
from typing import NamedTuple

from clreduce.syntax.format.spacing import Spacing
from clreduce.syntax.language import KEYWORD_ROLES

_HEADS = ("if", "while", "for", "switch")
_DEEPEST = 30


class Start(NamedTuple):
    level: int
    after_blank_line: bool = False


class _Frame(NamedTuple):
    """An open `block`, `record`, `list` or `enum`, or the body of a keyword such as `if`."""

    kind: str
    level: int
    """That of the lines inside it."""
    parentheses: int = 0
    """How many were open when it began."""


class Lines:
    """`starts` holds each token that begins a line. Takes the spaces out of `{1, 2}`."""

    def __init__(self, spacing: Spacing, indentation: Callable[[int], int]) -> None:
        """`indentation` gives that of the line on which a token stood before."""
        self._indentation = indentation
        self.starts: dict[int, Start] = {}
        self._spacing, self._text = spacing, spacing.text
        self._frames = [_Frame("file", 0)]
        self._opened: list[int] = []
        self._statement = self._item = 0
        """Where the current statement began, and where the current top-level item did."""
        self._break(0)
        steps: dict[str, Callable[[int], None]] = {
            "(": self._opened.append,
            ")": self._close_parenthesis,
            "{": self._open_brace,
            "}": self._close_brace,
            ";": self._semicolon,
            ":": self._colon,
            "else": lambda index: self._open_body("else", index),
            "do": lambda index: self._open_body("do", index),
        }
        for index, text in enumerate(spacing.texts):
            if text in steps:
                steps[text](index)

    def _break(self, index: int, after_blank_line: bool = False) -> None:
        text, level = self._text(index), self._frames[-1].level
        is_label = text == "case" or self._ends_label(index + 1)
        self.starts[index] = Start(max(level - is_label, 0), after_blank_line)
        self._statement = index
        if len(self._frames) == 1:
            self._item = index

    def _push(self, kind: str, deeper: bool) -> None:
        level = min(self._frames[-1].level + deeper, _DEEPEST)
        self._frames.append(_Frame(kind, level, len(self._opened)))

    def _in_statement_position(self) -> bool:
        frame = self._frames[-1]
        return frame.kind not in ("list", "enum") and len(self._opened) <= frame.parentheses

    def _open_body(self, keyword: str, index: int) -> None:
        following = self._text(index + 1)
        same_line = following == "{" or (keyword, following) == ("else", "if")
        self._push(keyword, deeper=not same_line)
        if not same_line:
            self._break(index + 1)

    def _close_parenthesis(self, index: int) -> None:
        if len(self._opened) <= self._frames[-1].parentheses:
            return
        name = self._opened.pop() - 1
        keyword, following = self._text(name), self._text(index + 1)
        if not self._in_statement_position():
            return
        if keyword in _HEADS and not (keyword == "while" and following == ";"):
            self._open_body(keyword, index)
        elif name == self._statement and following.isidentifier() and _may_be_macro(keyword):
            # It stands for a loop's head, or for whole statements with no `;` after it.
            if self._indentation(index + 1) > self._indentation(name):
                self._push("for", deeper=True)
            self._break(index + 1)

    def _brace_kind(self, index: int) -> str:
        before = (self._text(index - 1), self._text(index - 2))
        is_list = before[0] == "=" or index - 1 in self._spacing.casts
        if is_list or self._frames[-1].kind == "list":
            return "list"
        tag = next((word for word in before if KEYWORD_ROLES.get(word) == "tag"), None)
        if tag is None and self._text(self._statement) == "typedef":
            return "record"
        return "block" if tag is None else "enum" if tag == "enum" else "record"

    def _open_brace(self, index: int) -> None:
        kind = self._brace_kind(index)
        is_inline = kind in ("list", "enum")
        if len(self._frames) == 1 and not is_inline:
            self.starts[self._item] = Start(0, after_blank_line=True)
        self._push(kind, deeper=not is_inline and self._text(index - 1) != ":")
        if kind == "list" or self._text(index + 1) == "}":
            self._spacing.spaced[index + 1 : index + 2] = [False]
        elif not is_inline:
            self._break(index + 1)

    def _close_brace(self, index: int) -> None:
        while self._frames[-1].kind not in ("file", "block", "record", "list", "enum"):
            self._frames.pop()
        frame = self._frames.pop() if len(self._frames) > 1 else self._frames[0]
        del self._opened[frame.parentheses :]
        if frame.kind == "list":
            self._spacing.spaced[index] = False
        elif frame.kind != "enum" and self._text(index - 1) != "{":
            self.starts[index] = Start(max(frame.level - 1, 0))
        if frame.kind in ("block", "file") and self._text(index + 1) not in (")", ";", ","):
            self._end_statement(index)

    def _semicolon(self, index: int) -> None:
        if self._in_statement_position():
            self._end_statement(index)

    def _ends_label(self, index: int) -> bool:
        spacing = self._spacing
        return self._text(index) == ":" and not (spacing.spaced[index] or spacing.is_scope(index))

    def _colon(self, index: int) -> None:
        is_label = self._ends_label(index) and self._text(index - 1) != "?"
        if is_label and self._in_statement_position() and self._text(index + 1) != "{":
            self._break(index + 1)

    def _end_statement(self, index: int) -> None:
        following = self._text(index + 1)
        while self._frames[-1].kind in (*_HEADS, "else", "do"):
            if (self._frames.pop().kind, following) in (("if", "else"), ("do", "while")):
                if self._text(index) != "}":
                    self._break(index + 1)
                return
        has_body = self._text(index) == "}" or self._statement != self._item
        self._break(index + 1, after_blank_line=len(self._frames) == 1 and has_body)


def _may_be_macro(text: str) -> bool:
    return text.isidentifier() and KEYWORD_ROLES.get(text) in (None, "other")
