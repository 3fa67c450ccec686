"""How a host program comes by each array of bytes: a loop, a literal or a file."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from clreduce.case.arguments.datafiles import data_path
from clreduce.case.arguments.values import numbers_in, spell_values
from clreduce.case.contents import initial_bytes, size_of, storage_type
from clreduce.case.layout import SCALARS, dtype_of
from clreduce.case.memory import Buffer, Data, Image

_LITERAL_BYTES = 512
_BITS = {"half": "ushort", "float": "uint", "double": "ulong"}


@dataclass(frozen=True)
class Array:
    name: str
    type: str
    """A scalar type that C has too, so never `half`."""
    count: int
    source: Literal["zeros", "range", "random", "repeat", "list", "file"]
    numbers: tuple[Any, ...] = ()
    """The values of a `list`, or the one to `repeat`."""
    data: Data | None = None
    """The bytes of a `file`."""
    bits_of: str = ""
    """The real type, where the numbers are only its bits."""

    @property
    def size(self) -> int:
        return self.count * dtype_of(self.type).itemsize

    @property
    def path(self) -> str:
        assert self.data
        return data_path(self.data)


def initial_array(name: str, memory: Buffer | Image) -> Array:
    type, filling = storage_type(memory), memory.contents
    if isinstance(filling, Data):
        return array_of(name, filling, type)
    plain = _plain(type)
    zeros = Array(name, plain, size_of(memory) // dtype_of(plain).itemsize, "zeros")
    if filling == "zeros":
        return zeros
    if plain != type:
        return array_of(name, Data(initial_bytes(memory)), type)
    if filling == "ones":
        return replace(zeros, source="repeat", numbers=(dtype_of(type).type(1),))
    return replace(zeros, source=filling)


def array_of(name: str, data: Data, type: str, *, may_repeat: bool = True) -> Array:
    """`type` is a scalar type or a struct's layout."""
    raw, plain = data.raw, _plain(type)
    if len(raw) % dtype_of(plain).itemsize:
        type = plain = "uchar"
    width = dtype_of(plain).itemsize
    count = len(raw) // width
    repeats = may_repeat and count > 4 and raw.count(raw[:width]) == count
    if len(raw) > _LITERAL_BYTES and not repeats:
        return Array(name, plain, count, "file", data=data)
    listed = raw[:width] if repeats else raw
    if spell_values(listed, plain) is None:
        plain = _BITS[plain]
    numbers = tuple(numbers_in(listed, plain))
    source: Literal["repeat", "list"] = "repeat" if repeats else "list"
    return Array(name, plain, count, source, numbers, bits_of="" if plain == type else type)


def _plain(type: str) -> str:
    return "ushort" if type == "half" else type if type in SCALARS else "uchar"
