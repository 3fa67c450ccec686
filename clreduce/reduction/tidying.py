"""Makes the result pleasant to read: one file, short names, regular layout."""

from collections.abc import Callable
from dataclasses import replace

from clreduce.case.edit import Edit, apply, compatible
from clreduce.case.model import Case
from clreduce.case.units import unit_of
from clreduce.engine.sweep import Sweep
from clreduce.passes.listing import edits_of
from clreduce.passes.source.names import rename_symbols
from clreduce.passes.spirv.tidying import finishing_touches
from clreduce.passes.table import Entry
from clreduce.passes.text.unread import rename_unread_names
from clreduce.syntax.format.formatter import formatted


def tidied(case: Case, fails: Callable[[Case], bool], rename: bool) -> Case:
    """A bug may hang on a header, a name or the layout, so each change is tested."""
    for touch in finishing_touches(rename) if case.modules else ():
        case = neat if (neat := touch(case)) != case and fails(neat) else case
    if case.is_all_spirv:
        return case
    if any(len(program.files) > 1 for program in case.programs):
        programs = (
            replace(p, files=(unit_of(case, p.name).view.expanded(),)) if p.files else p
            for p in case.programs
        )
        case = flat if fails(flat := replace(case, programs=tuple(programs))) else case
    if rename:
        case = _swept(case, tuple(edits_of(Entry(rename_unread_names), case)), fails)
    edits = tuple(edits_of(Entry(rename_symbols), case)) if rename else ()
    if fails(neat := _formatted(apply(case, edits))):
        return neat
    case = _swept(case, edits, fails)
    return neat if edits and fails(neat := _formatted(case)) else case


def _swept(case: Case, edits: tuple[Edit, ...], fails: Callable[[Case], bool]) -> Case:
    sweep = Sweep(edits, typical=len(edits))
    while batch := sweep.batch(compatible):
        sweep = sweep.after(batch, fails(apply(case, sweep.accepted + batch)))
    return apply(case, sweep.accepted) if edits else case


def _formatted(case: Case) -> Case:
    programs = (replace(p, files=tuple(map(formatted, p.files))) for p in case.programs)
    return replace(case, programs=tuple(programs))
