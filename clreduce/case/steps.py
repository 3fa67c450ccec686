"""What the host does, step by step, and the arguments that it passes."""

from dataclasses import dataclass, field
from typing import Literal

from clreduce.case.memory import Data


@dataclass(frozen=True)
class Value:
    """A scalar, vector or struct, passed by value."""

    type: str
    """Spelt like a buffer's element."""
    raw: bytes


@dataclass(frozen=True)
class MemoryArgument:
    name: str | None
    """None passes a null pointer."""


@dataclass(frozen=True)
class LocalMemory:
    size: int


@dataclass(frozen=True)
class Sampler:
    normalized: bool = False
    addressing: Literal["none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"] = "clamp"
    filter: Literal["nearest", "linear"] = "nearest"


Argument = Value | MemoryArgument | LocalMemory | Sampler


@dataclass(frozen=True)
class Build:
    program: str
    options: str = ""
    devices: tuple[int, ...] = ()
    """Positions in the context's list of devices. Empty means all."""


@dataclass(frozen=True)
class Compile:
    program: str
    options: str = ""
    devices: tuple[int, ...] = ()


@dataclass(frozen=True)
class Link:
    program: str
    """The name of the new program, which has no source of its own."""
    inputs: tuple[str, ...]
    options: str = ""
    devices: tuple[int, ...] = ()


@dataclass(frozen=True)
class FetchBinaries:
    program: str


@dataclass(frozen=True)
class ReloadBinaries:
    """Fetches the binaries, and builds from them the program that later steps use."""

    program: str


@dataclass(frozen=True)
class CreateKernel:
    program: str
    kernel: str


@dataclass(frozen=True)
class QueryKernel:
    """Creates the kernel, and asks `clGetKernelInfo` and `clGetKernelWorkGroupInfo` about it."""

    program: str
    kernel: str
    local_size: tuple[int, ...] = field(default=(), compare=False, repr=False)
    """Also asks how large the sub-groups of such a work-group are. It is not stored."""


KERNEL_QUERIES = ("FUNCTION_NAME", "NUM_ARGS")
GROUP_QUERIES = (
    "WORK_GROUP_SIZE",
    "COMPILE_WORK_GROUP_SIZE",
    "LOCAL_MEM_SIZE",
    "PREFERRED_WORK_GROUP_SIZE_MULTIPLE",
    "PRIVATE_MEM_SIZE",
)
"""What `QueryKernel` asks, by the API's names without `CL_KERNEL_`."""


@dataclass(frozen=True)
class Write:
    """Writes into a buffer, or over a whole image."""

    memory: str
    data: Data
    offset: int = 0


@dataclass(frozen=True)
class Copy:
    source: str
    target: str
    size: int
    source_offset: int = 0
    target_offset: int = 0


@dataclass(frozen=True)
class Launch:
    """Creates the kernel, sets its arguments, enqueues it and waits for it."""

    program: str
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] = ()
    """Empty leaves the choice to the driver."""
    arguments: tuple[Argument, ...] = ()
    offset: tuple[int, ...] = ()
    device: int = 0


Step = (
    Build
    | Compile
    | Link
    | FetchBinaries
    | ReloadBinaries
    | CreateKernel
    | QueryKernel
    | Write
    | Copy
    | Launch
)
