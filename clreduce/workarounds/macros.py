"""Finds which tokens of the preprocessed program come from which text of a macro's definition.

A marker goes into each gap of the macro's body, and the preprocessor shows where they land.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from clreduce.case.model import Case
from clreduce.errors import InputError
from clreduce.syntax.lexer import Directive, Token, directives
from clreduce.syntax.preprocess.preprocessor import preprocess
from clreduce.syntax.source import Excerpt, Source, Splice, spliced
from clreduce.syntax.unit import Unit

_MARKER = re.compile(r"__clreduce_gap_(\d+)")
_QUOTING = {"#", "##", "%:", "%:%:"}


@dataclass(frozen=True)
class Gap:
    """Between two tokens of a body, or at one of its ends."""

    source: Source
    definition: int
    """The offset of its `#define`."""
    left: int | None
    right: int | None
    """Where the token before ends, and where the next starts."""


class Body:
    """Where the gaps of one macro's body lie between the tokens of the program."""

    def __init__(self, landings: Iterable[tuple[Gap, int]]) -> None:
        self._gaps: dict[int, list[Gap]] = defaultdict(list)
        self._landings: dict[tuple[Source, int | None], set[int]] = defaultdict(set)
        for gap, position in landings:
            self._gaps[position].append(gap)
            self._landings[gap.source, gap.right].add(position)

    def excerpt(self, tokens: range) -> Excerpt | None:
        for start in self._gaps.get(tokens.start, [])[::-1]:
            for end in self._gaps.get(tokens.stop, []):
                is_same = (start.source, start.definition) == (end.source, end.definition)
                if is_same and start.right and end.left and start.right < end.left:
                    return Excerpt(start.source, start.right, end.left)
        return None

    def starts(self, excerpt: Excerpt) -> set[int]:
        """Where that text starts in each use of the macro."""
        return self._landings[excerpt.source, excerpt.start]


class Macros:
    def __init__(self, case: Case, unit: Unit) -> None:
        self._unit = unit
        self._predefined = None if case.driver_macros is None else dict(case.driver_macros)
        self._bodies: dict[str, Body] = {}

    @cached_property
    def _definitions(self) -> dict[str, list[tuple[Source, Directive]]]:
        found = defaultdict(list)
        for source in self._unit.files:
            for line in directives(source.text):
                if line.keyword == "define" and line.tokens[2:]:
                    found[line.tokens[2].text].append((source, line))
        return dict(found)

    def used_by(self, words: Iterable[str]) -> list[str]:
        """The macros among the words, those in their bodies, and so on."""
        found = list(dict.fromkeys(word for word in words if word in self._definitions))
        for name in found:
            inner = dict.fromkeys(token.text for token in self._tokens(name))
            found += [word for word in inner if word in self._definitions and word not in found]
        return found

    def _tokens(self, name: str) -> Iterator[Token]:
        return (token for _, line in self._definitions[name] for token in line.tokens[3:])

    def quotes(self, words: Iterable[str]) -> bool:
        """Whether an argument's spelling may matter to one of these macros."""
        return any(t.text in _QUOTING for name in self.used_by(words) for t in self._tokens(name))

    def body(self, name: str) -> Body:
        if name not in self._bodies:
            self._bodies[name] = Body(self._landings(name))
        return self._bodies[name]

    def _landings(self, name: str) -> list[tuple[Gap, int]]:
        gaps = [gap for each in self._definitions[name] for gap in self._gaps(*each)]
        markers = defaultdict(list)
        for number, gap in enumerate(gaps):
            at = gap.right or gap.left or 0
            markers[gap.source].append(Splice(at, at, (f" __clreduce_gap_{number} ",)))
        files = [spliced(f, markers[f]) if f in markers else f for f in self._unit.files]
        try:
            marked = preprocess(files, self._unit.options, self._predefined).texts
        except InputError:
            return []
        landings, texts = [], list[str]()
        for text in marked:
            if marker := _MARKER.fullmatch(text):
                landings.append((gaps[int(marker[1])], len(texts)))
            else:
                texts.append(text)
        # Markers change the program where the macro is tested, quoted or pasted.
        return landings if texts == self._unit.view.texts else []

    def _gaps(self, source: Source, line: Directive) -> Iterator[Gap]:
        name, *body = line.tokens[2:]
        parameters: list[str] = []
        if body and body[0].text == "(" and body[0].start == name.end:
            parameters = [token.text for token in body]
            parameters = (
                parameters[: parameters.index(")") + 1] if ")" in parameters else parameters
            )
            body = body[len(parameters) :]
        closed = 0
        """The depth of parentheses within a call whose arguments must stay as they are."""
        for left, right in zip([None, *body], [*body, None], strict=True) if body else ():
            last, following = left.text if left else "", right.text if right else ""
            may_be_macro = last in self._definitions or (last.isidentifier() and last in parameters)
            is_call = following == "(" and (may_be_macro or last == "_Pragma")
            if not (closed or is_call or last in _QUOTING or following in ("##", "%:%:")):
                yield Gap(source, line.start, left and left.end, right and right.start)
            if closed or (is_call and (last == "_Pragma" or self.quotes([last]))):
                closed += (following == "(") - (following == ")")
