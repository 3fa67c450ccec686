"""Presents cases, edits and the table of passes to the engine."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from clreduce.case import edit, order
from clreduce.case.edit import Change, Edit, Part, Rewrite
from clreduce.case.model import Case
from clreduce.engine.space import Measured, Pass
from clreduce.instrument.trace import Trace
from clreduce.passes.listing import codes_of, edits_of
from clreduce.passes.support.code import Code
from clreduce.passes.table import Entry
from clreduce.reduction.footprints import followed, removed_by

Tracer = Callable[[Case, str], Trace | None]
"""Runs a case on the reference with probes in the named program."""


class CaseSpace:
    def __init__(self, tracer: Tracer | None = None) -> None:
        self._tracer = tracer
        self._codes: list[Code] = []
        self._has_traces = False

    def measure(self, case: Case) -> Measured[Case]:
        return Measured(case, order.tokens_of(case), order.rank(case), order.key(case))

    def apply(self, case: Case, edits: Sequence[Edit]) -> Case:
        return edit.apply(case, edits)

    def compatible(self, chosen: Sequence[Edit], offers: Iterable[Edit]) -> Iterator[Edit]:
        return edit.compatible(chosen, offers)

    def identity(self, case: Case, edit: Edit) -> str:
        """The line that the subject stems from, how it begins, and what the edit does first."""
        return " ".join(_described(case, part) for part in (edit.subject, edit.parts[0]))

    removed = staticmethod(removed_by)
    followed = staticmethod(followed)

    def passes(self, entries: Iterable[Entry]) -> list[Pass[Case, Edit]]:
        return [
            Pass(
                e.name,
                partial(self._edits, e),
                e.stage,
                e.hope,
                e.grows,
                self._preparation(e),
                e.removes,
                e.is_safe or e.keeps_meaning,
            )
            for e in entries
        ]

    def _preparation(self, entry: Entry) -> Callable[[Case], None] | None:
        return self._add_traces if entry.needs_trace else None

    def _edits(self, entry: Entry, case: Case) -> Iterator[Edit]:
        if entry.reads != "experiment" and not self._holds_codes_of(case):
            self._codes, self._has_traces = codes_of(case), False
        return edits_of(entry, case, self._codes)

    def _holds_codes_of(self, case: Case) -> bool:
        return bool(self._codes) and self._codes[0].case is case

    def _add_traces(self, case: Case) -> None:
        if self._tracer and not (self._has_traces and self._holds_codes_of(case)):
            # A trace names the nodes of the latest parse, so these codes must be new too.
            self._codes, self._has_traces = codes_of(case), True
            for code in self._codes:
                code.trace = self._tracer(case, code.program)


def _described(case: Case, part: Part) -> str:
    if isinstance(part, Rewrite):
        return f"{part.program} {part.patch.name}"
    if isinstance(part, Change):
        holds_source = part.path[0] == "programs"
        return f"{part.path} {'' if holds_source else repr(part.value)[:160]}"
    source = next(file for file in case.program(part.program).files if file.name == part.file)
    start, end, pieces, _ = part.splice
    beginning = "".join(source.text[start : min(end, start + 48)].split())[:24]
    added = "".join(piece[:12] for piece in pieces[:2] if isinstance(piece, str))
    return f"{source.origin(start)} {beginning} {added}"
