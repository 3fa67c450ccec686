"""Runs one attempt, and says whether it shows a failure that is the driver's fault."""

from dataclasses import dataclass, replace

from clreduce.case.steps import Launch
from clreduce.driver.codes import error_name
from clreduce.oracle.failure import Signature
from clreduce.oracle.lab import Lab, Limits, Trial
from clreduce.oracle.predicates import Predicate
from clreduce.oracle.predicates.user_code import Function, Script
from clreduce.oracle.predicates.wrong_output import seen_differences
from clreduce.oracle.reference import Fault, Simulation, unmet
from clreduce.oracle.signatures import is_compilers
from clreduce.reduction.accounts import excerpt, what_happened
from clreduce.reduction.attempts import Attempt
from clreduce.reduction.loading import Choices
from clreduce.reduction.options import Options

HANG_SECONDS = 10.0
CONFIRMED = 3
"""A hang counts when it lasts this many times the limit."""
_LONGEST_CALL = 300.0
_MEMORY_MB = 2048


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
    guarded: bool = False
    """Whether the guards ran to the end."""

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
    simulation, guarded = examined(trial) if case.launches else (None, False)
    if simulation and not simulation.ended and not lab.on_cpu and not options.allow_undefined:
        # A kernel that never ends can wedge a GPU. The steps before it are safe.
        first = next(n for n, step in enumerate(case.steps) if isinstance(step, Launch))
        trial = replace(trial, case=replace(case, steps=case.steps[:first]), _simulation=None)
    return Hearing(attempt, trial, "", simulation=simulation, guarded=guarded)


def examined(trial: Trial) -> tuple[Simulation, bool]:
    simulation = trial.simulation
    if not simulation.clean:
        return simulation, False
    guarded = trial.lab.simulator.guard(trial.case, trial.limits.instrumented)
    gaps = [*simulation.gaps, *guarded.gaps]
    if not guarded.faults and not guarded.clean:
        gaps.append(f"what Oclgrind misses ({guarded.unchecked or 'the guards took too long'})")
    return replace(
        simulation, faults=guarded.faults, gaps=tuple(dict.fromkeys(gaps))
    ), guarded.clean


def hear(earlier: Hearing, choices: Choices, options: Options) -> Hearing:
    """One more run on the device under test."""
    trial = earlier.trial.again()
    hearing = replace(earlier, trial=trial, found=())
    found = []
    for choice in choices:
        looks = ((predicate, predicate.look(trial)) for predicate in choice)
        match = next(((p, signature) for p, signature in looks if signature), None)
        if match is None:
            return replace(hearing, account=_instead(choice[0], trial))
        found.append(match)
    is_auto = any(len(choice) > 1 for choice in choices)
    if excuse := _excuse(hearing, [p for p, _ in found], is_auto, options):
        return replace(hearing, account=excuse)
    return replace(hearing, found=tuple(found), account=_symptom(trial))


def _symptom(trial: Trial) -> str:
    if not trial.has_run:
        return "the script exits with 0"
    differences = seen_differences(trial) if trial.outputs else ()
    return str(differences[0]) if differences else what_happened(trial.observation, trial.limits)


def _instead(predicate: Predicate, trial: Trial) -> str:
    if isinstance(predicate, Script):
        finished = predicate.run(trial)
        ending = (
            "timed out" if finished.returncode is None else f"exited with {finished.returncode}"
        )
        return f"{predicate.path.name} {ending}{excerpt(finished.output)}"
    if isinstance(predicate, Function) and predicate.last_error:
        return f"the predicate raised {predicate.last_error!r}"
    account = _symptom(trial)
    if trial.observation.outcome != "ok" or not trial.case.launches:
        return account
    if trial.reference is None:
        why = trial.simulation.unchecked or "it did not finish"
        return f"{account}, but the reference gave nothing to compare with: {why}"
    return account if seen_differences(trial) else f"{account}, and the output is right"


def _excuse(
    hearing: Hearing, predicates: list[Predicate], is_auto: bool, options: Options
) -> str | None:
    """Why the failure is not the driver's fault."""
    trial, simulation = hearing.trial, hearing.simulation
    if not trial.has_run or all(predicate.runs_user_code for predicate in predicates):
        return None
    seen, symptom = trial.observation, _symptom(trial)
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
        if trial.reference and (contradicted := unmet(trial.case, trial.reference)):
            return f"the reference contradicts the expected values: {contradicted[0]}"
        if not all(predicate.prove(trial) for predicate in predicates):
            return f"{symptom}, but the spec allows that difference"
    return None


def _is_refused_by_reference_too(trial: Trial) -> bool:
    if trial.lab.simulator.compile(trial.case).errors:
        return "PROGRAM_FAILURE" in error_name(trial.observation.error)
    refusal = trial.simulation.observation
    return refusal.outcome == "error" and refusal.call == trial.observation.call
