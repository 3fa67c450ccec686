"""What is known about a failure: all that the host programs and the report need to say."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "crash", "error", "hang", "memory", "log", "output", "wrong-output", "slow", "script"
]


@dataclass(frozen=True)
class Signature:
    """What makes two failures the same bug. It is fixed from the input and holds to the end."""

    kind: Kind
    call: str = ""
    detail: str = ""
    """The signal, the error code's name, or the pattern that the log or output matches."""
    frames: tuple[str, ...] = ()
    """The top driver frames, as `library+0xoffset`."""
    message: str = ""
    """The driver's complaint, with numbers and names masked."""

    def __str__(self) -> str:
        what = " ".join(filter(None, (self.kind, self.detail)))
        where = f" in {self.call}" if self.call else ""
        at = f" at {' < '.join(self.frames)}" if self.frames else ""
        return what + where + at + (f": {self.message}" if self.message else "")


@dataclass(frozen=True)
class Rate:
    failures: int
    runs: int

    def __str__(self) -> str:
        return f"{self.failures} of {self.runs} runs"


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
