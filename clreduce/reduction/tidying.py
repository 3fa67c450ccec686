"""Makes the result pleasant to read: one file, short names, regular layout."""

from collections.abc import Callable
from dataclasses import replace

from clreduce.case.edit import apply, compatible
from clreduce.case.memory import SubBuffer
from clreduce.case.model import Case
from clreduce.case.steps import Copy, MemoryArgument, Write
from clreduce.case.units import kernel_of, unit_of
from clreduce.engine.sweep import Sweep
from clreduce.inputs.arguments import parameter_name
from clreduce.passes.source.names import rename_symbols
from clreduce.passes.space import CaseSpace
from clreduce.passes.table import Entry
from clreduce.syntax.format.formatter import formatted


def tidied(case: Case, fails: Callable[[Case], bool], rename: bool) -> Case:
    """A bug may hang on a header, a name or the layout, so each change is tested."""
    if any(len(program.files) > 1 for program in case.programs):
        programs = (
            replace(p, files=(unit_of(case, p.name).view.expanded(),)) for p in case.programs
        )
        case = flat if fails(flat := replace(case, programs=tuple(programs))) else case
    edits = tuple(CaseSpace().edits(Entry(rename_symbols), case)) if rename else ()
    if fails(neat := _formatted(_named_by_parameters(apply(case, edits)))):
        return neat
    sweep = Sweep(edits, typical=len(edits))
    while batch := sweep.batch(compatible):
        sweep = sweep.after(batch, fails(apply(case, sweep.accepted + batch)))
    case = apply(case, sweep.accepted)
    return neat if edits and fails(neat := _formatted(case)) else case


def _named_by_parameters(case: Case) -> Case:
    """After a single launch, a report that speaks of the buffer `a` means the parameter `a`."""
    found = kernel_of(case, case.launches[0]) if len(case.launches) == 1 else None
    simple = not any(
        isinstance(part, SubBuffer | Write | Copy) for part in case.memory + case.steps
    )
    if found is None or not simple:
        return case
    launch, names = case.launches[0], {}
    for index, (parameter, argument) in enumerate(
        zip(found[1].parameters, launch.arguments, strict=False)
    ):
        if isinstance(argument, MemoryArgument) and argument.name:
            names[argument.name] = parameter_name(parameter, index)
    arguments = (
        MemoryArgument(names[a.name]) if isinstance(a, MemoryArgument) and a.name else a
        for a in launch.arguments
    )
    renamed = replace(launch, arguments=tuple(arguments))
    return replace(
        case,
        steps=tuple(renamed if step is launch else step for step in case.steps),
        memory=tuple(replace(memory, name=names[memory.name]) for memory in case.memory),
    )


def _formatted(case: Case) -> Case:
    programs = (replace(p, files=tuple(map(formatted, p.files))) for p in case.programs)
    return replace(case, programs=tuple(programs))
