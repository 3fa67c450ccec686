"""What the host programs and the report need to know about a failure."""

from dataclasses import dataclass

from clreduce.oracle.signature import Signature


@dataclass(frozen=True)
class Rate:
    failures: int
    runs: int

    def __str__(self) -> str:
        return f"{self.failures} of {self.runs} runs"

    @property
    def chance(self) -> float:
        """The run that found the failure counts too, if no other has shown it."""
        return max(self.failures, 1) / self.runs


@dataclass(frozen=True)
class Failure:
    """How to show a failure again. Right values are in the case's expectations."""

    signature: Signature
    repeats: int = 1
    """How many runs show it all but surely."""
    seconds: float | None = None
    """For `hang` the time that no call may take, and for `slow` the time that no launch may."""
    memory: int | None = None
    """For `memory`, the bytes that the process may not use."""
