"""A source file that is being written piece by piece, with the origin of each piece."""

from clreduce.syntax.lexer import would_melt
from clreduce.syntax.source import COLUMN_SLACK, Excerpt, Mark, Source


class Draft:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self._marks: list[Mark] = []
        self._length = self._line_start = 0
        self._stretch: tuple[Source | None, int, int, int] = None, 0, 0, 0
        """Text that has the origin of the last mark, which spares looking it up for each token."""

    @property
    def column(self) -> int:
        return self._length - self._line_start

    def _add(self, text: str) -> None:
        self._parts.append(text)
        self._length += len(text)

    def mark(self, source: Source, offset: int) -> None:
        """What is added from now on has the origin of this place."""
        last, start, end, shift = self._stretch
        is_in_step = abs(self._length - offset - shift) <= COLUMN_SLACK
        if source is last and start <= offset < end and is_in_step:
            return
        self._stretch = source, offset, source.next_mark(offset), self._length - offset
        mark = Mark(self._length, *source.place(offset))
        if not (self._marks and self._marks[-1].implies(mark)):
            self._marks.append(mark)

    def break_line(self, blank: bool = False) -> None:
        if self.column:
            # The form feed keeps a stray backslash from joining this line to the next.
            self._add("\f\n" if self._parts[-1].endswith("\\") else "\n")
        if blank and self._parts:
            self._add("\n")
        self._line_start = self._length

    def add_token(self, text: str, gap: str) -> None:
        """Adds a space too where the token would otherwise melt into the one before."""
        if gap or (self.column and would_melt(self._parts[-1], text)):
            if gap and self._marks and self._marks[-1].offset == self._length:
                # The mark's column is the token's, and not that of the indentation.
                start, file, line, column = self._marks[-1]
                self._marks[-1] = Mark(start, file, line, column - len(gap))
                self._stretch = *self._stretch[:3], self._stretch[3] + len(gap)
            self._add(gap or " ")
        self._add(text)

    def add_line(self, text: str) -> None:
        self.break_line()
        self._add(text)
        self.break_line()

    def add_verbatim(self, excerpt: Excerpt) -> None:
        self.break_line()
        self._marks += excerpt.source.marks_within(excerpt.start, excerpt.end, self._length)
        self._stretch = None, 0, 0, 0
        self.add_line(excerpt.text)

    def finished(self, name: str) -> Source:
        self.break_line()
        return Source(name, "".join(self._parts), tuple(self._marks))
