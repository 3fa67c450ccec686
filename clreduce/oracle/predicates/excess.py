"""`hang`, `memory` and `slow`: a call takes too much."""

from dataclasses import dataclass, replace

from clreduce.case.model import Case
from clreduce.case.steps import Build, Compile, Launch, Link
from clreduce.errors import InputError
from clreduce.oracle.failure import Failure
from clreduce.oracle.predicates.predicate import Predicate, call_of
from clreduce.oracle.run import Limits, Run
from clreduce.oracle.signature import IN_KERNEL, LAUNCH, Signature, driver_frames

HANG_SECONDS = 10.0
HANG_FACTOR = 3
"""A hang counts when it lasts this many times the limit."""
LEAST_SLOW_SECONDS = 0.25
"""Below this, the noise of a busy machine can make any step many times slower."""
_TIMED = {
    Launch: LAUNCH,
    Build: "clBuildProgram",
    Compile: "clCompileProgram",
    Link: "clLinkProgram",
}


class _PassesLimit(Predicate):
    def match(self, run: Run) -> Signature | None:
        seen = run.observe()
        if seen.outcome != self.kind:
            return None
        # The frames are those of a random moment, but tell the kernel from its compiler.
        in_kernel = driver_frames(seen.frames) == (IN_KERNEL,)
        return Signature(self.kind, seen.call, message=f"in {IN_KERNEL}" if in_kernel else "")


class Hang(_PassesLimit):
    spec = kind = "hang"
    waits_for_time_limit = fits_piglit = True
    watchdog = "each call"

    @classmethod
    def failure(cls, signature: Signature, repeats: int, strict_limits: Limits) -> Failure:
        return Failure(signature, repeats, seconds=strict_limits.call / HANG_FACTOR)

    @classmethod
    def symptom(cls, failure: Failure) -> str:
        return f"{call_of(failure)} hangs"

    @classmethod
    def expectation(cls, failure: Failure) -> str:
        return f"{call_of(failure)} returns, with success or with an error code."

    @classmethod
    def actual(cls, failure: Failure) -> str:
        return f"{cls.symptom(failure)}: it has not returned after {failure.seconds or 0:.3g} s"


class Memory(_PassesLimit):
    spec = kind = watchdog = "memory"
    memory_limit = 2048

    @classmethod
    def failure(cls, signature: Signature, repeats: int, strict_limits: Limits) -> Failure:
        return Failure(signature, repeats, memory=strict_limits.memory)

    @classmethod
    def symptom(cls, failure: Failure) -> str:
        return f"{call_of(failure)} uses more than {(failure.memory or 0) >> 20} MiB"

    @classmethod
    def expectation(cls, failure: Failure) -> str:
        return f"{call_of(failure)} needs little memory for a case of this size."


@dataclass
class Slow(Predicate):
    factor: float
    kind = "slow"
    targets = ("driver",)
    uses_reference = measures_time = True
    watchdog = "the last step"

    def __post_init__(self) -> None:
        self.spec = f"slow:{self.factor:g}"

    @staticmethod
    def parse(text: str) -> "Slow":
        try:
            factor = float(text.lower().removesuffix("x") or 10)
        except ValueError:
            factor = 0
        if not 1 < factor < 1e9:
            raise InputError(f"'slow:{text}' needs a factor above 1, as in slow:10.")
        return Slow(factor)

    def _allowance(self, run: Run) -> float | None:
        """The seconds that the last step may take.

        A driver may compile at the launch, and takes its time over the least of kernels. Without
        allowing for that, each search would end on an empty kernel.
        """
        reference = run.run_reference()
        if reference is None or not reference.step_seconds:
            return None
        scaled = self.factor * reference.step_seconds[-1]
        return max(scaled, LEAST_SLOW_SECONDS) + 2 * run.runners.measure_overhead()

    def match(self, run: Run) -> Signature | None:
        call = _TIMED.get(type(run.case.steps[-1]))
        allowance = self._allowance(run) if call else None
        if call is None or allowance is None or run.observe().outcome != "ok":
            return None
        return Signature(self.kind, call) if run.observe().step_seconds[-1] > allowance else None

    def excuse(self, run: Run) -> str | None:
        """One slow run can be the machine's doing."""
        return None if self.match(run.again()) else "a second run was not slow"

    def describe(self, run: Run) -> str | None:
        allowance = self._allowance(run)
        if allowance is None:
            return None
        taken = run.observe().step_seconds[-1]
        return f"the last step took {taken:.2f} s, and is slow from {allowance:.2f} s"

    def for_hosts(self, run: Run, case: Case, failure: Failure) -> tuple[Case, Failure]:
        return case, replace(failure, seconds=self._allowance(run))

    @classmethod
    def symptom(cls, failure: Failure) -> str:
        return f"{call_of(failure)} takes more than {failure.seconds or 0:.3g} s"

    @classmethod
    def expectation(cls, failure: Failure) -> str:
        return f"{call_of(failure)} ends well within {failure.seconds or 0:.3g} s."
