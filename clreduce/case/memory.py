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


@dataclass(frozen=True)
class Buffer:
    name: str
    type: str
    """An element: a scalar or vector type, or a struct's layout as in `{int,float4,char[3]}`."""
    count: int
    contents: Contents = "zeros"
    access: Literal["read_write", "read_only", "write_only"] = "read_write"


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
