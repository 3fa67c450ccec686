"""Lists of numbers as people type them, to bytes and back."""

import math
import re
from itertools import islice
from typing import Any

import numpy as np

from clreduce.case.layout import dtype_of, scalar_name, scalar_views, scalars_in
from clreduce.errors import InputError

_INTEGER = re.compile(r"([+-]?(?:(0x)[0-9a-f]{1,40}|[0-9]{1,40}))(?:u?l{0,2}|l{1,2}u)")
_LEADING_ZERO = re.compile(r"([+-]?)(0[0-9]{1,39})[ul]{0,3}")
_FLOAT_SUFFIX = re.compile(r"(?<=[0-9.])[fh]$")


def parse_values(text: str, type: str, count: int | None) -> bytes:
    """The bytes of `count` elements, or of as many as are listed.

    The text lists every scalar, or one element's for all elements, or one number for all scalars.
    """
    dtype = dtype_of(type)
    words = [word.strip() for word in re.sub(r"[{}()\[\]]", " ", text).lower().split(",")]
    if len(words) > 1 and not words[-1]:
        words.pop()
    if len(words) == 1:
        element = np.zeros(1, dtype)
        for view in scalar_views(element):
            view[...] = _number(words[0], view.dtype)
        return element.data.tobytes() * (count or 1)
    scalars = list(islice(scalars_in(dtype), len(words) + 1))
    listed, left_over = divmod(len(words), len(scalars))
    if left_over or (count is not None and listed not in (1, count)):
        needed = sum(view.size for view in scalar_views(np.zeros(1, dtype))) * (count or 1)
        raise InputError(
            f"it lists {len(words)} numbers, but has room for {needed}. Separate numbers by "
            "commas, and write a fraction with a point."
        )
    raw = bytearray(listed * dtype.itemsize)
    for position, word in enumerate(words):
        index, which = divmod(position, len(scalars))
        offset, scalar = scalars[which]
        start = index * dtype.itemsize + offset
        raw[start : start + scalar.itemsize] = _number(word, scalar).tobytes()
    return bytes(raw) * ((count or listed) // listed)


def numbers_in(raw: bytes, type: str) -> list[Any]:
    """Each scalar of each element, as a NumPy number."""
    dtype = dtype_of(type)
    scalars = list(scalars_in(dtype))
    return [
        np.frombuffer(raw, scalar, 1, start + offset)[0]
        for start in range(0, len(raw), dtype.itemsize)
        for offset, scalar in scalars
    ]


def spell_values(raw: bytes, type: str) -> str | None:
    """The list that gives these bytes. None if a NaN's bits or the padding would be lost."""
    text = ",".join(map(str, numbers_in(raw, type)))
    count = len(raw) // dtype_of(type).itemsize
    return text if parse_values(text, type, count) == raw else None


def _number(word: str, dtype: np.dtype[Any]) -> Any:
    name = scalar_name(dtype)
    if match := _LEADING_ZERO.fullmatch(word):
        raise InputError(_ambiguous(*match.groups()))
    try:
        return _float(word, dtype) if dtype.kind == "f" else _integer(word, dtype)
    except OverflowError:
        raise InputError(f"{word[:40]} is out of range for {name}. Try a wider type.") from None
    except ValueError:
        raise InputError(
            f"'{word[:40]}' is not a number of type {name}. Give numbers with commas between "
            "them, @FILE, or for a buffer or image one of zeros, ones, range and random."
        ) from None


def _ambiguous(sign: str, digits: str) -> str:
    spellings = f"{sign}{int(digits)} for the decimal number"
    if max(digits) < "8" and int(digits, 8) != int(digits):
        spellings += f", or {sign}{int(digits, 8)} for the octal one"
    return f"C reads {sign}{digits} as octal, as it starts with 0. Write {spellings}."


def _integer(word: str, dtype: np.dtype[Any]) -> Any:
    match = _INTEGER.fullmatch(word)
    if not match:
        raise ValueError(word)
    value, limits = int(match[1], 16 if match[2] else 10), np.iinfo(dtype)
    if match[2] and limits.max < value < 1 << limits.bits:
        value -= 1 << limits.bits  # As in C, 0xffffffff is a way to write an int's bits.
    if not limits.min <= value <= limits.max:
        raise OverflowError(word)
    return dtype.type(value)


def _float(word: str, dtype: np.dtype[Any]) -> Any:
    is_hex = "0x" in word
    digits = word if is_hex and "p" not in word else _FLOAT_SUFFIX.sub("", word)
    exact = float.fromhex(digits) if is_hex else float(digits)
    with np.errstate(over="ignore", under="ignore"):
        # As in C, 0.1f is the nearest float even where a double is wanted.
        is_single = word.endswith("f") and digits != word
        value = dtype.type(np.float32(exact) if is_single else exact)
    if (math.isinf(value) and "inf" not in word) or (exact and not value):
        raise OverflowError(word)
    return value
