"""`hang`, `memory` and `slow`: a call takes too much."""

from dataclasses import dataclass
from typing import Literal

from clreduce.case.steps import Build, Compile, Launch, Link
from clreduce.driver.frames import IN_KERNEL, driver_frames
from clreduce.errors import InputError
from clreduce.oracle.failure import Signature
from clreduce.oracle.lab import Trial
from clreduce.oracle.predicates.predicate import Predicate
from clreduce.oracle.signatures import LAUNCH

LEAST_SLOW_SECONDS = 0.25
"""Below this, the noise of a busy machine can make any step many times slower."""
_TIMED = {
    Launch: LAUNCH,
    Build: "clBuildProgram",
    Compile: "clCompileProgram",
    Link: "clLinkProgram",
}


@dataclass
class PassesLimit(Predicate):
    spec: Literal["hang", "memory"]

    def look(self, trial: Trial) -> Signature | None:
        seen = trial.observation
        if seen.outcome != self.spec:
            return None
        # The frames are those of a random moment, but tell the kernel from its compiler.
        where = IN_KERNEL if driver_frames(seen.frames) == (IN_KERNEL,) else ""
        return Signature(self.spec, seen.call, message=where and f"in {where}")


@dataclass
class Slow(Predicate):
    factor: float
    uses_reference = True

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

    def allowance(self, trial: Trial) -> float | None:
        """The seconds that the last step may take.

        A driver may compile at the launch, and takes its time over the least of kernels. Without
        room for that, each search would end on an empty kernel.
        """
        if trial.reference is None or not trial.reference.step_seconds:
            return None
        scaled = self.factor * trial.reference.step_seconds[-1]
        return max(scaled, LEAST_SLOW_SECONDS) + 2 * trial.lab.overhead

    def look(self, trial: Trial) -> Signature | None:
        call = _TIMED.get(type(trial.case.steps[-1]))
        allowance = self.allowance(trial) if call else None
        if call is None or allowance is None or trial.observation.outcome != "ok":
            return None
        return Signature("slow", call) if trial.observation.step_seconds[-1] > allowance else None

    def excuse(self, trial: Trial) -> str | None:
        """One slow run can be the machine's doing."""
        return None if self.look(trial.again()) else "a second run was not slow"

    def account(self, trial: Trial) -> str | None:
        allowance = self.allowance(trial)
        if allowance is None:
            return None
        taken = trial.observation.step_seconds[-1]
        return f"the last step took {taken:.2f} s, and is slow from {allowance:.2f} s"
