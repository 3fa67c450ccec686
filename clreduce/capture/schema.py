"""What a recording's JSON files hold. Every version that was released must stay readable.

    format.json          Format. A recording without it is of version 1
    ending.json          Ending
    kept/journal         lines about programs and kernels
    kept/headers-N.json  Headers of the build whose id is N
    kept/file-*.json     File
    N/journal            lines about launches
    */DIGEST-SIZE        blobs: sources, buffers and images

Each call has a line before it is made and one when it returns. Merged by `id`, they are an Entry.
"""

from typing import Annotated

import msgspec
from msgspec import Meta

VERSION = 1
BUILD, COMPILE, LINK = "clBuildProgram", "clCompileProgram", "clLinkProgram"
FETCH, LOAD, LAUNCH = "clGetProgramInfo", "clCreateProgramWithBinary", "clEnqueueNDRangeKernel"
_CALLS = (BUILD, COMPILE, LINK, FETCH, LOAD, LAUNCH, "clCreateKernel", "clCreateKernelsInProgram")

_Count = Annotated[int, Meta(ge=0)]
_Code = Annotated[int, Meta(ge=-(1 << 31), lt=1 << 31)]
_Blob = Annotated[str, Meta(pattern=r"\A([0-9a-f]{64}-[0-9]{1,18})?\Z")]
"""The empty name stands for no blob."""
_Text = Annotated[str, Meta(pattern=r"\A[^\0\ud800-\udc7f\udd00-\udfff]*\Z")]
"""What can be a C string. Bytes that are not UTF-8 are kept by `surrogateescape`."""


def blob_size(name: str) -> int:
    return int(name.rpartition("-")[2] or 0)


class Format(msgspec.Struct, frozen=True):
    version: Annotated[int, Meta(ge=1)] = 1


class Ending(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    returncode: _Code | None = None
    stopped_by: _Text = ""


class Argument(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One of `bytes`, `size`, `sampler`, `shared` and `memory` is given, if it was set at all."""

    bytes: Annotated[str, Meta(pattern=r"\A([0-9a-f]{2})*\Z")] | None = None
    size: _Count | None = None
    """Of local memory, or of a null pointer."""
    sampler: tuple[int, int, int] | None = None
    shared: bool = False
    memory: _Count | None = None
    """The serial number of a buffer or image, which the remaining fields describe."""
    before: _Blob | None = None
    """None if the launch could not be waited for. Empty if the driver would not read it."""
    flags: _Count = 0
    parent: _Count | None = None
    offset: _Count = 0
    image: _Count | None = None
    order: _Count = 0
    channel: _Count = 0
    region: tuple[_Count, _Count, _Count] = (0, 0, 0)


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: _Count
    process: _Count
    call: str
    status: _Code | None = None
    """None if the call never returned."""
    program: str = ""
    """The program's address in that process."""
    kernel: _Text = ""
    devices: tuple[_Count, ...] = ()
    binary: _Blob = ""
    """Only a name: it tells which build made a binary that is loaded."""

    platform: _Text = ""
    version: _Text = ""
    context: tuple[_Count, ...] = ()
    options: _Text = ""
    source: _Blob = ""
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

    def __post_init__(self) -> None:
        if self.call not in _CALLS:
            raise ValueError(f"{self.call!a} is no call that is recorded")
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
