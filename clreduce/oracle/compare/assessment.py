"""Says which differences between two runs the specification forbids."""

from dataclasses import dataclass, replace
from itertools import chain
from threading import Event

from clreduce.case.model import Case
from clreduce.driver.observation import Observation
from clreduce.instrument.variants.table import OpenValue
from clreduce.instrument.variants.values import without_clock, without_notes
from clreduce.oracle.checkers.oclgrind.runner import Checks, Oclgrind, Simulation
from clreduce.oracle.compare.allowance import Allowance
from clreduce.oracle.compare.tolerance import Difference, Tolerance
from clreduce.oracle.compare.variants import Choice, Variants

_BLIND_ULPS = 8192
"""The default where no rerun can show how errors grow: what `half_` functions may be off."""


@dataclass(frozen=True)
class Assessment:
    forbidden: tuple[Difference, ...]
    excuse: str = ""
    """Where nothing is forbidden although the runs differ: what the output depends on."""
    doubt: str = ""
    """Where differences remain: why they might be allowed all the same."""


class _Reruns:
    """Runs variants on Oclgrind, and each baseline only once."""

    def __init__(self, oclgrind: Oclgrind, timeout: float, cancel: Event | None) -> None:
        self._oclgrind, self._timeout, self._cancel = oclgrind, timeout, cancel
        self._baselines: list[tuple[Case, Simulation]] = []
        self.met: frozenset[OpenValue] = frozenset()
        """The open values that the runs have noted."""

    def run(self, case: Case) -> Simulation:
        programs = (replace(p, files=tuple(map(without_clock, p.files))) for p in case.programs)
        case = replace(case, programs=tuple(programs))
        run = self._oclgrind.run(case, Checks.NONE, self._timeout, self._cancel)
        printed, met = without_notes(run.observation.printed)
        self.met |= met
        return replace(run, observation=replace(run.observation, printed=printed))

    def baseline(self, case: Case) -> Simulation | None:
        """None unless it went well."""
        run = next((run for known, run in self._baselines if known is case), None)
        if run is None:
            run = self.run(case)
            self._baselines.append((case, run))
        return run if _went_well(run) else None


def _went_well(run: Simulation) -> bool:
    return run.observation.outcome == "ok" and not run.unchecked


def _breakdown(baseline: Simulation, other: Simulation, with_faults: bool) -> str:
    """What goes wrong in the other run alone."""
    if not other.ended:
        return "the kernel does not end in time"
    new = [fault for fault in other.faults if fault not in baseline.faults]
    return f"there is undefined behaviour ({new[0]})" if new and with_faults else ""


def assess_differences(
    oclgrind: Oclgrind,
    case: Case,
    expected: Observation,
    actual: Observation,
    tolerance: Tolerance,
    timeout: float,
    cancel: Event | None = None,
) -> Assessment:
    """The expensive comparison: which differences the spec forbids, or why it allows them all."""
    allowance = Allowance(case, expected, actual, tolerance)
    if not allowance.remaining():
        return Assessment((), "bytes that hold no value, or how printed text is gathered")
    if case.modules:
        return _blind(case, expected, actual, tolerance)
    variants, reruns = Variants(case), _Reruns(oclgrind, timeout, cancel)
    doubts, noted = [variants.untried()], variants.noting
    if noted and not reruns.baseline(noted):
        doubts.append("Oclgrind cannot run the kernel to show whether it meets unspecified values")
        noted = None
        if not reruns.baseline(case):
            return _blind(case, expected, actual, tolerance)
    met = reruns.met
    for choice in chain(variants.open_values(met) if noted else (), variants.choices(noted)):
        if reruns.baseline(choice.baseline) is None:
            return _blind(case, expected, actual, tolerance)
        excuse, doubt = _try(choice, reruns, allowance)
        if excuse:
            return Assessment((), excuse)
        doubts.append(doubt)
    left = allowance.remaining()
    for choice in variants.open_values(met, doubtful=True) if noted else ():
        excuse, doubt = _try(choice, reruns, allowance)
        doubts.append(f"the output depends on {excuse}" if excuse else doubt)
    return Assessment(left, doubt=next(filter(None, doubts), ""))


def _try(choice: Choice, reruns: _Reruns, allowance: Allowance) -> tuple[str, str]:
    """Widens the allowance. Gives an excuse if that leaves no difference, or else any doubt."""
    baseline, doubt = reruns.baseline(choice.baseline), ""
    assert baseline
    for other in map(reruns.run, choice.others):
        if breakdown := _breakdown(baseline, other, choice.is_about_values):
            return f"{choice.reason}, as under another choice {breakdown}", ""
        if not _went_well(other):
            doubt = f"Oclgrind cannot run the kernel to show whether it depends on {choice.reason}"
            continue
        allowance.allow(baseline.observation, other.observation, choice.excuses)
        if not allowance.remaining():
            return choice.reason, ""
    return "", doubt


def _blind(
    case: Case, expected: Observation, actual: Observation, tolerance: Tolerance
) -> Assessment:
    if tolerance.ulps is None:
        tolerance = replace(tolerance, ulps=_BLIND_ULPS)
    if left := Allowance(case, expected, actual, tolerance).remaining():
        doubt = "Oclgrind cannot run the kernel to show which differences the specification allows"
        return Assessment(left, doubt=doubt)
    return Assessment((), "rounding errors that could not be measured")


def unsafe_value(
    oclgrind: Oclgrind, case: Case, timeout: float, cancel: Event | None = None
) -> str:
    """How the kernel breaks down if a device gives another allowed value. Empty if it does not.

    A crash or a hang at the launch is then not the driver's fault.
    """
    variants, reruns = Variants(case), _Reruns(oclgrind, timeout, cancel)
    baseline = variants.noting and reruns.baseline(variants.noting)
    if not baseline:
        return ""
    for choice in variants.open_values(reruns.met):
        for other in map(reruns.run, choice.others):
            if breakdown := _breakdown(baseline, other, with_faults=True):
                return f"it depends on {choice.reason}, and under another choice {breakdown}"
    return ""
