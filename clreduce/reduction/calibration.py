"""Fixes from the input what every candidate must live up to: signature, rate, time and conduct."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import median

from clreduce.case.edit import apply
from clreduce.case.model import Case
from clreduce.case.order import tokens_of
from clreduce.driver.observation import Observation
from clreduce.engine.repeats import Repeats, measure_rate
from clreduce.inputs.loading import Choices
from clreduce.options import Options
from clreduce.oracle.failure import Rate
from clreduce.oracle.judge import Charge, Conduct, Judge
from clreduce.oracle.lab import Limits, Trial
from clreduce.oracle.signatures import same_bug, steadiest
from clreduce.oracle.validity import Validity
from clreduce.reduction.hearing import HANG_SECONDS, Hearing, hear

RUNS = 5
RETRIALS, LEAD = 2, 3
"""How often the failure may give way to another, which must have shown this many times more."""
QUICKER = 5
"""Each success costs a whole time limit, so a hang is first searched for with a shorter one."""


@dataclass(frozen=True)
class Calibration:
    hearing: Hearing
    case: Case
    """The input, without the steps after the one that fails."""
    judge: Judge
    rate: Rate
    observation: Observation | None
    """A run of the case that has the pinned signature."""


class _Outvoted(Exception):
    """The case mostly crashes in another way."""


def calibrate(hearing: Hearing, choices: Choices, options: Options) -> Calibration:
    """A driver that spoils its memory fails in several ways, and the first may be a rare one."""
    for _ in range(RETRIALS):
        with suppress(_Outvoted):
            return _measured(hearing, options, insist=False)
        again = hear(replace(hearing, trial=replace(hearing.trial, fresh=True)), choices, options)
        hearing = again if again.found else hearing
    return _measured(hearing, options, insist=True)


def _measured(hearing: Hearing, options: Options, insist: bool) -> Calibration:
    predicates = [predicate for predicate, _ in hearing.found]
    first = [signature for _, signature in hearing.found]
    is_hang = any(signature.kind == "hang" for signature in first)
    trial = hearing.trial
    lab, case = trial.lab, _up_to_failure(trial)
    trial = replace(trial, outputs=any(predicate.uses_outputs for predicate in predicates))
    if is_hang:
        trial = replace(trial, limits=replace(trial.limits, call=_quick_limit(options, hearing)))
    # A crash costs the process anyway, so the run may as well be like that of repro.c.
    trial = replace(trial, fresh=first[0].kind == "crash")
    runs = [(hearing.trial, first)]
    seconds = [0.0]
    other_crashes = 0

    def fails() -> bool:
        nonlocal other_crashes
        # A failure that comes and goes takes many runs, which is too dear in fresh processes.
        fresh = trial.fresh and len(runs) == len(seconds)
        again, started = replace(trial.again(), fresh=fresh), time.monotonic()
        seen = [predicate.look(again) for predicate in predicates]
        # The limit is for one call, so a worker's start and the reference's run do not count.
        steps = again.observation.step_seconds if again.has_run else ()
        scripted = any(not predicate.uses_device for predicate in predicates)
        seconds.append(time.monotonic() - started if scripted else max(steps, default=0))
        alike = all(
            b and same_bug(replace(a, frames=()), b) for a, b in zip(first, seen, strict=True)
        )
        runs.extend([(again, list(filter(None, seen)))] if alike else [])
        other_crashes += not alike and again.has_run and again.observation.outcome == "crash"
        if other_crashes >= len(runs) - 1 + LEAD and not insist:
            raise _Outvoted
        return alike

    rate = Rate(*measure_rate(fails, least=1 if is_hang else RUNS))
    # The run that found the failure counts too, if no other has shown it.
    repeats = Repeats(max(rate.failures, 1) / rate.runs, options.repeat)
    limits = _limits(hearing, options, median(seconds[1:]), is_hang)
    charge = Charge(
        tuple(steadiest(column) for column in zip(*(seen for _, seen in runs), strict=True)),
        Validity.of(case, lab),
        _conduct(hearing),
        repeats,
        limits,
        replace(limits, call=hearing.trial.limits.call) if is_hang else limits,
        _gaps(hearing),
    )
    typical = (t for t, seen in runs if all(map(same_bug, charge.signatures, seen)) and t.has_run)
    observation = next((t.observation for t in typical), None)
    return Calibration(hearing, case, Judge(lab, predicates, charge), rate, observation)


def bare(case: Case) -> Case:
    """The case without what it says about its own outcome, which edits would make untrue."""
    return replace(case, expectations=(), expected_text=None, predicates=())


def _up_to_failure(trial: Trial) -> Case:
    case = bare(trial.case)
    if trial.has_run and trial.observation.outcome != "ok":
        case = apply(replace(case, steps=case.steps[: trial.observation.step + 1]), [])
    return case


def _quick_limit(options: Options, hearing: Hearing) -> float:
    """A large kernel may well take a few seconds to build."""
    limit = options.timeout or HANG_SECONDS
    return limit if tokens_of(hearing.trial.case) > 5000 else min(limit, max(1, limit / QUICKER))


def _limits(hearing: Hearing, options: Options, typical: float, is_hang: bool) -> Limits:
    call = _quick_limit(options, hearing) if is_hang else options.timeout or max(10.0, 5 * typical)
    simulation, reference = hearing.simulation, hearing.trial.limits.reference
    if simulation and simulation.ended:
        reference = max(1.0, 4 * simulation.observation.seconds)
    if hearing.trial.lab.reference:
        reference = max(reference, call)
    return Limits(call, reference, hearing.trial.limits.memory)


def _conduct(hearing: Hearing) -> Conduct:
    simulation = hearing.simulation
    if simulation is None or not simulation.ended:
        return "any"
    if simulation.faults:
        return "ends"
    return "clean" if simulation.clean_in_full else "clean where checked"


def _gaps(hearing: Hearing) -> tuple[str, ...] | None:
    simulation = hearing.simulation
    return tuple(gap.what for gap in simulation.gaps) if simulation and simulation.clean else None


def speed_up(case: Case, judge: Judge, seen: Observation | None) -> None:
    """Lets the driver run cases in a faster way, if the failure shows there as it did."""
    driver = judge.lab.driver
    if driver is None or judge.charge.includes("slow"):
        return
    # A crash may happen at another place now and then, and so look like another in one run.
    crashes = judge.charge.includes("crash")
    for _ in range(4 if judge.charge.repeats.is_flaky else 1 + crashes):
        trial = judge.trial(case)
        if driver.tune(case, seen or trial.observation, trial.limits.call):
            if judge.charge.repeats.is_flaky and not judge.failing(trial.again()):
                driver.untune()
            return
        seen = None
