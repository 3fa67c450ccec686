"""Runs a program with probes on Oclgrind, to learn what runs and what it computes."""

from dataclasses import replace
from threading import Event

from clreduce.case.memory import Buffer
from clreduce.case.model import Case
from clreduce.case.moves import with_sources
from clreduce.case.steps import Launch, MemoryArgument, Step
from clreduce.case.units import sources_of, unit_of
from clreduce.instrument.probes import ATTACH, Probes
from clreduce.instrument.trace import Trace
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind

_TRACE = "clreduce trace"


def trace_of(
    oclgrind: Oclgrind, case: Case, program: str, timeout: float, cancel: Event | None = None
) -> Trace | None:
    """What one run shows about the program. None if there is no such run to its end."""
    probes = Probes(unit_of(case, program))
    steps: list[Step] = []
    for step in case.steps:
        if isinstance(step, Launch) and program in sources_of(case, step.program):
            steps.append(Launch(step.program, ATTACH, (1,), (1,), (MemoryArgument(_TRACE),)))
        steps.append(step)
    if len(steps) == len(case.steps):
        return None
    memory = (*case.memory, Buffer(_TRACE, "ulong", probes.cells))
    probed = with_sources(
        replace(case, steps=tuple(steps), memory=memory), {program: probes.source}
    )
    seen = oclgrind.outputs(probed, timeout, cancel)
    return probes.read(seen.outputs[_TRACE]) if seen else None
