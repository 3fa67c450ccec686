"""The structure that brackets alone give to a text: pairs, lists and statements."""

from collections.abc import Iterator
from functools import cached_property

from clreduce.syntax.lexer import Token, directive_ranges, lex
from clreduce.syntax.source import Excerpt, Source

CLOSING = {"(": ")", "[": "]", "{": "}"}
_IN_TEMPLATE_LIST = (",", "*", "&", "=", "::", "...", "<", ">", ">>")
_GOES_ON = (";", ",", ")", "(", ".", "else")
"""After a `}`, these belong to the same statement."""
_DEFINES_TYPE = ("struct", "union", "enum", "class", "typedef", "do")


def pairs(texts: list[str]) -> Iterator[tuple[int, int]]:
    opened: list[int] = []
    for index, text in enumerate(texts):
        if text in CLOSING:
            opened.append(index)
        elif opened and text == CLOSING[texts[opened[-1]]]:
            yield opened.pop(), index


class Brackets:
    """Stretches are ranges of tokens. Directives are left out, and `::` is one token."""

    def __init__(self, file: Source) -> None:
        self.file, self.tokens = file, _tokens(file.text)
        self.texts = [token.text for token in self.tokens]
        self.closing = dict(pairs(self.texts))
        for index in reversed(range(1, len(self.texts))):
            if self.texts[index] == "<" and self.is_name(index - 1):
                self._match_angle(index)

    def _match_angle(self, first: int) -> None:
        """A list of a template holds little but names, so `a < b` is seldom taken for one."""
        index = first + 1
        while self.at(index) not in (">", ">>"):
            if index in self.closing and self.at(index) in ("<", "("):
                if self.at(self.closing[index]) == ">>":
                    self.closing[first] = self.closing[index]
                    return
                index = self.closing[index]
            elif not (
                self.at(index) in _IN_TEMPLATE_LIST or self.at(index).replace("_", "a").isalnum()
            ):
                return
            index += 1
        self.closing[first] = index

    def at(self, index: int) -> str:
        return self.texts[index] if 0 <= index < len(self.texts) else ""

    def is_name(self, index: int) -> bool:
        return self.at(index).isidentifier()

    def after(self, index: int) -> int:
        """The next token at this depth."""
        return self.closing.get(index, index) + 1

    def inside(self, opening: int) -> range:
        return range(opening + 1, self.closing[opening])

    def outermost(self, stretch: range) -> Iterator[int]:
        index = stretch.start
        while index < stretch.stop:
            yield index
            index = self.after(index)

    def items(self, opening: int) -> list[range]:
        """What commas part inside a pair."""
        inner = self.inside(opening)
        commas = [index for index in self.outermost(inner) if self.at(index) == ","]
        starts, ends = [inner.start, *(comma + 1 for comma in commas)], [*commas, inner.stop]
        return [range(*item) for item in zip(starts, ends, strict=True) if item[0] < item[1]]

    def statements_in(self, stretch: range) -> Iterator[range]:
        """Declarations count too, and a label such as `public:` stands by itself."""
        start = stretch.start
        for index in self.outermost(stretch):
            end, text = self.after(index), self.at(index)
            words = self.texts[start:index]
            goes_on = self.at(end) in _GOES_ON or (
                any(word in _DEFINES_TYPE for word in words[:1]) and self.at(end) != "}"
            )
            is_label = text == ":" and (len(words) == 1 or words[:1] == ["case"])
            is_last = text == ";" and self.at(end) != "else"
            if is_last or is_label or (text == "{" and not goes_on):
                yield range(start, end)
                start = end

    @cached_property
    def statements(self) -> list[range]:
        """At every depth, outer before inner."""
        blocks = (self.inside(index) for index in self.closing if self.at(index) == "{")
        found = (
            s for block in (range(len(self.texts)), *blocks) for s in self.statements_in(block)
        )
        return sorted(found, key=lambda statement: statement.start)

    def around(self, index: int) -> list[range]:
        """The statements that hold a token, outer before inner."""
        return [statement for statement in self.statements if index in statement]

    @cached_property
    def mentions(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index in filter(self.is_name, range(len(self.texts))):
            found.setdefault(self.texts[index], []).append(index)
        return found

    def excerpt(self, stretch: range) -> Excerpt:
        return Excerpt(self.file, self.tokens[stretch[0]].start, self.tokens[stretch[-1]].end)


def _tokens(text: str) -> list[Token]:
    tokens = lex(text)
    skipped = {index for line in directive_ranges(text, tokens) for index in range(*line)}
    joined: list[Token] = []
    for token in (token for index, token in enumerate(tokens) if index not in skipped):
        if joined and token.text == joined[-1].text == ":" and token.start == joined[-1].end:
            joined[-1] = joined[-1]._replace(text="::", end=token.end)
        else:
            joined.append(token)
    return joined
