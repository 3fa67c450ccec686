"""Runs one attempt, and says whether it shows a failure that is the driver's fault."""

from dataclasses import dataclass, replace

from clreduce.case.steps import Launch
from clreduce.driver.codes import is_build_failure
from clreduce.inputs.loading import Choices
from clreduce.options import Options
from clreduce.oracle.checkers.oclgrind.faults import Fault
from clreduce.oracle.checkers.oclgrind.runner import Simulation
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from clreduce.oracle.compare.comparison import unmet
from clreduce.oracle.failure import Signature
from clreduce.oracle.lab import Lab, Limits, Trial
from clreduce.oracle.predicates import Predicate
from clreduce.oracle.predicates.user_code import Function, Script
from clreduce.oracle.predicates.wrong_output import WrongOutput
from clreduce.oracle.signatures import is_compilers
from clreduce.reduction.accounts import excerpt, what_happened
from clreduce.reproduce.attempts import Attempt

HANG_SECONDS = 10.0
CONFIRMED = 3
"""A hang counts when it lasts this many times the limit."""
_LONGEST_CALL = 300.0
_MEMORY_MB = 2048
_NOT_LAUNCHED = (
    ", but nothing was launched, as Oclgrind did not finish within {:g} s and a kernel that never "
    "ends can wedge this device. Raise --timeout, or launch anyway with --allow-undefined"
)


@dataclass(frozen=True)
class Hearing:
    attempt: Attempt
    trial: Trial
    account: str
    """What happened, as a clause."""
    found: tuple[tuple[Predicate, Signature], ...] = ()
    """Empty unless all predicates hold, and the driver is to blame."""
    simulation: Simulation | None = None
    """With the guards' findings. None where nothing is launched."""
    eventful: bool = False
    """Whether a call failed, the output differed, or a predicate held."""

    @property
    def faults(self) -> tuple[Fault, ...]:
        return self.simulation.faults if self.simulation else ()


def first_limits(choices: Choices, options: Options, guessed: bool) -> Limits:
    specs = [{predicate.spec for predicate in choice} for choice in choices]
    may_hang = any("hang" in names for names in specs)
    call = CONFIRMED * (options.timeout or HANG_SECONDS) if may_hang else options.timeout
    memory = options.memory_limit or (_MEMORY_MB if {"memory"} in specs else None)
    reference = 5.0 if guessed else max(60.0, options.timeout or 0)
    return Limits(call or _LONGEST_CALL, reference, memory and memory << 20)


def prepare(attempt: Attempt, lab: Lab, choices: Choices, options: Options) -> Hearing:
    """Asks Oclgrind, before anything runs on the device under test."""
    case = attempt.case
    trial = Trial(case, lab, first_limits(choices, options, attempt.guessed), outputs=True)
    simulation = trial.examination if case.launches else None
    if simulation and not simulation.ended and not lab.on_cpu and not options.allow_undefined:
        # A kernel that never ends can wedge a GPU. The steps before it are safe.
        first = next(n for n, step in enumerate(case.steps) if isinstance(step, Launch))
        trial = replace(trial, case=replace(case, steps=case.steps[:first]), _simulation=None)
    return Hearing(attempt, trial, "", simulation=simulation)


def hear(earlier: Hearing, choices: Choices, options: Options) -> Hearing:
    """One more run on the device under test."""
    trial = earlier.trial.again()
    hearing = replace(earlier, trial=trial, found=(), eventful=True)
    found: list[tuple[Predicate, Signature]] = []
    for choice in choices:
        looks = ((predicate, predicate.look(trial)) for predicate in choice)
        match = next(((p, signature) for p, signature in looks if signature), None)
        if match is None:
            eventful = bool(found or _failure(trial) or _contradiction(trial))
            account = _instead(choice[0], trial)
            if trial.case.steps != earlier.attempt.case.steps:
                account += _NOT_LAUNCHED.format(trial.limits.reference)
            return replace(hearing, account=account, eventful=eventful)
        found.append(match)
    is_auto = any(len(choice) > 1 for choice in choices)
    if excuse := _excuse(hearing, [p for p, _ in found], is_auto, options):
        return replace(hearing, account=excuse)
    return replace(hearing, found=tuple(found), account=_symptom(found[0][0], trial))


def _failure(trial: Trial) -> str | None:
    """What went wrong in the run, whichever predicate was asked for."""
    if not trial.has_run:
        return None
    if trial.observation.outcome != "ok":
        return what_happened(trial.observation, trial.limits)
    return WrongOutput().account(trial)


def _symptom(predicate: Predicate, trial: Trial) -> str:
    if not trial.has_run:
        return "nothing was run" if predicate.uses_device else "the script exits with 0"
    own = predicate.account(trial) if trial.observation.outcome == "ok" else None
    return own or _failure(trial) or what_happened(trial.observation, trial.limits)


def _contradiction(trial: Trial) -> str | None:
    """The user's right values are there to confirm the reference."""
    has_values = trial.case.expectations or trial.case.expected_text is not None
    reference = trial.reference if has_values and trial.has_run else None
    missed = unmet(trial.case, reference) if reference else ()
    return f"the reference contradicts the expected values: {missed[0]}" if missed else None


def _instead(predicate: Predicate, trial: Trial) -> str:
    if isinstance(predicate, Script):
        finished = predicate.run(trial)
        ending = (
            "timed out" if finished.returncode is None else f"exited with {finished.returncode}"
        )
        return f"{predicate.path.name} {ending}{excerpt(finished.output)}"
    if isinstance(predicate, Function) and predicate.last_error:
        return f"the predicate raised {predicate.last_error!r}"
    account = _symptom(predicate, trial)
    if _failure(trial) or not trial.case.launches:
        return account
    if trial.reference is None:
        why = "it failed" if trial.lab.reference else trial.simulation.unchecked
        why = why or "it did not finish"
        link = "but" if trial.has_run else "as"
        return (
            f"{account}, {link} the reference gave nothing to compare with: {why}. "
            "Name another with --reference SEL or --reference-options=-cl-opt-disable"
        )
    if contradiction := _contradiction(trial):
        return f"{account} and the output is the reference's, but {contradiction}"
    return f"{account}, and the output is right"


def _excuse(
    hearing: Hearing, predicates: list[Predicate], is_auto: bool, options: Options
) -> str | None:
    """Why the failure is not the driver's fault."""
    trial, simulation = hearing.trial, hearing.simulation
    if not trial.has_run or all(predicate.runs_user_code for predicate in predicates):
        return None
    seen, symptom = trial.observation, _symptom(predicates[0], trial)
    if is_auto and seen.outcome == "error" and _is_refused_by_reference_too(trial):
        return f"{symptom}\n  Oclgrind refuses it too, so the input seems to be at fault"
    is_early = is_compilers(seen, trial.lab.on_cpu) or any(
        p.spec.startswith("log:") for p in predicates
    )
    if simulation and not simulation.clean and not is_early:
        if hearing.attempt.guessed:
            return f"{symptom}, but under a launch that we guessed and Oclgrind does not clear"
        if simulation.faults and not options.allow_undefined:
            return symptom
        if not simulation.ended and seen.outcome == "hang" and not options.allow_undefined:
            return f"{symptom}, but the kernel never ends on Oclgrind either"
    if any(predicate.uses_reference for predicate in predicates):
        if contradiction := _contradiction(trial):
            return contradiction
        if excuse := next(filter(None, (p.excuse(trial) for p in predicates)), None):
            return f"{symptom}, but {excuse}"
    return None


def _is_refused_by_reference_too(trial: Trial) -> bool:
    if compile_on_oclgrind(trial.lab.oclgrind, trial.case).errors:
        return is_build_failure(trial.observation.error)
    refusal = trial.simulation.observation
    return refusal.outcome == "error" and refusal.call == trial.observation.call
