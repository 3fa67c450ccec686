"""Source files, and splices that change them without losing where each part came from."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

COLUMN_SLACK = 8
"""How far off a column may be. Exact ones would take a mark for nearly every token."""


class Place(NamedTuple):
    """In a user's file. Lines and columns count from 1."""

    file: str
    line: int
    column: int


class Mark(NamedTuple):
    """From `offset` up to the next mark, the text stems from this line of a user's file."""

    offset: int
    file: str
    line: int
    column: int = 1
    """That of the text at `offset`."""

    def implies(self, later: "Mark") -> bool:
        drift = (later.column - self.column) - (later.offset - self.offset)
        return self[1:3] == later[1:3] and abs(drift) <= COLUMN_SLACK


@dataclass(frozen=True)
class Source:
    """One file of a program, under the plain name by which the program's other files include it.

    Lines end in LF and there is no BOM. Bytes that are not UTF-8 are kept by `surrogateescape`.
    """

    name: str
    text: str
    marks: tuple[Mark, ...] = field(default=(), compare=False, repr=False)
    """Empty while each line is still that line of the user's file called `name`."""
    path: str = field(default="", compare=False, repr=False)
    """The file that it was read from, if any."""

    @cached_property
    def _all_marks(self) -> tuple[Mark, ...]:
        if self.marks:
            return self.marks
        marks, offset = [], 0
        for number, line in enumerate(self.text.split("\n"), 1):
            marks.append(Mark(offset, self.name, number))
            offset += len(line) + 1
        return tuple(marks)

    @cached_property
    def _offsets(self) -> list[int]:
        return [mark.offset for mark in self._all_marks]

    def origin(self, offset: int) -> tuple[str, int]:
        """The user's file and line that the text at `offset` stems from."""
        mark = self._all_marks[max(bisect_right(self._offsets, offset) - 1, 0)]
        return mark.file, mark.line

    def place(self, offset: int) -> Place:
        """`origin` with the column."""
        start, file, line, column = self._all_marks[max(bisect_right(self._offsets, offset) - 1, 0)]
        return Place(file, line, column + offset - start)

    def next_mark(self, offset: int) -> int:
        """The offset up to which the text has the same origin as at `offset`."""
        index = bisect_right(self._offsets, offset)
        return self._offsets[index] if index < len(self._offsets) else len(self.text)

    def marks_within(self, start: int, end: int, moved_to: int) -> list[Mark]:
        """The marks of `text[start:end]`, once that text stands at offset `moved_to`."""
        inner = self._all_marks[
            bisect_right(self._offsets, start) : bisect_left(self._offsets, end)
        ]
        shift = moved_to - start
        moved = (Mark(at + shift, file, line, column) for at, file, line, column in inner)
        return [Mark(moved_to, *self.place(start)), *moved]


class Excerpt(NamedTuple):
    """A stretch of a source file."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]


Piece = str | Excerpt
"""Part of a replacement. New text takes the origin of what it replaces; an excerpt has its own."""


class Splice(NamedTuple):
    """Replaces `text[start:end]` of a file by the pieces."""

    start: int
    end: int
    pieces: tuple[Piece, ...] = ()
    ends_list: bool = False
    """This removes a list's last item, so a comma that is left just before it goes too."""

    def covers(self, other: "Splice") -> bool:
        """Whether `other` only changes text that this splice takes away."""
        if other.start == other.end:
            return self.start < other.start < self.end
        return self.start <= other.start and other.end <= self.end


def spliced(source: Source, splices: Iterable[Splice]) -> Source:
    """The file after the splices. One that another covers has no effect."""
    parts: list[tuple[Piece, int]] = []
    position = 0
    # An insertion goes before a replacement that starts at the same place.
    for splice in sorted(splices, key=lambda s: (s.start, s.start != s.end, -s.end)):
        if splice.start < position and splice.end <= position:
            continue
        if splice.start > position:
            parts.append((Excerpt(source, position, splice.start), position))
        if splice.ends_list:
            _drop_last_comma(parts)
        parts += [(piece, splice.start) for piece in splice.pieces]
        position = splice.end
    parts.append((Excerpt(source, position, len(source.text)), position))
    return _joined(source, parts)


def _drop_last_comma(parts: list[tuple[Piece, int]]) -> None:
    while parts:
        piece, at = parts[-1]
        text = (piece if isinstance(piece, str) else piece.text).rstrip()
        if text:
            if text.endswith(",") and not isinstance(piece, str):
                parts[-1] = piece._replace(end=piece.start + len(text) - 1), at
            return
        parts.pop()


_SELF_CONTAINED = frozenset(" \t\n()[]{},;")


def _joined(source: Source, parts: list[tuple[Piece, int]]) -> Source:
    texts: list[str] = []
    marks: list[Mark] = []
    length = 0
    for piece, at in parts:
        text = piece if isinstance(piece, str) else piece.text
        if not text:
            continue
        # Neighbours must not melt into one token: `a-` and `-b` make `a- -b`.
        if texts and texts[-1][-1] not in _SELF_CONTAINED and text[0] not in _SELF_CONTAINED:
            texts.append(" ")
            length += 1
        if isinstance(piece, str):
            marks.append(Mark(length, *source.place(at)))
        else:
            marks += piece.source.marks_within(piece.start, piece.end, length)
        texts.append(text)
        length += len(text)
    distinct = marks[:1]
    for mark in marks:
        if mark.line != distinct[-1].line or not distinct[-1].implies(mark):
            distinct.append(mark)
    return Source(source.name, "".join(texts), tuple(distinct), source.path)
