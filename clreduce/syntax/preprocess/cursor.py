"""A position in a file that the preprocessor is reading."""

from collections.abc import Callable
from functools import cached_property

from clreduce.syntax.lexer import line_end
from clreduce.syntax.preprocess.definitions import Word, Written
from clreduce.syntax.preprocess.scan import Stop
from clreduce.syntax.preprocess.view import Reading
from clreduce.syntax.source import Source


class Cursor:
    def __init__(self, reading: Reading, obey: Callable[[Stop], None], depth: int) -> None:
        self.reading, self._obey, self.depth = reading, obey, depth
        self.index = self._next_stop = self._renumbered_by = 0
        self.given_name = ""
        """The string that `#line` has made the file's name."""

    @property
    def run_end(self) -> int:
        """The index of the first token that is no longer ordinary text."""
        scan = self.reading.scan
        at_stop = self._next_stop < len(scan.stops)
        return scan.stops[self._next_stop].first if at_stop else len(scan.texts)

    def pass_stop(self) -> Stop | None:
        """Moves past the next stop and returns it, or else moves to the end."""
        stops = self.reading.scan.stops
        if self._next_stop == len(stops):
            self.index = len(self.reading.scan.texts)
            return None
        stop = stops[self._next_stop]
        self._next_stop += 1
        self.index = max(self.index, stop.end)
        return stop

    def opens_call(self) -> bool:
        return self.index < self.run_end and self.reading.scan.texts[self.index] == "("

    def take(self) -> Word | None:
        """The next token of a macro's arguments. As in clang, directives among them are obeyed."""
        while self.index >= self.run_end:
            if (stop := self.pass_stop()) is None:
                return None
            self._obey(stop)
        return self.word()

    def word(self) -> Word:
        base, _, scan = self.reading
        index = self.index
        self.index += 1
        spaced = scan.tokens[index].start > scan.tokens[index - 1].end
        return Word(scan.texts[index], spaced, Written(base + index, base + index + 1))

    def operand(self, stop: Stop) -> str:
        """A directive's text after its keyword."""
        first = stop.first + 2
        return self.reading.excerpt(first, stop.end).text if first < stop.end else ""

    @property
    def _offset(self) -> int:
        return self.reading.scan.tokens[self.index - 1].start if self.index else 0

    @cached_property
    def _as_it_stands(self) -> Source:
        return Source(self.reading.source.name, self.reading.source.text)

    def line(self, place: int | None) -> int:
        """The line of the token at `place`, or else of the one read last, as the driver counts it.

        After edits or a `#line`, that is not the user's line.
        """
        base, _, scan = self.reading
        is_here = place is not None and 0 <= place - base < len(scan.tokens)
        offset = scan.tokens[place - base].start if place is not None and is_here else self._offset
        return self._as_it_stands.origin(offset)[1] + self._renumbered_by

    def renumber(self, directive: Stop, number: int, name: str) -> None:
        """The line after the directive has this number."""
        _, source, scan = self.reading
        after = line_end(source.text, scan.tokens[directive.end - 1].end)
        self._renumbered_by = number - self._as_it_stands.origin(after)[1]
        self.given_name = name or self.given_name

    def where(self) -> str:
        """The user's `file:line` of the token read last."""
        return "{}:{}".format(*self.reading.source.origin(self._offset))
