"""`wrong-output`: buffers, images or printed text differ from the reference's."""

from dataclasses import replace

from clreduce.case.memory import SubBuffer
from clreduce.case.model import Case
from clreduce.case.sequence.accesses import has_outputs
from clreduce.driver.opencl.calls import last_command
from clreduce.oracle.compare.comparison import differences, expecting, unmet
from clreduce.oracle.compare.tolerance import Difference
from clreduce.oracle.failure import Failure
from clreduce.oracle.predicates.predicate import Predicate
from clreduce.oracle.run import Run
from clreduce.oracle.signature import LAUNCH, Miscompile, Signature


def seen_differences(run: Run) -> tuple[Difference, ...]:
    reference = run.run_reference() if has_outputs(run.case) else None
    if reference is None or run.observe().outcome != "ok":
        return ()
    return differences(run.case, reference, run.observe(), run.runners.setup.tolerance)


def _wrong_outputs(run: Run) -> list[str | None]:
    return [difference.memory for difference in run.assess_differences().forbidden]


def _whole(case: Case, name: str | None) -> str | None:
    memory = name and case.memory_object(name)
    return memory.parent if isinstance(memory, SubBuffer) else name


def _needs_optimiser(run: Run, output: str | None) -> bool | None:
    if run.is_own_reference():
        return True
    plain = run.unoptimised()
    if plain.observe().outcome != "ok":
        return None
    return not seen_differences(plain) or output not in _wrong_outputs(plain)


class WrongOutput(Predicate):
    spec = kind = "wrong-output"
    targets = ("driver",)
    uses_outputs = uses_reference = compares_values = fits_piglit = True

    def match(self, run: Run) -> Signature | None:
        return Signature(self.kind, LAUNCH) if seen_differences(run) else None

    def match_elsewhere(self, run: Run, pinned: Signature) -> str | None:
        """A result holds its right values, and so needs no reference."""
        seen = run.observe()
        return next(map(str, unmet(run.case, seen)), None) if seen.outcome == "ok" else None

    def pin(self, run: Run, signature: Signature, is_flaky: bool) -> Signature:
        wrong = _wrong_outputs(run)
        # Of several wrong outputs, the user's right values say which one they care about.
        named = (_whole(run.case, missed.memory) for missed in unmet(run.case, run.observe()))
        output = next((name for name in named if name in wrong), wrong[0])
        needs_optimiser = None if is_flaky else _needs_optimiser(run, output)
        others = tuple(name for name in dict.fromkeys(wrong) if name != output)
        return replace(signature, miscompile=Miscompile(output, needs_optimiser, others))

    def may_be_pinned_bug(self, run: Run, pinned: Signature) -> bool:
        output = pinned.miscompile.output if pinned.miscompile else None
        is_there = any(memory.name == output for memory in run.case.memory)
        return not is_there or any(each.memory == output for each in seen_differences(run))

    def is_pinned_bug(self, run: Run, pinned: Signature) -> bool:
        if pinned.miscompile is None:
            return True
        output, needed = pinned.miscompile.output, pinned.miscompile.needs_optimiser
        wrong = _wrong_outputs(run)
        # Where the buffer was merged into one that had been right, the wrong values go there.
        if output and all(memory.name != output for memory in run.case.memory):
            output = next((n for n in wrong if n and n not in pinned.miscompile.others), output)
        if output not in wrong:
            return False
        return needed is None or _needs_optimiser(run, output) == needed

    def excuse(self, run: Run) -> str | None:
        assessment = run.assess_differences()
        if assessment.forbidden:
            return None
        return f"the spec allows that difference, which comes from {assessment.excuse}"

    def describe(self, run: Run) -> str | None:
        return next(map(str, seen_differences(run)), None)

    def for_hosts(self, run: Run, case: Case, failure: Failure) -> tuple[Case, Failure]:
        reference, wrong = run.run_reference(), run.assess_differences().forbidden
        assert reference
        if not case.launches:
            failure = replace(
                failure, signature=replace(failure.signature, call=last_command(case))
            )
        return expecting(case, reference, wrong, run.runners.setup.tolerance), failure

    @classmethod
    def symptom(cls, failure: Failure) -> str:
        call = failure.signature.call
        return "Wrong results" if call in ("", LAUNCH) else f"Wrong results from {call}"

    @classmethod
    def expectation(cls, failure: Failure) -> str:
        return "The kernel gives the results that OpenCL C defines."

    @classmethod
    def actual(cls, failure: Failure) -> str:
        return "The results differ from the expected ones"
