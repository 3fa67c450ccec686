"""What a recording's JSON files hold. Every version that was released must stay readable.

    format.json          Format. A recording without it is of version 1
    ending.json          Ending
    kept/journal         lines about programs, kernels, queues and calls that failed
    kept/headers-N.json  Headers of the build whose id is N
    kept/file-*.json     File
    N/journal            lines about launches and other commands
    */DIGEST-SIZE        blobs: sources, modules, logs, buffers, images and the host's bytes

Each call has a line before it is made and one when it returns. Merged by `id`, they are an Entry.
"""

from typing import Annotated

import msgspec
from msgspec import Meta

from clreduce.case.memory import Allocation

VERSION = 2
BUILD, COMPILE, LINK = "clBuildProgram", "clCompileProgram", "clLinkProgram"
FETCH, LOAD, LAUNCH = "clGetProgramInfo", "clCreateProgramWithBinary", "clEnqueueNDRangeKernel"
CREATE_KERNEL = ("clCreateKernel", "clCreateKernelsInProgram")
QUEUE = "clCreateCommandQueue"
"""Where it succeeded, this describes a queue that a later line names, however that was made."""

_Count = Annotated[int, Meta(ge=0)]
_Code = Annotated[int, Meta(ge=-(1 << 31), lt=1 << 31)]
_Blob = Annotated[str, Meta(pattern=r"\A([0-9a-f]{64}-[0-9]{1,18})?\Z")]
"""The empty name stands for no blob."""
_Hex = Annotated[str, Meta(pattern=r"\A([0-9a-f]{2})*\Z")]
_Text = Annotated[str, Meta(pattern=r"\A[^\0\ud800-\udc7f\udd00-\udfff]*\Z")]
"""What can be a C string. Bytes that are not UTF-8 are kept by `surrogateescape`."""


def blob_size(name: str) -> int:
    return int(name.rpartition("-")[2] or 0)


class Format(msgspec.Struct, frozen=True):
    version: Annotated[int, Meta(ge=1)] = 1


class Ending(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    returncode: _Code | None = None
    stopped_by: _Text = ""
    application: _Text = ""
    """The name of the program that loaded the driver, and its version if that is known."""


class Argument(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A kernel's argument, or an operand of a call. With no field set, it is unset or unknown."""

    bytes: _Hex | None = None
    size: _Count | None = None
    """Of local memory, or of a null pointer."""
    sampler: tuple[int, int, int] | None = None
    shared: bool = False
    """Version 1 says no more of a pointer."""
    number: _Count | None = None
    numbers: tuple[_Count, ...] = ()
    address: _Count | None = None
    """Of a pointer. It is the host's own, unless `memory` is given."""
    memory: _Count | None = None
    """The serial number of a buffer, image or allocation, which the remaining fields describe."""
    before: _Blob | None = None
    """None if the launch could not be waited for. Empty if the driver would not read it."""
    flags: _Count = 0
    allocation: Allocation = "buffer"
    length: _Count = 0
    parent: _Count | None = None
    parent_length: _Count = 0
    offset: _Count = 0
    image: _Count | None = None
    order: _Count = 0
    channel: _Count = 0
    region: tuple[_Count, _Count, _Count] = (0, 0, 0)


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: _Count
    process: _Count
    call: Annotated[str, Meta(pattern=r"\Acl[A-Za-z0-9]{1,60}\Z")]
    status: _Code | None = None
    """None if the call never returned."""
    program: str = ""
    """The program's address in that process."""
    kernel: _Text = ""
    parameters: _Count = 0
    devices: tuple[_Count, ...] = ()
    binary: _Blob = ""
    """Only a name: it tells which build made a binary that is loaded."""

    platform: _Text = ""
    version: _Text = ""
    context: tuple[_Count, ...] = ()
    options: _Text = ""
    source: _Blob = ""
    module: _Blob = ""
    constants: tuple[tuple[_Count, _Hex], ...] = ()
    log: _Blob = ""
    folder: _Text = ""
    """The application's working folder."""
    headers: tuple[tuple[_Text, _Blob], ...] = ()
    inputs: tuple[str, ...] = ()

    number: _Count = 0
    global_size: tuple[_Count, ...] = msgspec.field(name="global", default=())
    local_size: tuple[_Count, ...] = msgspec.field(name="local", default=())
    offset: tuple[_Count, ...] = ()
    arguments: tuple[Argument, ...] = ()
    after: tuple[_Blob, ...] = ()
    """For each argument, if the launch ended well."""
    waited: bool = True
    """Whether its arguments were read back before it."""
    pending: bool = False
    """Whether it was left to run. `ended` then gives its status, if it did end."""
    ended: _Code | None = None

    queue: str = ""
    properties: _Count = 0
    wait: tuple[str, ...] = ()
    bad_wait: bool = False
    """Its wait list had a length but no address, or the reverse."""
    event: str = ""
    operands: tuple[Argument, ...] = ()
    """Those that shim/functions.h has a letter for, but for queues, events and contexts."""
    data: _Blob = ""
    """The host's bytes that it took or gave, without gaps between rows."""
    made: Argument | None = None
    address: _Count = 0
    """Where it mapped memory."""

    def __post_init__(self) -> None:
        if self.call == LAUNCH and len(self.devices) != 1:
            raise ValueError("A launch needs one device")
        for argument, after in zip(self.arguments, self.after, strict=bool(self.after)):
            if after and argument.before and blob_size(after) != blob_size(argument.before):
                raise ValueError("A launch changes the size of a buffer")


class Headers(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A build's source and headers, and its options without `-I`. Or else why they are missing."""

    files: tuple[Annotated[str, Meta(pattern=r"\Afile-[0-9a-f]{64}\.json\Z")], ...] = ()
    options: _Text = ""
    problem: _Text = ""


class File(msgspec.Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(pattern=r"\A(?!\.\.?\Z)[A-Za-z0-9_.+-]{1,255}\Z")]
    text: _Text
    marks: tuple[tuple[_Count, _Text, _Count], ...]
    """An offset in the text, and the file and line of the user's that it stems from."""
