"""Numbers in text, as the bytes that a C program makes of them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clreduce.case.layout import dtype_of
from clreduce.errors import InputError


def as_array(words: Iterable[str], scalar: str, base: int = 0) -> NDArray[Any]:
    """Integers wrap into the type. Base 0 is C's: `0x10` is hexadecimal and `010` octal."""
    dtype = dtype_of(scalar)
    values = [_number(word, scalar, base) for word in words]
    with np.errstate(over="ignore"):
        return np.array(values, np.float64 if dtype.kind == "f" else np.uint64).astype(dtype)


def _number(word: str, scalar: str, base: int) -> float:
    digits = word.lower().lstrip("+-")
    try:
        if dtype_of(scalar).kind == "f":
            return float.fromhex(word) if digits.startswith("0x") else float(word)
        is_octal = base == 0 and digits.startswith("0") and digits.isdigit()
        return int(word, 8 if is_octal else base) % (1 << 64)
    except (ValueError, OverflowError):
        raise InputError(f"'{word[:40]}' is not a number of type {scalar}.") from None
