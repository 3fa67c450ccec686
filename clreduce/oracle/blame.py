"""Whether a failure is the driver's fault. No other module decides that."""

from collections.abc import Sequence

from clreduce.driver.codes import is_build_failure
from clreduce.driver.observation import Observation
from clreduce.oracle.checkers.oclgrind.runner import Simulation
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from clreduce.oracle.compare.comparison import unmet
from clreduce.oracle.criteria import Criteria, Policy
from clreduce.oracle.predicates import Predicate
from clreduce.oracle.run import Run
from clreduce.oracle.signature import LAUNCH, SYSTEM_LIBRARIES, complaint

UNDEFINED, ENDLESS = "undefined", "endless"


def is_compilers(seen: Observation, on_cpu: bool) -> bool:
    """Whether the failure came before any kernel ran, so that no kernel's fault can be to blame."""
    if seen.outcome == "ok" or seen.call.startswith("clEnqueueRead"):
        return False
    if seen.call != LAUNCH:
        return True
    # Some drivers finish compiling at the launch. A kernel that has spoilt the heap makes the C
    # library crash, and a GPU's driver shows its own frames while it waits for a kernel.
    if not seen.frames or any(frame.in_kernel for frame in seen.frames):
        return False
    if seen.outcome == "crash":
        asserted = complaint(seen.messages, "assert|LLVM ERROR|unreachable")
        return bool(asserted) or not seen.frames[0].library.startswith(SYSTEM_LIBRARIES)
    return on_cpu


def excuse_for(
    run: Run,
    predicates: Sequence[Predicate],
    examination: Simulation | None,
    *,
    asked_for: bool,
    guessed: bool,
    allow_undefined: bool,
) -> str | None:
    """Why the failure that an input's run shows is not the driver's fault, as a clause."""
    seen = run.observation
    if seen is None or all(predicate.runs_user_code for predicate in predicates):
        return None
    if not asked_for and seen.outcome == "error" and _is_refused_by_reference_too(run):
        return "Oclgrind refuses it too, so the input seems to be at fault"
    is_early = is_compilers(seen, run.runners.on_cpu) or any(p.precedes_launch for p in predicates)
    if examination and not examination.clean and not is_early:
        if guessed:
            return "under a launch that we guessed and Oclgrind does not clear"
        if examination.faults and not allow_undefined:
            return "the kernel has undefined behaviour"
        if not examination.ended and seen.outcome == "hang" and not allow_undefined:
            return "the kernel never ends on Oclgrind either"
    if any(predicate.uses_reference for predicate in predicates):
        return contradiction(run) or next(filter(None, (p.excuse(run) for p in predicates)), None)
    return None


def contradiction(run: Run) -> str | None:
    """The user's right values are there to confirm the reference."""
    has_values = run.case.expectations or run.case.expected_text is not None
    reference = run.run_reference() if has_values and run.observation else None
    missed = unmet(run.case, reference) if reference else ()
    return f"the reference contradicts the expected values: {missed[0]}" if missed else None


def _is_refused_by_reference_too(run: Run) -> bool:
    if compile_on_oclgrind(run.runners.oclgrind, run.case).errors:
        return is_build_failure(run.observe().error)
    refusal = run.simulate().observation
    return refusal.outcome == "error" and refusal.call == run.observe().call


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
    found = run.examine() if with_guards and not may_be_undefined else run.simulate()
    if not found.ended:
        return ENDLESS
    is_undefined = found.faults or _checks_less(found, criteria)
    return UNDEFINED if is_undefined and not may_be_undefined else None


def _checks_less(found: Simulation, criteria: Criteria) -> bool:
    """An edit that switches a check off could bring in the very fault that it is for."""
    allowed = () if criteria.policy == "clean" else criteria.gaps
    if allowed is None:
        return False
    return bool(found.unchecked) or any(gap.what not in allowed for gap in found.gaps)
