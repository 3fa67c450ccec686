"""What the host does, step by step, and the arguments that it passes."""

from dataclasses import dataclass, field
from typing import Literal

from clreduce.case.memory import SINCE_2, Data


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
    offset: int = field(default=0, metadata=SINCE_2)
    """In bytes. Only a pointer into shared memory can have one."""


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
    headers_in: str = field(default="", metadata=SINCE_2)
    """The folder that its headers lie in, which the options name. Else they are found by `-I .`"""


@dataclass(frozen=True)
class Compile:
    program: str
    options: str = ""
    devices: tuple[int, ...] = ()
    headers_in: str = field(default="", metadata=SINCE_2)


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
class Queue:
    """It is made when a step first names it. Each device has a plain one, which has no name."""

    name: str = ""
    out_of_order: bool = False
    profiling: bool = False


MODEL = Queue("the model")
"""A transfer on this queue is not the driver's work, but that of our model of memory."""


@dataclass(frozen=True, kw_only=True)
class _Enqueued:
    queue: Queue = field(default=Queue(), metadata=SINCE_2)
    wait: tuple[str, ...] = field(default=(), metadata=SINCE_2)
    """The events of its wait list."""
    event: str = field(default="", metadata=SINCE_2)
    """The name of its own event, if the host asks for one."""
    blocking: bool = field(default=True, metadata=SINCE_2)
    """Whether the host waits for it."""


@dataclass(frozen=True, kw_only=True)
class _OnDevice(_Enqueued):
    device: int = field(default=0, metadata=SINCE_2)


@dataclass(frozen=True)
class Launch(_Enqueued):
    """Creates the kernel, sets its arguments and enqueues it."""

    program: str
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] = ()
    """Empty leaves the choice to the driver."""
    arguments: tuple[Argument, ...] = ()
    offset: tuple[int, ...] = ()
    device: int = 0


@dataclass(frozen=True)
class Write(_OnDevice):
    """Writes into a buffer, or over a whole image."""

    memory: str
    data: Data
    offset: int = 0


@dataclass(frozen=True)
class Copy(_OnDevice):
    """The kinds of memory decide the call: a copy from a buffer to a host array is a read."""

    source: str
    target: str
    size: int
    source_offset: int = 0
    target_offset: int = 0


@dataclass(frozen=True)
class CopyRect(_OnDevice):
    """Copies, reads or writes rows and slices.

    With an image on either side, the region's width is in pixels, and so is that image's origin.
    """

    source: str
    target: str
    region: tuple[int, ...]
    source_origin: tuple[int, ...] = (0, 0, 0)
    target_origin: tuple[int, ...] = (0, 0, 0)
    source_pitches: tuple[int, ...] = (0, 0)
    """Of a row and of a slice, in bytes. 0 leaves no gap."""
    target_pitches: tuple[int, ...] = (0, 0)


@dataclass(frozen=True)
class Fill(_OnDevice):
    memory: str
    pattern: Data
    size: int
    offset: int = 0


@dataclass(frozen=True)
class FillImage(_OnDevice):
    memory: str
    color: Data
    """Four floats, ints or uints, as the image's format asks."""
    region: tuple[int, ...]
    origin: tuple[int, ...] = (0, 0, 0)


MapAccess = Literal["read", "write", "read_write", "write_invalidate"]


@dataclass(frozen=True)
class Map(_OnDevice):
    memory: str
    size: int
    offset: int = 0
    access: MapAccess = "read_write"


@dataclass(frozen=True)
class Unmap(_OnDevice):
    """Ends the latest map of this memory that starts at this offset."""

    memory: str
    offset: int = 0


@dataclass(frozen=True)
class Marker(_OnDevice):
    """Ends after its wait list. With none, it ends after all that is in its queue."""


@dataclass(frozen=True)
class Barrier(_OnDevice):
    """A marker that the later commands of its queue wait for."""


@dataclass(frozen=True)
class Store:
    """The host itself writes to memory that is mapped, or needs no map."""

    memory: str
    data: Data
    offset: int = 0


@dataclass(frozen=True)
class Load:
    """The host itself reads such memory, into the start of an array of its own."""

    memory: str
    target: str
    size: int
    offset: int = 0


@dataclass(frozen=True)
class Flush:
    queue: Queue = Queue()
    device: int = 0


@dataclass(frozen=True)
class Finish:
    queue: Queue = Queue()
    device: int = 0


@dataclass(frozen=True)
class Wait:
    wait: tuple[str, ...]


@dataclass(frozen=True)
class SetEvent:
    """Completes a user event, which earlier commands may have in their wait lists."""

    event: str


@dataclass(frozen=True)
class Retain:
    memory: str


@dataclass(frozen=True)
class Release:
    """Releases a buffer or image, or frees shared memory. What is gone is no output."""

    memory: str


@dataclass(frozen=True)
class ReleaseEvent:
    event: str


@dataclass(frozen=True)
class ReleaseQueue:
    queue: Queue
    device: int = 0


ProgramStep = Build | Compile | Link | FetchBinaries | ReloadBinaries | CreateKernel | QueryKernel
"""These use no memory and no queue."""
Transfer = Write | Copy | CopyRect | Fill | FillImage | Store | Load
"""These move bytes, and the model of memory knows their results."""
Command = Launch | Write | Copy | CopyRect | Fill | FillImage | Map | Unmap | Marker | Barrier
OnQueue = Command | Flush | Finish | ReleaseQueue
HostStep = Transfer | OnQueue | Wait | SetEvent | Retain | Release | ReleaseEvent
Step = ProgramStep | HostStep
