"""Asks a pass for its edits."""

from collections.abc import Iterator, Sequence
from typing import cast

from clreduce.case.edit import Edit
from clreduce.case.model import Case
from clreduce.passes.support.code import Code
from clreduce.passes.support.plan import Plan
from clreduce.passes.table import Entry, ExperimentPass, SourcePass


def codes_of(case: Case) -> list[Code]:
    return [Code(case, program.name) for program in case.programs]


def edits_of(entry: Entry, case: Case, codes: Sequence[Code] = ()) -> Iterator[Edit]:
    """Give the case's `codes` to share them among passes, or to hand over their traces."""
    if entry.reads == "experiment":
        yield from cast(ExperimentPass, entry.function)(case)
        return
    for code in codes or codes_of(case):
        # Large gains go first. Among those of about one size, the pass's own order holds.
        for offer in sorted(cast(SourcePass, entry.function)(code), key=_size_class):
            if lowered := code.lowered(offer) if isinstance(offer, Plan) else offer:
                yield lowered


def _size_class(offer: Plan | Edit) -> int:
    return -max(0, offer.gain).bit_length() if isinstance(offer, Plan) else 0
