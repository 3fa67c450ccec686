"""Whether a failure is the driver's fault. No other module decides that.

docs/verdicts.md gives the rules.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from clreduce.driver.codes import RUNTIME_CALLS, is_build_failure
from clreduce.driver.observation import Observation
from clreduce.oracle.causes.claims import unclaimed_feature
from clreduce.oracle.causes.compilers import users_error
from clreduce.oracle.causes.linking import link_error
from clreduce.oracle.causes.machine import machine_fault
from clreduce.oracle.causes.modules import module_cause
from clreduce.oracle.checkers.modules import module_faults
from clreduce.oracle.checkers.oclgrind.faults import Fault
from clreduce.oracle.checkers.oclgrind.runner import Simulation
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from clreduce.oracle.checkers.verified import unverified_operations
from clreduce.oracle.compare.assessment import unsafe_value
from clreduce.oracle.compare.comparison import unmet
from clreduce.oracle.criteria import Criteria, Policy
from clreduce.oracle.messages import under_test
from clreduce.oracle.predicates import Predicate
from clreduce.oracle.run import Run
from clreduce.oracle.signature import LAUNCH, SYSTEM_LIBRARIES, Signature, complaint, same_symptom
from clreduce.oracle.trivial import trivial_case
from clreduce.oracle.validity import forbidden_constructs
from clreduce.oracle.witnesses import Witness, witnesses

UNDEFINED, ENDLESS = "undefined", "endless"
OTHER_CAUSE, UNCONFIRMED = "not the driver's fault", "unconfirmed"
_TAKE_ON = "If you know that the kernel is defined, say so with --allow-undefined"


@dataclass(frozen=True)
class Doubt:
    """Something that a claim of wrong output needs, and that could not be shown."""

    what: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.what}. {self.remedy}."


@dataclass(frozen=True)
class Blame:
    """With nothing set, the fault is the driver's."""

    excuse: str = ""
    """Why the failure does not count, as a clause."""
    cause: str = ""
    """What is at fault in place of the driver. It counts all the same if there is no excuse."""
    faults: tuple[Fault, ...] = ()
    """What makes the program invalid, where that is the excuse."""
    doubts: tuple[Doubt, ...] = ()


def blame_for(
    run: Run,
    found: Sequence[tuple[Predicate, Signature]],
    examination: Simulation | None,
    *,
    asked_for: bool,
    guessed: bool,
    allow_undefined: bool,
) -> Blame:
    """For a run of the input in which all the predicates hold."""
    seen, predicates = run.observation, [predicate for predicate, _ in found]
    if seen is None or all(predicate.runs_user_code for predicate in predicates):
        return Blame()
    is_wanted = asked_for and all(
        p.is_wanted_whatever_the_cause or p.runs_user_code for p in predicates
    )
    if is_wanted or (allow_undefined and module_faults(run.case)):
        cause = other_cause(run)
    elif faults := module_faults(run.case):
        return Blame("the module is not valid", other_cause(run), faults)
    elif cause := other_cause(run) or _fault_of_installation(run, *found[0]):
        return Blame(f"that is not the {under_test(run.case)}'s fault: {cause}", cause)
    elif not allow_undefined and (faults := forbidden_constructs(run.case)):
        return Blame("the program is not valid OpenCL C", faults=faults)
    compares = any(predicate.compares_values for predicate in predicates)
    is_early = is_compilers(seen, run.runners.on_cpu) or any(p.precedes_launch for p in predicates)
    if examination and not examination.clean and not (is_early or cause):
        if guessed and not (compares and examination.unchecked):
            return Blame("under a launch that we guessed and Oclgrind does not clear")
        if examination.faults and not allow_undefined:
            return Blame("the kernel has undefined behaviour")
        if not examination.ended and seen.outcome == "hang" and not allow_undefined:
            return Blame("the kernel never ends on Oclgrind either")
    if not (allow_undefined or cause) and (unsafe := _unsafe_value(run)):
        return Blame(unsafe)
    if any(predicate.uses_reference for predicate in predicates):
        excuses = filter(None, (predicate.excuse(run) for predicate in predicates))
        if excuse := contradiction(run) or next(excuses, None):
            return Blame(excuse)
    doubts = doubts_about(run, allow_undefined, witnesses(run)) if compares else ()
    return Blame(cause=cause, doubts=doubts)


def other_cause(run: Run) -> str:
    """What explains the run's failure without a bug in the driver, as a clause."""
    if run.case.compiler:
        return module_cause(run.case, [], run.observe()) or users_error(run)
    seen, case, driver = run.observe(), run.case, run.runners.driver
    assert driver
    devices = [driver.platform.devices[i] for i in (case.context or driver.context).devices]
    found = module_cause(case, devices, seen) or machine_fault(seen)
    found = found or unclaimed_feature(case, devices, seen) or link_error(case, seen)
    return found or _refusal_by_reference(run)


def _refusal_by_reference(run: Run) -> str:
    seen, oclgrind = run.observe(), run.runners.oclgrind
    if seen.outcome != "error":
        return ""
    if errors := compile_on_oclgrind(oclgrind, run.case, run.cancel).errors:
        return f"Oclgrind refuses it too ({errors[0]})" if is_build_failure(seen.error) else ""
    refusal = run.simulate().observation
    # Oclgrind may lack a feature at build time, which says nothing about the input.
    is_alike = (refusal.outcome, refusal.call) == ("error", seen.call)
    is_inputs = is_alike and not is_build_failure(refusal.error)
    return f"Oclgrind refuses that call too, with error {refusal.error}" if is_inputs else ""


def _fault_of_installation(run: Run, predicate: Predicate, signature: Signature) -> str:
    if predicate.measures_time or not predicate.uses_device or run.case.compiler:
        return ""
    is_fatal = run.observe().outcome in ("crash", "hang")
    if run.runners.has_run_probe and not run.case.modules and is_fatal:
        return ""  # That has just been such a kernel.
    trivial = Run(trivial_case(run.case), run.runners, run.limits, run.outputs, cancel=run.cancel)
    seen = predicate.match(trivial)
    if seen is None or not same_symptom(signature, seen):
        return ""
    return machine_fault(trivial.observe()) or (
        "a kernel that only writes one number fails in the same way, so suspect the machine or "
        "the driver's installation. Check with `clinfo` and another OpenCL program"
    )


def is_compilers(seen: Observation, on_cpu: bool) -> bool:
    """Whether the failure came before any kernel ran, so that no kernel's fault can be to blame."""
    if seen.outcome == "ok" or seen.call in RUNTIME_CALLS:
        return False
    if any(frame.in_kernel for frame in seen.frames):
        return False
    if seen.call != LAUNCH:
        return True
    # Some drivers finish compiling at the launch. A kernel that has spoilt the heap makes the C
    # library crash, and a GPU's driver shows its own frames while it waits for a kernel.
    if not seen.frames:
        return False
    if seen.outcome == "crash":
        asserted = complaint(seen.messages, "assert|LLVM ERROR|unreachable")
        return bool(asserted) or not seen.frames[0].library.startswith(SYSTEM_LIBRARIES)
    return on_cpu


def _unsafe_value(run: Run) -> str:
    """A kernel that crashes or hangs may have used an unspecified value as an index or a bound."""
    seen = run.observe()
    # No division may raise a signal, whatever the kernel then does with its value.
    is_fatal = seen.outcome in ("crash", "hang") and seen.signal != "SIGFPE"
    if not is_fatal or is_compilers(seen, run.runners.on_cpu) or not run.simulate().clean:
        return ""
    seconds = run.limits.instrumented
    return unsafe_value(run.runners.oclgrind, run.reference_case(), seconds, run.cancel)


def contradiction(run: Run) -> str | None:
    """The user's right values are there to confirm the reference."""
    has_values = run.case.expectations or run.case.expected_text is not None
    reference = run.run_reference() if has_values and run.observation else None
    missed = unmet(run.case, reference) if reference else ()
    return f"the reference contradicts the expected values: {missed[0]}" if missed else None


def doubts_about(run: Run, allow_undefined: bool, asked: Iterable[Witness]) -> tuple[Doubt, ...]:
    """What stands between a forbidden difference and a driver's bug. Witnesses are asked lazily."""
    doubts = (
        [] if takes_definedness_on_trust(run, allow_undefined) else [*_unchecked(run.examine())]
    )
    if doubt := run.assess_differences().doubt:
        remedy = "Check by hand that the specification fixes these values"
        doubts.append(Doubt(f"The difference may be allowed: {doubt}", remedy))
    unverified = unverified_in(run)
    if unverified and all(witness.objection for witness in asked):
        what = f"Only Oclgrind gives the expected values, and it is untested on {_some(unverified)}"
        doubts.append(Doubt(what, "Give the right values with --expect, or install another driver"))
    return tuple(doubts)


def takes_definedness_on_trust(run: Run, allow_undefined: bool) -> bool:
    return allow_undefined or run.runners.oclgrind.context is None


def unverified_in(run: Run) -> tuple[str, ...]:
    """The operations for which the expected values rest on Oclgrind's word."""
    is_oclgrinds = run.runners.reference is None and not run.is_own_reference()
    return unverified_operations(run.reference_case()) if is_oclgrinds else ()


def _unchecked(examination: Simulation) -> Iterator[Doubt]:
    if examination.unchecked:
        yield Doubt(f"Undefined behaviour was not checked: {examination.unchecked}", _TAKE_ON)
    elif not examination.ended:
        what = "Undefined behaviour was not checked, as Oclgrind did not finish"
        yield Doubt(what, "Raise --timeout, or give a smaller launch")
    for fault in examination.faults[:1]:
        yield Doubt(f"The kernel has undefined behaviour ({fault.kind})", "Fix that first")
    yield from (Doubt(f"Not checked: {gap}", _TAKE_ON) for gap in examination.gaps)


def _some(phrases: Sequence[str]) -> str:
    return ", ".join(phrases[:4]) + (" and more" if phrases[4:] else "")


def policy_for(examination: Simulation | None) -> tuple[Policy, tuple[str, ...] | None]:
    """The standard that this case meets, and what may go unchecked under it."""
    if examination is None or not examination.ended:
        return "any", None
    if examination.faults:
        return "ends", None
    gaps = tuple(gap.what for gap in examination.gaps) if examination.clean else None
    return "clean" if examination.clean_in_full else "clean where checked", gaps


def objection_to(run: Run, criteria: Criteria, with_guards: bool) -> str | None:
    """The verdict on a candidate that could itself be to blame, where the input could not."""
    if not run.case.launches or criteria.policy == "any":
        return None
    may_be_undefined = criteria.policy == "ends"
    found = run.examine(origins=False) if with_guards and not may_be_undefined else run.simulate()
    if not found.ended:
        return ENDLESS
    is_undefined = found.faults or _checks_less(found, criteria)
    return UNDEFINED if is_undefined and not may_be_undefined else None


def objection_to_failure(
    run: Run, predicates: Sequence[Predicate], criteria: Criteria
) -> str | None:
    """The same for a candidate that has shown the failure."""
    if run.observation is None or all(predicate.runs_user_code for predicate in predicates):
        return None
    if not criteria.has_other_cause and other_cause(run):
        return OTHER_CAUSE
    if not criteria.allow_undefined and _unsafe_value(run):
        return UNDEFINED
    compares = any(predicate.compares_values for predicate in predicates)
    adds_doubt = compares and not criteria.is_in_doubt and run.assess_differences().doubt
    return UNCONFIRMED if adds_doubt else None


def _checks_less(found: Simulation, criteria: Criteria) -> bool:
    """An edit that switches a check off could bring in the very fault that it is for."""
    allowed = () if criteria.policy == "clean" else criteria.gaps
    if allowed is None:
        return False
    return bool(found.unchecked) or any(gap.what not in allowed for gap in found.gaps)
