"""`hang`, `memory` and `slow`: a call takes too much."""

from dataclasses import dataclass
from typing import Literal

from clreduce.errors import InputError
from clreduce.oracle.failure import Signature
from clreduce.oracle.lab import Trial
from clreduce.oracle.predicates.predicate import Predicate
from clreduce.oracle.signatures import IN_KERNEL, LAUNCH, driver_frames

LEAST_SLOW_SECONDS = 0.25
"""Below this, the noise of a busy machine can make any step many times slower."""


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
        """The seconds that the last step may take."""
        if trial.reference is None or not trial.reference.step_seconds:
            return None
        return max(self.factor * trial.reference.step_seconds[-1], LEAST_SLOW_SECONDS)

    def look(self, trial: Trial) -> Signature | None:
        allowance = self.allowance(trial)
        if allowance is None or trial.observation.outcome != "ok":
            return None
        is_slow = trial.observation.step_seconds[-1] > allowance
        launches = bool(trial.case.launches)
        return Signature("slow", LAUNCH if launches else "clBuildProgram") if is_slow else None

    def prove(self, trial: Trial) -> bool:
        """One slow run can be the machine's doing."""
        return self.look(trial.again()) is not None
