"""How a job ended. `result.json` holds the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Status = Literal["reduced", "unconfirmed", "not-reproduced", "undefined-behaviour", "interrupted"]
Cause = Literal["signal", "max-time", "device", "disk"]
_EXIT_CODES = {
    "reduced": 0,
    "unconfirmed": 3,
    "not-reproduced": 1,
    "undefined-behaviour": 1,
    "interrupted": 130,
}


@dataclass(frozen=True)
class Stop:
    """Why the search cannot go on. The best case so far stands."""

    cause: Cause
    message: str


@dataclass(frozen=True, kw_only=True)
class Result:
    status: Status
    predicate: str
    """The one that held, where `auto` chose. Several are joined by ` and `."""
    signature: str | None
    tokens_before: int
    tokens_after: int
    bytes_before: int | None = None
    bytes_after: int | None = None
    """For SPIR-V, whose tokens are its words."""
    candidates: int = 0
    driver_runs: int
    seconds: float
    message: str = ""
    """What the user should know. Unless the input was reduced, the reason."""
    stopped_by: Cause | None = None
    """For `interrupted`. None if the job is still running, or was killed."""
    device: str | None = None
    passes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """For each pass, how many of its candidates got each verdict."""
    evidence: tuple[str, ...] = ()
    """The checks and witnesses that back the verdict, and what was not checked."""
    time: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """The `wall` and `cpu` seconds of each stage of the last command, and of each kind of run."""
    busy: float = 0.0
    """The share of the search in which a job had a run going."""
    out: Path
    kernel: str = field(default="", repr=False)
    """The text of `kernel.cl` or `kernel.spvasm`."""

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.status]
