"""Says which differences between two runs the specification forbids."""

from dataclasses import dataclass, replace
from itertools import groupby
from threading import Event

from clreduce.case.model import Case
from clreduce.case.units import unit_of
from clreduce.driver.observation import Observation
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.compare.allowance import Allowance
from clreduce.oracle.compare.tolerance import Difference, Tolerance
from clreduce.oracle.compare.variants import Variants
from clreduce.syntax.tree import Opaque

_BLIND_ULPS = 8192
"""The default where no rerun can show how errors grow: what `half_` functions may be off."""


@dataclass(frozen=True)
class Judgement:
    forbidden: tuple[Difference, ...]
    excuse: str = ""
    """Where nothing is forbidden although the runs differ: what the output depends on."""
    doubt: str = ""
    """Where differences remain: why the reruns that might have excused them were not all made."""


def judge_differences(
    oclgrind: Oclgrind,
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
        baseline = baseline or oclgrind.outputs(case, timeout, cancel)
        if baseline is None:
            if tolerance.ulps is None:
                tolerance = replace(tolerance, ulps=_BLIND_ULPS)
            left = Allowance(case, expected, actual, tolerance).remaining()
            if not left:
                return Judgement((), "rounding errors that could not be measured")
            doubt = f"Oclgrind cannot run the kernel to show whether it depends on {reason}"
            return Judgement(left, doubt=doubt)
        for variant in variants:
            seen = oclgrind.outputs(variant.case, timeout, cancel)
            if seen is None:
                return Judgement((), f"{reason}, as the run fails under another choice")
            (allowance.widen if variant.gradual else allowance.excuse)(baseline, seen)
        left = allowance.remaining()
        if not left:
            return Judgement((), reason)
    units = (unit_of(case, program.name) for program in case.programs)
    if any(unit.find(Opaque) for unit in units):
        return Judgement(left, doubt="some of the code does not parse, so its choices are unknown")
    return Judgement(left)
