"""The spelling of element types, and how OpenCL C lays them out in memory."""

import re
from collections.abc import Iterator
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clreduce.errors import InputError

SCALARS = {
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "long": "int64",
    "ulong": "uint64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
}
"""OpenCL C's scalar types, with NumPy's names for them."""

MAX_ELEMENT_SIZE = 1 << 28
MAX_NESTING = 32
MAX_SPELLING = 100_000

_BUILT_IN = re.compile(rf"({'|'.join(SCALARS)})(2|3|4|8|16)?")
_TOKEN = re.compile(r"\[[0-9]{1,10}\]|\w+|.", re.DOTALL)

_Laid = tuple[np.dtype[Any], int]
"""A type and its alignment."""


def built_in(type: str) -> tuple[str, int] | None:
    """`float4` gives `("float", 4)` and `int` gives `("int", 1)`. Anything else gives None."""
    match = _BUILT_IN.fullmatch(type)
    return (match[1], int(match[2] or 1)) if match else None


def scalar_name(dtype: np.dtype[Any]) -> str | None:
    """OpenCL C's name for a NumPy scalar type."""
    return next((name for name, numpy in SCALARS.items() if numpy == dtype.name), None)


@lru_cache(maxsize=1024)
def dtype_of(type: str) -> np.dtype[Any]:
    """A scalar's own dtype, or a structured one whose fields leave out the padding.

    A vector has one field, `s`, which is an array of its components.
    """
    if len(type) > MAX_SPELLING:
        raise InputError(f"A type is spelt in more than {MAX_SPELLING:,} characters.")
    tokens = _TOKEN.findall(type)[::-1]
    try:
        dtype, _ = _element(tokens, 0)
        if tokens:
            raise ValueError(f"'{tokens[-1]}' is unexpected")
    except ValueError as problem:
        raise InputError(
            f"Cannot read the type '{type[:80]}': {problem}. Write a scalar or vector type, as in "
            "int or float4, or a struct's fields, as in {int,float4,char[3]}."
        ) from None
    return dtype


def lanes_of(array: NDArray[Any]) -> NDArray[Any]:
    """Vectors as rows of numbers. Any other array as it is."""
    return array["s"] if array.dtype.names == ("s",) else array


def scalar_views(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Views of plain scalars that together cover the array, except for its padding."""
    if array.dtype.names is None:
        yield array
    else:
        for name in array.dtype.names:
            yield from scalar_views(array[name])


def scalars_in(dtype: np.dtype[Any], offset: int = 0) -> Iterator[tuple[int, np.dtype[Any]]]:
    """The offset and type of each scalar in one element, in order."""
    if dtype.subdtype:
        item, shape = dtype.subdtype
        for index in range(prod(shape)):
            yield from scalars_in(item, offset + index * item.itemsize)
    elif dtype.fields:
        for field in dtype.fields.values():
            yield from scalars_in(field[0], offset + field[1])
    else:
        yield offset, dtype


def _element(tokens: list[str], depth: int) -> _Laid:
    token = _next(tokens)
    if token == "{":
        return _struct(tokens, depth + 1)
    known = built_in(token)
    if known is None:
        raise ValueError(f"'{token[:80]}' is not a built-in type")
    scalar, width = np.dtype(SCALARS[known[0]]), known[1]
    if width == 1:
        return scalar, scalar.itemsize
    size = scalar.itemsize * (4 if width == 3 else width)
    return _structured(["s"], [np.dtype((scalar, (width,)))], [0], size), size


def _struct(tokens: list[str], depth: int) -> _Laid:
    if depth > MAX_NESTING:
        raise ValueError(f"structs are nested more than {MAX_NESTING} deep")
    formats, offsets = [], []
    size, alignment, separator = 0, 1, ","
    while separator == ",":
        dtype, needs = _field(tokens, depth)
        formats.append(dtype)
        offsets.append(size + -size % needs)
        size, alignment = _bounded(offsets[-1] + dtype.itemsize), max(alignment, needs)
        separator = _next(tokens)
    if separator != "}":
        raise ValueError(f"'{separator[:80]}' is unexpected")
    names = [f"f{index}" for index in range(len(formats))]
    return _structured(names, formats, offsets, size + -size % alignment), alignment


def _field(tokens: list[str], depth: int) -> _Laid:
    dtype, alignment = _element(tokens, depth)
    lengths = []
    while tokens and tokens[-1].endswith("]") and tokens[-1] != "]":
        lengths.append(int(tokens.pop()[1:-1]))
    if not lengths:
        return dtype, alignment
    if _bounded(prod(lengths) * dtype.itemsize) == 0:
        raise ValueError("an array has no elements")
    return np.dtype((dtype, (prod(lengths),))), alignment


def _structured(
    names: list[str], formats: list[np.dtype[Any]], offsets: list[int], size: int
) -> np.dtype[Any]:
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


def _next(tokens: list[str]) -> str:
    if not tokens:
        raise ValueError("it ends too soon")
    return tokens.pop()


def _bounded(size: int) -> int:
    if size > MAX_ELEMENT_SIZE:
        raise ValueError(f"one element is larger than {MAX_ELEMENT_SIZE >> 20} MiB")
    return size
