"""What we and a worker say to each other.

We send pickles: `Settings` once, then a `Request` after each `ready`, or None to end a forked
copy. The worker answers in
short JSON lines, each written at once, so that its death cannot leave half of one:

    ["ready"]                     idle; a forked copy says so itself
    ["warming"]                   the context exists, and the warm-up begins
    ["started", PID]              the process that runs the case
    ["call", NAME, STEP, TIME]    about to be made
    ["reading"]                   the steps are over, and the outputs are fetched
    ["answers", SIZES, LIMIT]     what the driver said of sub-groups and work-groups
    ["done", ERROR, TIME]
    ["ended", RETURNCODE]         the forked process is gone
    ["failed", TEXT]              our own code could not go on

Whatever may be long goes through files in the worker's scratch folder, and so does a crash's stack.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clreduce.case.model import Case

Event = list[Any]


@dataclass(frozen=True)
class ExecutionMode:
    """How cases are run. The default is safe on every driver."""

    warm: bool = True
    """The worker builds a program before its first case."""
    reuse: bool = True
    """It takes another case, which then meets what this one has left behind."""
    fork: bool = False
    """Each case runs in a copy of the worker, so that a crash costs only the copy."""
    cases_per_fork: int = 1
    """A copy goes on, with a new context for each case, while the driver has no complaint."""
    launch: bool = False
    """It also launches that program, so that copies inherit what a first launch sets up."""
    short_prelude: bool = False
    """PoCL parses only the built-ins that the case names."""
    zeroed_heap: bool = False
    """In a run whose outputs are read, `malloc` gives zeros."""
    environment: tuple[tuple[str, str], ...] = ()
    name: str = field(default="warm workers", compare=False)


@dataclass(frozen=True)
class Settings:
    platform: str
    version: str
    library: str
    devices: tuple[int, ...]
    mode: ExecutionMode
    scratch: Path


@dataclass(frozen=True)
class Request:
    case: Case
    outputs: bool
    repeat: int = 0
    """Each number gives the run another heap, as copies of one process would all have the same.

    All but 0 get a copy that has run nothing yet.
    """
    rebuild: bool = True
    """If not, the worker may use the program that it has built for an earlier such request."""
