"""The sizes of memory objects, and the bytes that they start with."""

from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clreduce.case.layout import built_in, scalar_views
from clreduce.case.layout import dtype_of as dtype_of
from clreduce.case.memory import Buffer, Data, Image, Memory, Pattern, SubBuffer
from clreduce.errors import InputError

MAX_BUFFER_SIZE = 2 << 30
"""In bytes, for each buffer or image."""
MAX_TOTAL_SIZE = 8 << 30
MAX_SPELT_OUT = 512 << 20

IMAGE_DIMENSIONS = {
    "image1d_t": 1,
    "image1d_buffer_t": 1,
    "image1d_array_t": 2,
    "image2d_t": 2,
    "image2d_depth_t": 2,
    "image2d_array_t": 3,
    "image2d_array_depth_t": 3,
    "image3d_t": 3,
}

CHANNEL_COUNTS = {
    **dict.fromkeys(["R", "A", "INTENSITY", "LUMINANCE", "DEPTH"], 1),
    **dict.fromkeys(["RG", "RA", "Rx"], 2),
    **dict.fromkeys(["RGB", "RGx", "sRGB"], 3),
    **dict.fromkeys(["RGBA", "BGRA", "ARGB", "ABGR", "RGBx", "sRGBA", "sBGRA", "sRGBx"], 4),
}

_PACKED_CHANNELS = {
    "UNORM_SHORT_565": "ushort",
    "UNORM_SHORT_555": "ushort",
    "UNORM_INT_101010": "uint",
    "UNORM_INT_101010_2": "uint",
}
CHANNEL_SCALARS = {
    "SNORM_INT8": "char",
    "SNORM_INT16": "short",
    "UNORM_INT8": "uchar",
    "UNORM_INT16": "ushort",
    "SIGNED_INT8": "char",
    "SIGNED_INT16": "short",
    "SIGNED_INT32": "int",
    "UNSIGNED_INT8": "uchar",
    "UNSIGNED_INT16": "ushort",
    "UNSIGNED_INT32": "uint",
    "HALF_FLOAT": "half",
    "FLOAT": "float",
    **_PACKED_CHANNELS,
}

_SCALARS_AT_ONCE = 1 << 20


def scalar_type(image: Image) -> str:
    """The type that holds one channel, or a whole pixel where the format packs its channels."""
    return CHANNEL_SCALARS[image.channel]


def storage_type(memory: Buffer | Image) -> str:
    """The scalar type that the whole object is an array of, or else its struct's layout."""
    return scalar_type(memory) if isinstance(memory, Image) else flat_type(memory.type)


def flat_type(type: str) -> str:
    """A vector's scalar type. Any other type stays as it is."""
    known = built_in(type)
    return known[0] if known else type


def size_of(memory: Memory) -> int:
    """In bytes. Images have no padding between rows or slices."""
    if isinstance(memory, SubBuffer):
        return memory.size
    if isinstance(memory, Buffer):
        return memory.count * dtype_of(memory.type).itemsize
    channels = 1 if memory.channel in _PACKED_CHANNELS else CHANNEL_COUNTS[memory.order]
    return prod(memory.shape) * channels * dtype_of(scalar_type(memory)).itemsize


def total_size(memory: Iterable[Memory]) -> int:
    """In bytes. A sub-buffer takes no memory of its own."""
    return sum(size_of(each) for each in memory if not isinstance(each, SubBuffer))


class Budget:
    """Counts bytes that are made from text, so that a few lines cannot fill the memory."""

    def __init__(self) -> None:
        self._left = MAX_SPELT_OUT

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise InputError(
                f"repeated values may fill {MAX_SPELT_OUT >> 20} MiB in all. For more, give --arg "
                "a file, or one of zeros, ones, range and random."
            )


def check_size(size: int, what: str) -> None:
    if size > MAX_BUFFER_SIZE:
        raise InputError(
            f"{what} takes {size:,} bytes, and the limit is {MAX_BUFFER_SIZE >> 30} GiB for each "
            "buffer or image. Try a smaller one."
        )


def initial_bytes(memory: Buffer | Image) -> bytes:
    """The contents before the first step. A pattern's bytes do not depend on how many follow."""
    if isinstance(memory.contents, Data):
        return memory.contents.raw
    size = size_of(memory)
    check_size(size, f"'{memory.name}'")
    if memory.contents == "zeros":
        return bytes(size)
    dtype = dtype_of(storage_type(memory))
    raw = np.zeros(size, np.uint8)
    elements = raw.view(dtype)
    per_element = sum(view.size for view in scalar_views(elements[:1]))
    step = max(_SCALARS_AT_ONCE // max(per_element, 1), 1)
    for start in range(0, len(elements), step):
        part = elements[start : start + step]
        counts = np.arange(len(part) * per_element, dtype=np.uint32)
        counts += np.uint32(start * per_element)
        _fill(part, counts.reshape(len(part), per_element), memory.contents)
    return raw.tobytes()


def _fill(elements: NDArray[Any], counts: NDArray[np.uint32], pattern: Pattern) -> None:
    """`counts` numbers the scalars of each element along its last axis."""
    if elements.dtype.names is None:
        # A range of halves runs into infinity, as a range of chars wraps.
        with np.errstate(over="ignore"):
            elements[...] = _values(counts[..., 0], pattern, elements.dtype)
        return
    taken = 0
    for name in elements.dtype.names:
        field = elements[name]
        width = sum(view.size for view in scalar_views(field)) // elements.size
        _fill(field, counts[..., taken : taken + width].reshape(*field.shape, -1), pattern)
        taken += width


def _values(counts: NDArray[np.uint32], pattern: Pattern, dtype: np.dtype[Any]) -> NDArray[Any]:
    if pattern == "ones":
        return np.ones_like(counts)
    if pattern == "range":
        return counts
    # The host programs' templates repeat this hash, and saved cases rely on it: never change it.
    mixed = (counts + np.uint32(1)) * np.uint32(0x9E3779B9)
    mixed = (mixed ^ (mixed >> 16)) * np.uint32(0x85EBCA6B)
    mixed ^= mixed >> 13
    # Multiples of 1/1024 below 1 are exact in every floating type, and sums of them stay so.
    return np.asarray((mixed >> 22) / 1024 if dtype.kind == "f" else mixed)
