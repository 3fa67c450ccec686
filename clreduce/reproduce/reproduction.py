"""Runs one attempt, and says whether it shows a failure that is the driver's fault."""

from dataclasses import dataclass, field, replace

from clreduce.case.sequence.accesses import has_outputs
from clreduce.case.steps import Launch
from clreduce.inputs.loading import Choices
from clreduce.options import Options
from clreduce.oracle.blame import Blame, blame_for, contradiction, other_cause
from clreduce.oracle.checkers.oclgrind.faults import Fault
from clreduce.oracle.checkers.oclgrind.runner import Simulation
from clreduce.oracle.messages import under_test, what_happened, what_the_compiler_did
from clreduce.oracle.predicates import Predicate
from clreduce.oracle.predicates.excess import HANG_FACTOR, HANG_SECONDS
from clreduce.oracle.predicates.wrong_output import seen_differences
from clreduce.oracle.run import UNOPTIMISED, Limits, Run
from clreduce.oracle.runners import Runners
from clreduce.oracle.signature import Signature
from clreduce.reproduce.attempts import Attempt

_LONGEST_CALL = 300.0
_NOT_LAUNCHED = (
    ", but nothing was launched, as Oclgrind did not finish within {:g} s and a kernel that never "
    "ends can wedge this device. Raise --timeout, or launch anyway with --allow-undefined"
)


@dataclass(frozen=True)
class Reproduction:
    attempt: Attempt
    run: Run
    description: str = ""
    """What happened, as a clause."""
    found: tuple[tuple[Predicate, Signature], ...] = ()
    """Empty unless all predicates hold, and the failure counts."""
    examination: Simulation | None = None
    """What Oclgrind and the guards found. None where nothing is launched."""
    eventful: bool = False
    """Whether a call failed, the output differed, or a predicate held."""
    blame: Blame = field(default_factory=Blame)

    @property
    def faults(self) -> tuple[Fault, ...]:
        return self.blame.faults or (self.examination.faults if self.examination else ())

    @property
    def call_failed(self) -> bool:
        return self.run.observation is not None and self.run.observation.outcome != "ok"


def prepare(attempt: Attempt, runners: Runners, choices: Choices, options: Options) -> Reproduction:
    """Asks Oclgrind, before anything runs on the device under test."""
    case, limits = attempt.case, _first_limits(choices, options, attempt.guessed)
    run = Run(case, runners, limits, outputs=True)
    examination = run.examine() if case.launches else None
    if examination and not (examination.ended or runners.on_cpu or options.allow_undefined):
        # A kernel that never ends can wedge a GPU. The steps before it are safe.
        first = next(n for n, step in enumerate(case.steps) if isinstance(step, Launch))
        run = Run(replace(case, steps=case.steps[:first]), runners, limits, outputs=True)
    return Reproduction(attempt, run, examination=examination)


def _first_limits(choices: Choices, options: Options, guessed: bool) -> Limits:
    may_hang = any(predicate.waits_for_time_limit for choice in choices for predicate in choice)
    call = HANG_FACTOR * (options.timeout or HANG_SECONDS) if may_hang else options.timeout
    own_limits = (choice[0].memory_limit for choice in choices if len(choice) == 1)
    memory = options.memory_limit or next(filter(None, own_limits), None)
    reference = 5.0 if guessed else max(60.0, options.timeout or 0)
    return Limits(call or _LONGEST_CALL, reference, memory and memory << 20)


def reproduce(
    earlier: Reproduction, choices: Choices, options: Options, rebuild: bool = True
) -> Reproduction:
    """One more run on the device under test."""
    run = earlier.run.again(rebuild=rebuild)
    now = replace(earlier, run=run, found=(), eventful=True, blame=Blame())
    found: list[tuple[Predicate, Signature]] = []
    for choice in choices:
        matches = ((predicate, predicate.match(run)) for predicate in choice)
        match = next(((p, signature) for p, signature in matches if signature), None)
        if match is None:
            if choice[0].uses_reference and run.case.launches and run.is_own_reference():
                run.observe()  # What the reference failed on is then the device's own failure.
            eventful = bool(found or _failure(run) or contradiction(run))
            description = choice[0].explain_miss(run) or _instead(choice[0], run)
            if run.case.steps != earlier.attempt.case.steps:
                description += _NOT_LAUNCHED.format(run.limits.reference)
            if now.call_failed and (cause := other_cause(run)):
                whose = under_test(run.case)
                description = _but(description, f"that is not the {whose}'s fault: {cause}")
                now = replace(now, blame=Blame(cause=cause))
            return replace(now, description=description, eventful=eventful)
        found.append(match)
    blame = blame_for(
        run,
        found,
        earlier.examination,
        asked_for=all(len(choice) == 1 for choice in choices),
        guessed=earlier.attempt.guessed,
        allow_undefined=options.allow_undefined,
    )
    symptom = _symptom(found[0][0], run)
    if blame.excuse:
        return replace(now, description=_but(symptom, blame.excuse), blame=blame)
    return replace(now, found=tuple(found), description=symptom, blame=blame)


def _but(symptom: str, excuse: str) -> str:
    return f"{symptom}\n  But {excuse}" if "\n" in symptom else f"{symptom}, but {excuse}"


def _failure(run: Run) -> str | None:
    """What went wrong in the run, whichever predicate was asked for."""
    if run.observation is None:
        return None
    if run.observation.outcome != "ok":
        return _outcome(run)
    return next(map(str, seen_differences(run)), None)


def _outcome(run: Run) -> str:
    tell = what_the_compiler_did if run.case.compiler else what_happened
    return tell(run.observe(), run.limits)


def _symptom(predicate: Predicate, run: Run) -> str:
    if run.observation is None:
        return "nothing was run" if predicate.uses_device else "the script exits with 0"
    own = predicate.describe(run) if run.observation.outcome == "ok" else None
    return own or _failure(run) or _outcome(run)


def _instead(predicate: Predicate, run: Run) -> str:
    symptom = _symptom(predicate, run)
    if _failure(run) or not has_outputs(run.case):
        return symptom
    if run.run_reference() is None:
        why = "it failed" if run.runners.reference else run.simulate().unchecked
        return (
            f"{symptom}, {'but' if run.observation else 'as'} the reference gave nothing to "
            f"compare with: {why or 'it did not finish'}. "
            "Name another with --reference SEL or --reference-options=-cl-opt-disable"
        )
    if run.is_own_reference() and not run.runners.reference:
        return (
            f"{symptom}, and the output is the same with {UNOPTIMISED}. Whether it is right was "
            f"not checked: {run.simulate().unchecked}. Name another driver with --reference SEL"
        )
    if wrong := contradiction(run):
        return f"{symptom} and the output is the reference's, but {wrong}"
    return f"{symptom}, and the output is right"
