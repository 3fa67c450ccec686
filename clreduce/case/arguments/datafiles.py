"""The files that hold a buffer's contents: raw bytes, or one NumPy array."""

import os
import warnings
from pathlib import Path
from tokenize import TokenError

import numpy as np

from clreduce.case.contents import check_size, flat_type
from clreduce.case.layout import built_in, dtype_of, scalar_name
from clreduce.case.memory import Data
from clreduce.errors import InputError

_NOT_RAW = {
    ".txt": "text",
    ".csv": "text",
    ".json": "text",
    ".npz": "an archive",
    ".pkl": "a pickle",
}
_NUMPY_ONLY = {"bool": "uchar", "complex64": "float2", "complex128": "double2"}


def data_path(data: Data) -> str:
    """Where a saved case keeps these bytes. Equal bytes share the file."""
    return f"data/{data.digest[:16]}.bin"


def read_data(path: Path, type: str | None) -> tuple[str, Data]:
    """The element type and the bytes. Only a NumPy file can do without being told the type."""
    if not os.path.isfile(path):
        raise InputError(f"there is no file {path}.")
    suffix = path.suffix.lower()
    if suffix in _NOT_RAW:
        raise InputError(
            f"{path.name} is {_NOT_RAW[suffix]}. Give raw bytes, or a .npy file from numpy.save."
        )
    try:
        check_size(path.stat().st_size, path.name)
        if suffix == ".npy":
            return _read_array(path, type)
        if type is None:
            raise InputError(f"only a .npy file tells its type. Write, say, float[]=@{path.name}.")
        return type, Data(path.read_bytes())
    except OSError as problem:
        raise InputError(f"cannot read {path}: {problem.strerror}.") from None


def _read_array(path: Path, type: str | None) -> tuple[str, Data]:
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
    if built_in(type) and found:
        fits = flat_type(type) == flat_type(found)
    else:
        fits = bool(array.dtype.names) and array.dtype.itemsize == dtype_of(type).itemsize
    if not fits:
        raise InputError(
            f"{path.name} holds {found or array.dtype}, not {type}. Convert it with astype."
        )
    native = array.dtype.newbyteorder("=")
    return type, Data((array if array.dtype == native else array.astype(native)).tobytes())
