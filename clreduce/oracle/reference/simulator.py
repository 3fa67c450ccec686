"""Oclgrind as the reference: a second compiler, a source of right answers, a judge of faults."""

from dataclasses import dataclass, replace
from itertools import groupby
from threading import Event
from typing import Self

from clreduce.case.memory import Buffer
from clreduce.case.model import Case
from clreduce.case.steps import Launch, MemoryArgument, Step
from clreduce.case.units import sources_of, unit_of
from clreduce.driver.observation import Observation
from clreduce.instrument.guards import guarded
from clreduce.instrument.probes import ATTACH, Probes
from clreduce.instrument.trace import Trace
from clreduce.oracle.reference.allowance import Allowance
from clreduce.oracle.reference.compiler import Compilation, compile_on
from clreduce.oracle.reference.mapping import for_compiling
from clreduce.oracle.reference.oclgrind import Checks, Gap, Oclgrind, Simulation
from clreduce.oracle.reference.tolerance import Difference, Tolerance
from clreduce.oracle.reference.variants import Variants, with_large_groups, with_sources
from clreduce.syntax.tree import Opaque

_ALL = Checks.RACES | Checks.UNINITIALISED
_BLIND_ULPS = 8192
"""The default where no rerun can show how errors grow: what `half_` functions may be off."""
_TRACE = "clreduce trace"


@dataclass(frozen=True)
class Judgement:
    forbidden: tuple[Difference, ...]
    excuse: str = ""
    """Where nothing is forbidden although the runs differ: what the output depends on."""


class Simulator:
    """Takes cases for any device. All methods are thread-safe."""

    def __init__(self, jobs: int) -> None:
        self._oclgrind = Oclgrind(jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._oclgrind.close()

    @property
    def available(self) -> bool:
        return self._oclgrind.context is not None

    def compile(self, case: Case, cancel: Event | None = None) -> Compilation:
        """Checks syntax and types only, and so survives a crash in clang's code generator."""
        if self._oclgrind.context is None:
            return Compilation(checked=False)
        mapped = for_compiling(case, self._oclgrind.context)
        return compile_on(self._oclgrind.driver(_ALL), mapped, cancel)

    def simulate(self, case: Case, timeout: float, cancel: Event | None = None) -> Simulation:
        """The cheap check, which parses nothing."""
        return self._oclgrind.run(case, _ALL, timeout, cancel)

    def guard(self, case: Case, timeout: float, cancel: Event | None = None) -> Simulation:
        """The dear check, for what `simulate` misses."""
        grouped = with_large_groups(case)
        # Work-items that are each alone in their group cannot race for local memory.
        if grouped != case and (shared := self.simulate(grouped, timeout, cancel)).faults:
            return shared
        units = {program.name: unit_of(case, program.name) for program in case.programs}
        instrumented = with_sources(grouped, {name: guarded(unit) for name, unit in units.items()})
        found = self._oclgrind.run(instrumented, Checks.UNINITIALISED, timeout, cancel)
        unread = [
            Gap("the guards in some code", f"{unit.view.where(node.first)} did not parse")
            for unit in units.values()
            for node in unit.find(Opaque)
        ]
        return replace(found, gaps=(*found.gaps, *unread[:1]))

    def trace(
        self, case: Case, program: str, timeout: float, cancel: Event | None = None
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
        seen = self._outputs(probed, timeout, cancel)
        return probes.read(seen.outputs[_TRACE]) if seen else None

    def judge(
        self,
        case: Case,
        expected: Observation,
        actual: Observation,
        tolerance: Tolerance,
        timeout: float,
        cancel: Event | None = None,
    ) -> Judgement:
        """The dear comparison: which differences the spec does not allow, or why it allows all."""
        allowance = Allowance(case, expected, actual, tolerance)
        left = allowance.remaining()
        if not left:
            return Judgement((), "bytes that hold no value, or how printed text is gathered")
        baseline = None
        for reason, variants in groupby(Variants(case), key=lambda variant: variant.reason):
            baseline = baseline or self._outputs(case, timeout, cancel)
            if baseline is None:
                if tolerance.ulps is None:
                    tolerance = replace(tolerance, ulps=_BLIND_ULPS)
                left = Allowance(case, expected, actual, tolerance).remaining()
                return Judgement(left, "" if left else "rounding errors that could not be measured")
            for variant in variants:
                seen = self._outputs(variant.case, timeout, cancel)
                if seen is None:
                    return Judgement((), f"{reason}, as the run fails under another choice")
                (allowance.widen if variant.gradual else allowance.excuse)(baseline, seen)
            left = allowance.remaining()
            if not left:
                return Judgement((), reason)
        return Judgement(left)

    def _outputs(self, case: Case, timeout: float, cancel: Event | None) -> Observation | None:
        run = self._oclgrind.run(case, Checks.NONE, timeout, cancel)
        return run.observation if run.observation.outcome == "ok" and not run.unchecked else None
