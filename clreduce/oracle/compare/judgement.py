"""Says which differences between two runs the specification forbids."""

from dataclasses import dataclass, replace
from itertools import groupby
from threading import Event

from clreduce.case.model import Case
from clreduce.driver.observation import Observation
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.compare.allowance import Allowance
from clreduce.oracle.compare.tolerance import Difference, Tolerance
from clreduce.oracle.compare.variants import Variants

_BLIND_ULPS = 8192
"""The default where no rerun can show how errors grow: what `half_` functions may be off."""


@dataclass(frozen=True)
class Judgement:
    forbidden: tuple[Difference, ...]
    excuse: str = ""
    """Where nothing is forbidden although the runs differ: what the output depends on."""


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
            return Judgement(left, "" if left else "rounding errors that could not be measured")
        for variant in variants:
            seen = oclgrind.outputs(variant.case, timeout, cancel)
            if seen is None:
                return Judgement((), f"{reason}, as the run fails under another choice")
            (allowance.widen if variant.gradual else allowance.excuse)(baseline, seen)
        left = allowance.remaining()
        if not left:
            return Judgement((), reason)
    return Judgement(left)
