"""Presents cases, edits and the table of passes to the engine."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import cast

from clreduce.case import edit, order
from clreduce.case.edit import Change, Cut, Edit
from clreduce.case.model import Case
from clreduce.engine.space import Measured, Pass
from clreduce.passes.support.code import Code, Tracer
from clreduce.passes.support.plan import Plan
from clreduce.passes.table import Entry, ExperimentPass, SourcePass


class CaseSpace:
    def __init__(self, tracer: Tracer | None = None) -> None:
        self._tracer = tracer
        self._codes: list[Code] = []

    def measure(self, case: Case) -> Measured[Case]:
        return Measured(case, order.tokens_of(case), order.rank(case), order.key(case))

    def apply(self, case: Case, edits: Sequence[Edit]) -> Case:
        return edit.apply(case, edits)

    def compatible(self, chosen: Sequence[Edit], offers: Iterable[Edit]) -> Iterator[Edit]:
        return edit.compatible(chosen, offers)

    def identity(self, case: Case, edit: Edit) -> str:
        """The line that the subject stems from, how it begins, and what the edit does first."""
        return " ".join(_described(case, part) for part in (edit.subject, edit.parts[0]))

    def passes(self, entries: Iterable[Entry]) -> list[Pass[Case, Edit]]:
        return [Pass(e.name, partial(self.edits, e), e.stage, e.hope, e.grows) for e in entries]

    def edits(self, entry: Entry, case: Case) -> Iterator[Edit]:
        if entry.reads == "experiment":
            yield from cast(ExperimentPass, entry.function)(case)
            return
        if not self._codes or self._codes[0].case is not case:
            self._codes = [Code(case, program.name, self._tracer) for program in case.programs]
        for code in self._codes:
            # Large gains go first. Among those of about one size, the pass's own order holds.
            for offer in sorted(cast(SourcePass, entry.function)(code), key=_size_class):
                if lowered := code.lowered(offer) if isinstance(offer, Plan) else offer:
                    yield lowered


def _size_class(offer: Plan | Edit) -> int:
    return -max(0, offer.gain).bit_length() if isinstance(offer, Plan) else 0


def _described(case: Case, part: Cut | Change) -> str:
    if isinstance(part, Change):
        holds_source = part.path[0] == "programs"
        return f"{part.path} {'' if holds_source else repr(part.value)[:160]}"
    source = next(file for file in case.program(part.program).files if file.name == part.file)
    start, end, pieces, _ = part.splice
    beginning = "".join(source.text[start : min(end, start + 48)].split())[:24]
    added = "".join(piece[:12] for piece in pieces[:2] if isinstance(piece, str))
    return f"{source.origin(start)} {beginning} {added}"
