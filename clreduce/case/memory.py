"""Memory objects and their contents."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal


@dataclass(frozen=True, repr=False)
class Data:
    """Bytes that may be many, so that they are hashed once and never printed."""

    raw: bytes = field(repr=False)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.raw).hexdigest()

    def __repr__(self) -> str:
        return f"Data({self.digest})"


Pattern = Literal["zeros", "ones", "range", "random"]
Contents = Pattern | Data

SINCE_2 = {"version": 2}
"""The metadata of a field that version 1 of the case format lacks."""

Allocation = Literal[
    "buffer",
    "alloc_host_ptr",
    "use_host_ptr",
    "host",
    "svm",
    "svm_fine",
    "svm_atomics",
    "usm_host",
    "usm_device",
    "usm_shared",
]
"""The first three are a `cl_mem`. `host` is the host's own array, which no kernel can be given."""


@dataclass(frozen=True)
class Buffer:
    name: str
    type: str
    """An element: a scalar or vector type, or a struct's layout as in `{int,float4,char[3]}`."""
    count: int
    contents: Contents = "zeros"
    access: Literal["read_write", "read_only", "write_only"] = "read_write"
    allocation: Allocation = field(default="buffer", metadata=SINCE_2)


@dataclass(frozen=True)
class SubBuffer:
    name: str
    parent: str
    offset: int
    size: int
    """In bytes, like `offset`."""


@dataclass(frozen=True)
class Image:
    name: str
    kind: str
    """The parameter's type: `image2d_t`, `image1d_array_t` and so on."""
    shape: tuple[int, ...]
    """Width, then height, depth or the array's size, as far as the kind has them."""
    order: str = "RGBA"
    channel: str = "FLOAT"
    """The channel's data type. Like `order`, it is the API's name without `CL_`."""
    contents: Contents = "zeros"
    access: Literal["read_write", "read_only", "write_only"] = "read_write"


Memory = Buffer | SubBuffer | Image


def allocation_of(memory: Memory) -> Allocation:
    return memory.allocation if isinstance(memory, Buffer) else "buffer"


def is_shared(memory: Memory) -> bool:
    """Whether it is shared virtual memory, or Intel's unified shared memory."""
    return allocation_of(memory).startswith(("svm", "usm"))


def is_pointer(memory: Memory) -> bool:
    """Whether the host knows it by its address, and not by a `cl_mem`."""
    return is_shared(memory) or allocation_of(memory) == "host"


def is_open_to_host(memory: Memory) -> bool:
    """Whether the host may read and write it without mapping it."""
    return is_pointer(memory) and allocation_of(memory) not in ("svm", "usm_device")
