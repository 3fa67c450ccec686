"""Which tokens an edit takes away, and where the others go."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from zlib import crc32

from clreduce.case.edit import Cut, Edit
from clreduce.case.model import Case
from clreduce.engine.needs import Parts
from clreduce.syntax.source import Excerpt, Mark, Piece, Source, Splice, spliced

_TELLING = re.compile(r"\w[\w.]*|[^\s\w()\[\]{};,]")
"""Two edits that remove the same thing may well differ in brackets and separators."""
_OFFSETS = 1 << 32
"""A part's number is its offset, plus a multiple of this that stands for its file."""


def removed_by(case: Case, edit: Edit) -> Parts:
    gone: set[int] = set()
    for base, file, splices in _splices_by_file(case, [edit]):
        kept = (p for s in splices for p in s.pieces if isinstance(p, Excerpt) and p.source == file)
        starts = {at for s in splices for at in _tokens_in(file, s.start, s.end)}
        starts -= {at for piece in kept for at in _tokens_in(file, piece.start, piece.end)}
        gone.update(base + at for at in starts)
    return Parts(gone)


def followed(case: Case, edits: Sequence[Edit], parts: Parts) -> dict[int, list[int]]:
    """Where each token stands after the edits. New text takes the place of what it replaces."""
    places = {part: [part] for part in parts}
    for base, file, splices in _splices_by_file(case, edits):
        offsets = sorted(part - base for part in parts if 0 <= part - base < _OFFSETS)
        places |= {base + at: [] for at in offsets}
        # Splicing keeps track of lines, so each of these tokens passes for a line of its own.
        lines = {0: -1} | {at + 1: -1 for at in offsets} | {at: at for at in offsets}
        marked = replace(file, marks=tuple(Mark(at, "", lines[at]) for at in sorted(lines)))
        after = spliced(marked, (_copying_from(marked, splice) for splice in splices))
        for mark in after.marks:
            if base + mark.line in parts and _TELLING.match(after.text, mark.offset):
                places[base + mark.line].append(base + mark.offset)
    return places


def _copying_from(marked: Source, splice: Splice) -> Splice:
    def copy(piece: Excerpt) -> Piece:
        return piece._replace(source=marked) if piece.source == marked else piece.text

    pieces = (piece if isinstance(piece, str) else copy(piece) for piece in splice.pieces)
    return splice._replace(pieces=tuple(pieces))


def _splices_by_file(
    case: Case, edits: Sequence[Edit]
) -> Iterator[tuple[int, Source, list[Splice]]]:
    splices = defaultdict(list)
    for part in (part for edit in edits for part in edit.parts if isinstance(part, Cut)):
        splices[part.program, part.file].append(part.splice)
    for (program, name), found in splices.items():
        file = next(file for file in case.program(program).files if file.name == name)
        yield _OFFSETS * crc32(ascii((program, name)).encode()), file, found


def _tokens_in(file: Source, start: int, end: int) -> list[int]:
    starts = _starts(file.text)
    return starts[bisect_left(starts, start) : bisect_left(starts, end)]


@lru_cache(maxsize=16)
def _starts(text: str) -> list[int]:
    return [match.start() for match in _TELLING.finditer(text)]
