"""The `.sim` files of oclgrind-kernel: a program, a kernel, sizes, and one `<...>` per argument."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clreduce.case import contents
from clreduce.case.arguments.specs import parse_sizes
from clreduce.case.importers.numbers import as_array
from clreduce.case.importers.program import PROGRAM, building, named_source, readable_folders
from clreduce.case.importers.signature import (
    Parameter,
    as_contents,
    elements,
    parameters_of,
    typed_value,
)
from clreduce.case.layout import SCALARS, dtype_of
from clreduce.case.memory import Buffer
from clreduce.case.model import Case
from clreduce.case.steps import Argument, Launch, LocalMemory, MemoryArgument
from clreduce.errors import InputError
from clreduce.syntax.preprocess.includes import read_source

_WORDS = {"size", "fill", "range", "hex", "noinit", "null", "dump", "ro", "wo", *SCALARS}


def recognises(path: Path) -> bool:
    return path.suffix.lower() == ".sim" and path.is_file()


def read(path: Path, options: str, kernel: str | None) -> Case:
    opening, *described = re.sub(r"#.*", "", read_source(path).text).split("<")
    words = opening.split()
    if len(words) != 8:
        raise InputError(
            "it must begin with the program's file, the kernel, three global and three local sizes."
        )
    file, name = _program_file(path, words[0]), kernel or words[1]
    within = readable_folders(path, options)
    case = building(named_source(file, within), file.parent, options, within=within)
    parameters = parameters_of(case, PROGRAM, name)
    if parameters is None:
        raise InputError(f"{file.name} has no kernel '{name}'.")
    if len(parameters) != len(described):
        raise InputError(
            f"{name} takes {len(parameters)} arguments, but {len(described)} are given as <...>."
        )
    made = list(_arguments(parameters, described))
    arguments = tuple(MemoryArgument(it.name) if isinstance(it, Buffer) else it for it in made)
    global_size, local_size = (parse_sizes(",".join(words[at : at + 3])) for at in (2, 5))
    launch = Launch(PROGRAM, name, global_size, local_size, arguments)
    buffers = tuple(it for it in made if isinstance(it, Buffer))
    return replace(case, steps=(*case.steps, launch), memory=buffers)


def _program_file(path: Path, name: str) -> Path:
    """Oclgrind looks in the working folder, which is nearly always the simulation's own."""
    for file in path.parent / name, Path(name):
        if os.path.isfile(file):
            with file.open("rb") as stream:
                if stream.read(4) == b"BC\xc0\xde":
                    raise InputError(f"{name} is LLVM bitcode. Name the OpenCL C source instead.")
            return file
    raise InputError(f"its program {name} is neither beside it nor in the working folder.")


def _arguments(parameters: list[Parameter], described: list[str]) -> Iterator[Argument | Buffer]:
    budget = contents.Budget()
    for parameter, text in zip(parameters, described, strict=True):
        try:
            yield _argument(parameter, text, budget)
        except InputError as problem:
            raise InputError(f"the argument '{parameter.name}': {problem}") from None


def _argument(parameter: Parameter, text: str, budget: contents.Budget) -> Argument | Buffer:
    inside, closed, values = text.partition(">")
    header = {key: value for key, _, value in (w.partition("=") for w in inside.lower().split())}
    if not closed or not header.keys() <= _WORDS:
        raise InputError(f"its header is <...> with words from: {', '.join(sorted(_WORDS))}.")
    if "null" in header or (header.get("size") == "0" and parameter.kind == "buffer"):
        return MemoryArgument(None)
    if not re.fullmatch(r"[1-9][0-9]{0,18}", header.get("size", "")):
        raise InputError("it needs its size in bytes, as in <size=64 fill=0>.")
    size = int(header["size"])
    contents.check_size(size, "it")
    if parameter.kind == "local":
        return LocalMemory(size)
    budget.spend(size)
    scalar = _scalar(parameter, header)
    raw = _values(header, values.split(), scalar, size).tobytes()
    if len(raw) != size:
        raise InputError(f"it has {size} bytes, but its values as {scalar} make {len(raw)}.")
    if parameter.kind != "buffer":
        return typed_value(parameter.type, raw)
    buffer = Buffer(parameter.name, *elements(parameter.type or scalar, size), as_contents(raw))
    if "ro" in header:
        return replace(buffer, access="read_only")
    return replace(buffer, access="write_only") if "wo" in header else buffer


def _scalar(parameter: Parameter, header: dict[str, str]) -> str:
    """The type in which the values are written."""
    candidates = (*header, contents.flat_type(parameter.type or ""))
    return next((type for type in candidates if type in SCALARS), "uchar")


def _values(header: dict[str, str], words: list[str], scalar: str, size: int) -> NDArray[Any]:
    base, count = 16 if "hex" in header else 10, size // dtype_of(scalar).itemsize
    if "noinit" in header:
        return np.zeros(size, np.uint8)
    if "fill" in header:
        return as_array([header["fill"]], scalar, base).repeat(count)
    if "range" not in header:
        return as_array(words, scalar, base)
    bounds = as_array(header["range"].split(":"), scalar, base)
    if len(bounds) != 3 or not bounds[1]:
        raise InputError("write its range as range=START:STEP:END.")
    start, step, end = bounds.tolist()
    if not np.isclose((end - start + step) / step, count, rtol=1e-7):
        raise InputError(f"its range does not make the {count} values that its size asks for.")
    # Oclgrind adds the step again and again, which rounds otherwise than a product.
    steps = bounds[1:2].repeat(count)
    steps[0] = start
    return np.cumsum(steps, dtype=steps.dtype)
