"""The preprocessed program as a view: each token knows which text of the user's it comes from."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

from clreduce.syntax.draft import Draft
from clreduce.syntax.lexer import gap_before, is_pragma
from clreduce.syntax.preprocess.definitions import Written
from clreduce.syntax.preprocess.scan import BRANCHES, OPENERS, Scan
from clreduce.syntax.source import Excerpt, Place, Source


class Expansion(NamedTuple):
    """An outermost macro use, which became the tokens `first` to `end` of the view."""

    macro: str
    excerpt: Excerpt
    first: int
    end: int


class Include(NamedTuple):
    directive: Excerpt
    source: Source


class Kept(NamedTuple):
    """A protected region, which became the tokens `first` to `end` of the view."""

    excerpt: Excerpt
    first: int
    end: int
    definitions: dict[str, str]
    """The `#define` line of each macro from before the region that it needs."""


class Reading(NamedTuple):
    """One pass through a file. Its tokens have the places from `base` on, which no others have."""

    base: int
    source: Source
    scan: Scan

    def excerpt(self, first: int, end: int) -> Excerpt:
        tokens = self.scan.tokens
        return Excerpt(self.source, tokens[first].start, tokens[end - 1].end)


@dataclass
class View:
    """Only the preprocessor writes to it."""

    name: str
    texts: list[str] = field(default_factory=list)
    """The tokens. A whole pragma is one, spelt as a `#pragma` line."""
    expansions: list[Expansion] = field(default_factory=list)
    includes: list[Include] = field(default_factory=list)
    conditionals: list[tuple[Excerpt, ...]] = field(default_factory=list)
    """For each `#if` group, what to delete so that only the branch that was taken stays."""
    tested_macros: set[str] = field(default_factory=set)
    """Names that the driver may define, and queries such as `__has_builtin(x)`, on which the view
    depends."""
    problems: list[str] = field(default_factory=list)
    kept: list[Kept] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    """For each token its own place, or that of the macro use or pragma that it is from."""
    place_ends: dict[int, int] = field(default_factory=dict)
    """For the place where a macro use or pragma starts, the place after it."""
    written: dict[int, Written] = field(default_factory=dict)
    """For tokens that come from a macro's argument, where they stand in it."""

    def spelt(self, first: int, end: int) -> str:
        """These tokens as source text, with spaces between them."""
        return " ".join(f"\n{t}\n" if is_pragma(t) else t for t in self.texts[first:end])

    def origin(self, index: int) -> tuple[str, int]:
        """The user's file and line that a token, or the macro use that made it, stems from."""
        return self.place(index)[:2]

    def place(self, index: int) -> Place:
        """`origin` with the column."""
        if not self.places:
            return Place(self.name, 1, 1)
        place = self.places[min(index, len(self.places) - 1)]
        base, source, scan = self._reading(place)
        return source.place(scan.tokens[place - base].start)

    def where(self, index: int) -> str:
        """`origin` as `file:line`."""
        return "{}:{}".format(*self.origin(index))

    def excerpt(self, first: int, end: int) -> Excerpt | None:
        """The user's text that exactly these tokens come from, if there is such a text.

        Within one argument of a macro it is that part of the argument, which the macro may use
        more than once.
        """
        places = self.places
        if not 0 <= first < end <= len(places):
            return None
        start, last = places[first], places[end - 1]
        if (first and places[first - 1] == start) or (end < len(places) and places[end] == last):
            return self._in_argument(first, end) if start == last else None
        return self._between(start, self.place_ends.get(last, last + 1))

    def _in_argument(self, index: int, end: int) -> Excerpt | None:
        start = place = -1
        while index < end:
            written = self.written.get(index)
            while written and not (
                place in (-1, written.first) and self._fits(written, index, end)
            ):
                written = written.inner
            if written is None:
                return None
            start, place = written.first if start < 0 else start, written.end
            index += len(written.expansion) if written.expansion else 1
        return self._between(start, place)

    def _fits(self, written: Written, index: int, end: int) -> bool:
        if written.expansion is None:
            return True
        after = index + len(written.expansion)
        return after <= end and tuple(self.texts[index:after]) == written.expansion

    def _reading(self, place: int) -> Reading:
        return self.readings[bisect_right(self.readings, place, key=lambda r: r.base) - 1]

    def _between(self, start: int, after: int) -> Excerpt | None:
        reading = self._reading(start)
        first, end = start - reading.base, after - reading.base
        if not first < end <= len(reading.scan.tokens):
            return None
        stops, depth = reading.scan.stops, 0
        for index in range(bisect_left(stops, (first,)), bisect_left(stops, (end,))):
            keyword = stops[index].keyword
            depth += (keyword in OPENERS) - (keyword == "endif")
            if depth < 0 or (keyword in BRANCHES and not depth):
                return None
            if keyword in ("define", "undef", "include"):
                return None
        return None if depth else reading.excerpt(first, end)

    def expanded(self) -> Source:
        """One file with no directive left but pragmas, and protected regions as they are."""
        flat = Draft()
        defined: dict[str, str] = {}
        index = 0
        for region in self.kept:
            if region.first < index:
                continue
            self._copy(flat, index, region.first)
            for name, line in region.definitions.items():
                if defined.get(name, line) != line:
                    flat.add_line(f"#undef {name}")
                if defined.get(name) != line:
                    flat.add_line(line)
                defined[name] = line
            flat.add_verbatim(region.excerpt)
            index = region.end
            # A name that survived expansion must not be expanded a second time.
            for name in sorted(defined.keys() & self.texts[index:]):
                flat.add_line(f"#undef {name}")
                del defined[name]
        self._copy(flat, index, len(self.texts))
        return flat.finished(self.name)

    def _copy(self, flat: Draft, first: int, end: int) -> None:
        previous = -1
        base, source, scan = self.readings[0]
        for text, place in zip(self.texts[first:end], self.places[first:end], strict=True):
            gap = " "
            if place != previous:
                if not base <= place < base + len(scan.tokens):
                    base, source, scan = self._reading(place)
                gap = gap_before(source.text, scan.tokens, place - base)
                if "\n" in gap or place == base:
                    flat.break_line()
                    gap = gap.rpartition("\n")[2]
                flat.mark(source, scan.tokens[place - base].start)
                previous = place
            if is_pragma(text):
                flat.add_line(text)
            else:
                flat.add_token(text, " " if gap.strip(" \t") else gap)
