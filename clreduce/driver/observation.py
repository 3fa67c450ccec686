"""What one run of a case did."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from clreduce.system.frame import Frame


@dataclass(frozen=True)
class Observation:
    outcome: Literal["ok", "error", "crash", "hang", "memory"]
    """`error`: a call returned an error code. `hang`, `memory`: a call passed that limit."""
    call: str = ""
    """The last call reached. Waiting for a launch counts as `clEnqueueNDRangeKernel`."""
    step: int = 0
    """The position of that call's step in the case."""
    error: int = 0
    signal: str = ""
    """What ended the process: `SIGSEGV`, `SIGABRT`, or `exit 1` if the driver called exit."""
    frames: tuple[Frame, ...] = ()
    """The native stack at the crash, innermost first, without our own frames."""
    log: str = ""
    """The build logs."""
    printed: str = ""
    """Standard output, where kernels print."""
    messages: str = ""
    """Standard error, where drivers complain."""
    outputs: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """Each buffer and image after the last step, by name, if they were asked for."""
    seconds: float = 0.0
    step_seconds: tuple[float, ...] = ()
    peak_memory: int = 0
    """In bytes."""
    sub_group_sizes: tuple[int, ...] = ()
    """One for each `QueryKernel` step that has a local size."""
    kernel_group_limit: int = 0
    """The kernel's largest work-group, if its launch was refused with -54 or -5."""
