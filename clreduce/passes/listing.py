"""Asks a pass for its edits."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import cast

from clreduce.case.edit import Edit
from clreduce.case.model import Case
from clreduce.passes.spirv.declarations import remove_names
from clreduce.passes.spirv.graph import Graph
from clreduce.passes.spirv.table import MODULE_PASSES
from clreduce.passes.support.code import Code
from clreduce.passes.support.plan import Plan
from clreduce.passes.table import PASSES, Entry, ExperimentPass, ModulePass, SourcePass
from clreduce.spirv.patching.patch import Patch

ALL_PASSES = (*PASSES, *MODULE_PASSES)


def passes_for(case: Case, keep_names: bool = False) -> list[Entry]:
    """Those that can have something to offer for the case's languages."""
    wanted = {"experiment": True, "module": bool(case.modules)}
    entries = (entry for entry in ALL_PASSES if wanted.get(entry.reads, not case.is_all_spirv))
    return [entry for entry in entries if not (keep_names and entry.function is remove_names)]


def codes_of(case: Case) -> list[Code]:
    return [Code(case, program.name) for program in case.programs if program.files]


@lru_cache(maxsize=1)
def _graphs_of(case: Case) -> list[Graph]:
    return [Graph(case, program.name) for program in case.programs if program.module]


def edits_of(entry: Entry, case: Case, codes: Sequence[Code] = ()) -> Iterator[Edit]:
    """Give the case's `codes` to share them among passes, or to hand over their traces."""
    if entry.reads == "experiment":
        yield from cast(ExperimentPass, entry.function)(case)
        return
    if entry.reads == "module":
        for graph in _graphs_of(case):
            for patch in cast(ModulePass, entry.function)(graph):
                yield graph.edit(patch) if isinstance(patch, Patch) else patch
        return
    for code in codes or codes_of(case):
        # Large gains go first. Among those of about one size, the pass's own order holds.
        for offer in sorted(cast(SourcePass, entry.function)(code), key=_size_class):
            if lowered := code.lowered(offer) if isinstance(offer, Plan) else offer:
                yield lowered


def _size_class(offer: Plan | Edit) -> int:
    return -max(0, offer.gain).bit_length() if isinstance(offer, Plan) else 0
