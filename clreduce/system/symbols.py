"""The name of the function at an offset in a library, from the library's ELF symbol tables."""

import ctypes
import os
import re
import struct
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

_LONGEST = 300
_ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_PT_LOAD, _SHT_SYMTAB, _SHT_DYNSYM, _STT_FUNC = 1, 2, 11, 2
_SYMBOL = np.dtype(
    [("name", "<u4"), ("info", "u1"), ("rest", "V3"), ("start", "<u8"), ("size", "<u8")]
)


class _Functions(NamedTuple):
    starts: NDArray[np.uint64]
    ends: NDArray[np.uint64]
    names: NDArray[np.uint64]
    """Positions in the file."""


@lru_cache(maxsize=4096)
def function_at(library: str, offset: int) -> str:
    """Empty if no symbol covers the offset: the nearest one before it is another function."""
    try:
        functions = _functions_in(library)
        covering = functions.names[(functions.starts <= offset) & (offset < functions.ends)]
        with open(library, "rb") as file:
            names = [_read(file, int(at), 4096).partition(b"\0")[0] for at in covering]
    except (OSError, ValueError, IndexError, struct.error):
        return ""
    # Of several names for one function, the shortest is the usual one: `free`, not `__libc_free`.
    return readable(min(names, key=len, default=b""))[:_LONGEST]


@lru_cache(maxsize=16)
def _functions_in(library: str) -> _Functions:
    with open(library, "rb") as file:
        header = file.read(64)
        if not header.startswith(_ELF64_LITTLE_ENDIAN):
            raise ValueError(library)
        segments_at, sections_at, segment_count, section_count = struct.unpack(
            "<32xQQ8xH2xH2x", header
        )
        segments = _rows(file, segments_at, segment_count, "<I12xQ32x")
        sections = _rows(file, sections_at, section_count, "<4xI16xQQI20x")
        # The full table has static and hidden functions too. A stripped library has only exports.
        tables = [section for section in sections if section[0] in (_SHT_SYMTAB, _SHT_DYNSYM)]
        _, position, size, strings = min(tables)
        symbols = np.frombuffer(_read(file, position, size), _SYMBOL)
    symbols = symbols[symbols["info"] & 0xF == _STT_FUNC]
    base = min(address for kind, address in segments if kind == _PT_LOAD) & -4096
    starts = symbols["start"] - np.uint64(base)
    names = symbols["name"].astype(np.uint64) + np.uint64(sections[strings][1])
    return _Functions(starts, starts + symbols["size"], names)


def _read(file: BinaryIO, position: int, size: int) -> bytes:
    file.seek(position)
    return file.read(size)


def _rows(file: BinaryIO, position: int, count: int, layout: str) -> list[tuple[Any, ...]]:
    return list(struct.iter_unpack(layout, _read(file, position, count * struct.calcsize(layout))))


def readable(symbol: bytes) -> str:
    """`_ZN4llvm5Value7getNameEv.cold` becomes `llvm::Value::getName`."""
    symbol = re.split(rb"(?<=.)[.@]", symbol)[0]
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    # It would read a C function called `f` as the type `float`.
    text = demangle(symbol, None, None, None) if symbol.startswith(b"_Z") else None
    if not text:
        return os.fsdecode(symbol)
    name = os.fsdecode(ctypes.string_at(text))
    ctypes.CDLL(None).free(ctypes.c_void_p(text))
    return without_parameters(name)


def without_parameters(name: str) -> str:
    depth = 0
    for index in range(name.rfind(")"), 0, -1):
        depth += (name[index] == ")") - (name[index] == "(")
        if not depth:
            return name[:index]
    return name
