"""Measures the input's failure, to fix the criteria that every candidate must meet."""

from dataclasses import dataclass, replace
from statistics import median

from clreduce.case.edit import without_outcome
from clreduce.case.model import Case
from clreduce.case.moves import first_steps
from clreduce.case.order import tokens_of
from clreduce.driver.observation import Observation
from clreduce.engine.repeats import Repeats
from clreduce.inputs.loading import Choices
from clreduce.options import Options
from clreduce.oracle.blame import policy_for
from clreduce.oracle.criteria import Criteria
from clreduce.oracle.failure import Rate
from clreduce.oracle.oracle import Oracle
from clreduce.oracle.predicates.excess import HANG_SECONDS
from clreduce.oracle.run import Limits, Run
from clreduce.oracle.signature import same_bug, steadiest
from clreduce.oracle.validity import Validity
from clreduce.reproduce.reproduction import Reproduction, reproduce
from clreduce.reproduce.sampling import sampled, sampled_quickly

RESTARTS = 2
"""How often the failure may give way to another."""
QUICKER = 5
"""Each success costs a whole time limit, so a hang is first searched for with a shorter one."""
LEAST_REFERENCE_SECONDS = 0.3
"""What a candidate that never ends costs. Like all limits, it is time on an idle machine."""


@dataclass(frozen=True)
class Calibration:
    reproduction: Reproduction
    case: Case
    """The input, without the steps after the one that fails."""
    oracle: Oracle
    rate: Rate
    observation: Observation | None
    """A run of the case that has the pinned signature."""


def calibrate(found: Reproduction, choices: Choices, options: Options) -> Calibration:
    """A driver that spoils its memory fails in several ways, and the first may be a rare one."""
    restarts, sample = 0, sampled_quickly(found, _to_repeat(found, options))
    while not (
        sample := sample or sampled(found, _to_repeat(found, options), restarts == RESTARTS)
    ):
        again = reproduce(replace(found, run=found.run.again(fresh=True)), choices, options)
        found, restarts = again if again.found else found, restarts + 1
    case, runners = _up_to_failure(found.run), found.run.runners
    columns = list(zip(*(seen for _, seen in sample.failures), strict=True))
    signatures = tuple(map(steadiest, columns))
    # The first run is the only one that is sure to have had no faster mode.
    first = found.run.observation.step_seconds if found.run.observation else ()
    is_faster = runners.driver and runners.driver.mode != runners.driver.safe_mode
    usual = max([median(sample.seconds), *(first if is_faster else ())])
    limits = _limits(found, options, usual)
    policy, gaps = policy_for(found.examination)
    repeats = Repeats(sample.rate.chance, options.repeat)
    pins = zip(found.found, signatures, strict=True)
    criteria = Criteria(
        tuple(predicate.pin(found.run, each, repeats.is_flaky) for (predicate, _), each in pins),
        Validity.of(case, runners),
        policy,
        repeats,
        _for_the_search(limits, found, options, median(sample.seconds)),
        replace(limits, call=found.run.limits.call) if _is_hang(found) else limits,
        gaps,
        tuple(
            seen
            for pinned, column in zip(signatures, columns, strict=True)
            for seen in dict.fromkeys(column)
            if seen.has_driver_frames and not same_bug(pinned, seen)
        ),
        options.allow_undefined,
        is_in_doubt=bool(found.blame.doubts),
        has_other_cause=bool(found.blame.cause),
    )
    typical = (run for run, seen in sample.failures if all(map(same_bug, signatures, seen)))
    observation = next(filter(None, (run.observation for run in typical)), None)
    oracle = Oracle(runners, [predicate for predicate, _ in found.found], criteria)
    return Calibration(found, case, oracle, sample.rate, observation)


def _to_repeat(found: Reproduction, options: Options) -> Run:
    run = replace(found.run, outputs=any(predicate.uses_outputs for predicate, _ in found.found))
    if _is_hang(found):
        return replace(run, limits=replace(run.limits, call=_quick_limit(found, options)))
    return run


def _is_hang(found: Reproduction) -> bool:
    return any(predicate.waits_for_time_limit for predicate, _ in found.found)


def _up_to_failure(run: Run) -> Case:
    case = without_outcome(run.case)
    if run.observation and run.observation.outcome != "ok":
        case = first_steps(case, run.observation.step + 1)
    return case


def _quick_limit(found: Reproduction, options: Options) -> float:
    """A large kernel may well take a few seconds to build."""
    limit = options.timeout or HANG_SECONDS
    return limit if tokens_of(found.run.case) > 5000 else min(limit, max(1, limit / QUICKER))


def _limits(found: Reproduction, options: Options, typical: float) -> Limits:
    call = options.timeout or max(10.0, 5 * typical)
    call = _quick_limit(found, options) if _is_hang(found) else call
    examination, reference = found.examination, found.run.limits.reference
    if examination and examination.ended:
        reference = max(LEAST_REFERENCE_SECONDS, 4 * examination.observation.seconds)
    if found.run.runners.reference or (examination and examination.unchecked):
        reference = max(reference, call)
    return Limits(call, reference, found.run.limits.memory)


def _for_the_search(
    limits: Limits, found: Reproduction, options: Options, typical: float
) -> Limits:
    """On a CPU, a candidate on which the driver hangs need not be waited for long."""
    runners, predicates = found.run.runners, [predicate for predicate, _ in found.found]
    is_timed = any(
        p.measures_time or p.runs_user_code or p.waits_for_time_limit for p in predicates
    )
    if options.timeout or is_timed or not runners.on_cpu:
        return limits
    return replace(limits, call=max(2.0, 5 * typical))
