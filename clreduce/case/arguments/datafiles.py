"""The files that hold a buffer's contents: raw bytes, or one NumPy array."""

import os
import re
import warnings
from itertools import accumulate
from operator import mul
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clreduce.case.contents import check_size, flat_type
from clreduce.case.layout import built_in, dtype_of, scalar_name, scalars_in
from clreduce.case.memory import Data
from clreduce.errors import InputError

Shape = tuple[int, ...]

_NOT_RAW = {
    ".txt": "text",
    ".csv": "text",
    ".json": "text",
    ".npz": "an archive",
    ".pkl": "a pickle",
}
_OWN_NAME = re.compile(r"[0-9a-f]{16}\.bin")
_SNIFFED_BYTES = 4096
_NUMBERS_AS_TEXT = re.compile(rb"(?:\xef\xbb\xbf)?(?=\D*\d)(?=\S*[\s,;])[-+.,;\s\deEfx]{2,}")
_NUMPY_ONLY = {"bool": "uchar", "complex64": "float2", "complex128": "double2"}


def data_path(data: Data) -> str:
    """Where a saved case keeps these bytes. Equal bytes share the file."""
    return f"data/{data.digest[:16]}.bin"


def read_data(path: Path, type: str | None, shape: Shape = ()) -> tuple[str, Data]:
    """The element type and the bytes. Only a NumPy file can do without being told the type.

    `shape` is that of the image which the data fills, with the channels last.
    """
    if not os.path.isfile(path):
        raise InputError(f"there is no file {path}.")
    suffix = path.suffix.lower()
    if suffix in _NOT_RAW:
        raise InputError(
            f"{path.name} is {_NOT_RAW[suffix]}. Give raw bytes, or a .npy file from numpy.save."
        )
    try:
        check_size(path.stat().st_size, path.name)
        with path.open("rb") as file:
            start = file.read(_SNIFFED_BYTES)
        # Our own files may hold any bytes, and so may a .bin file that is asked for as bytes.
        is_raw = _OWN_NAME.fullmatch(path.name) or (suffix == ".bin" and type in ("char", "uchar"))
        if suffix == ".npy" or (start.startswith(np.lib.format.MAGIC_PREFIX) and not is_raw):
            return _read_array(path, type, shape)
        if suffix != ".bin" and type not in ("char", "uchar") and _NUMBERS_AS_TEXT.fullmatch(start):
            raise InputError(
                f"{path.name} is text. Give raw bytes in a .bin file, or a .npy file from "
                "numpy.save."
            )
        if type is None:
            raise InputError(f"only a .npy file tells its type. Write, say, float[]=@{path.name}.")
        return type, Data(path.read_bytes())
    except OSError as problem:
        raise InputError(f"cannot read {path}: {problem.strerror}.") from None


def _read_array(path: Path, type: str | None, shape: Shape) -> tuple[str, Data]:
    try:
        # Mapping refuses pickled objects, and a header that promises more than the file holds.
        with warnings.catch_warnings(action="ignore"):
            array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError, SyntaxError, TokenError) as problem:
        raise InputError(f"{path.name} is not a NumPy array of plain numbers: {problem}") from None
    found = scalar_name(array.dtype) or _NUMPY_ONLY.get(array.dtype.name)
    type = type or found
    if type is None:
        raise InputError(
            f"{path.name} holds {array.dtype}, which is no OpenCL type. For structs, give their "
            f"layout: {{int,float}}[]=@{path.name}."
        )
    native = array.dtype.newbyteorder("=")
    if built_in(type) and found:
        fits = flat_type(type) == flat_type(found)
    else:
        fits = bool(native.names) and _has_the_fields(native, dtype_of(type))
    if not fits:
        raise InputError(
            f"{path.name} holds {found or array.dtype}, not {type}. Convert it with astype."
        )
    # Axes may be merged, as in a flat array, but a row must not end in the middle of another.
    if shape and not {*accumulate(array.shape, mul)} <= {1, *accumulate(shape, mul)}:
        raise InputError(
            f"{path.name} has the shape {array.shape}, and the image needs {shape}: row by row, "
            "with the channels last. Transpose or reshape it."
        )
    values = array if array.dtype == native else array.astype(native)
    if scalar_name(native) and type != found:
        values = _as_vectors(values, type, path.name)
    return type, Data(values.tobytes())


def _has_the_fields(array: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    """The array may have fields of its own for the padding."""
    if array.itemsize != wanted.itemsize:
        return False
    fields = set(scalars_in(wanted))
    return all(scalar == np.uint8 for _, scalar in fields) or fields <= set(scalars_in(array))


def _as_vectors(array: NDArray[Any], type: str, name: str) -> NDArray[Any]:
    """Pads each vector of three, which takes the space of four."""
    row = array.shape[-1] if array.ndim > 1 else None
    if not type.endswith("3"):
        if row == 3:
            raise InputError(f"{name} holds rows of three, as for {flat_type(type)}3, not {type}.")
        return array
    if row not in (3, 4) and array.size % 12 == 0:
        raise InputError(
            f"{name} holds {array.size} numbers, which for {type} may be with or without the "
            "unused fourth component. Reshape it to (-1, 3) or (-1, 4)."
        )
    is_padded = row == 4 or array.size % 3
    return array if is_padded else np.pad(array.reshape(-1, 3), ((0, 0), (0, 1)))
