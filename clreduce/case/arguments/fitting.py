"""Whether a kernel would read an argument as the values that the user wrote."""

import re
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from clreduce.case.contents import flat_type
from clreduce.case.layout import built_in, dtype_of, scalar_views, scalars_in
from clreduce.case.memory import Buffer, Data, Image, Memory
from clreduce.case.steps import Argument, LocalMemory, MemoryArgument, Sampler, Value
from clreduce.syntax.spelling import layout, size_of
from clreduce.syntax.types import Array, Handle, Pointer, Type

_COMPARED_SCALARS = 10_000


def element_of(parameter: Type | None) -> str | None:
    """The layout of what a pointer points to. For an array, that of its innermost element."""
    if not isinstance(parameter, Pointer):
        return None
    target = parameter.target
    while isinstance(target, Array):
        target = target.element
    return layout(target)


def is_raw(spec: str, type: str) -> bool:
    """Whether the user gives bytes, which fit any type. They must have written `uchar` for that."""
    is_array = spec.strip().lower().endswith(".npy") and "uchar" not in spec.partition("@")[0]
    return bool(re.fullmatch(r"uchar|\{uchar\[\d+\]\}", type)) and not is_array


def misfit(
    parameter: Type | None, spec: str, argument: Argument, memory: Memory | None
) -> str | None:
    """What is wrong and what the parameter needs, unless the argument that `spec` spells fits."""
    if isinstance(parameter, Pointer):
        element = element_of(parameter)
        if parameter.target.space == "local":
            fits = isinstance(argument, LocalMemory)
            return None if fits else "It needs local memory, such as local:256."
        if not isinstance(argument, MemoryArgument) or isinstance(memory, Image):
            return f"It needs a buffer, such as {element or 'uchar'}[64]=zeros."
        if not (element and isinstance(memory, Buffer)):
            return None
        lists_lanes = element == "uchar3" and not re.search("@|hex:", spec, re.IGNORECASE)
        is_bytes = is_raw(spec, memory.type) and not lists_lanes
        return None if is_bytes else buffer_misfit(memory, element)
    if isinstance(parameter, Handle) and parameter.name == "sampler_t":
        fits = isinstance(argument, Sampler)
        return None if fits else "It needs a sampler, such as sampler:nearest."
    if isinstance(parameter, Handle) and parameter.name.startswith("image"):
        fits = isinstance(argument, MemoryArgument) and not isinstance(memory, Buffer)
        fits = fits and not (isinstance(memory, Image) and memory.kind != parameter.name)
        return None if fits else f"It needs an {parameter.name}."
    size = size_of(parameter)
    return None if size is None else _value_misfit(argument, layout(parameter), size)


def retyped(parameter: Type | None, memory: Memory | None) -> Memory | None:
    """A buffer that fits, with the kernel's signedness, so that its results are shown rightly."""
    element = element_of(parameter)
    if not (element and isinstance(memory, Buffer) and built_in(memory.type)):
        return memory
    given, wanted = flat_type(memory.type), flat_type(element)
    if given == "uchar" or given.removeprefix("u") != wanted.removeprefix("u"):
        return memory
    return replace(memory, type=wanted + memory.type.removeprefix(given))


def buffer_misfit(buffer: Buffer, element: str) -> str | None:
    given, data = buffer.type, buffer.contents if isinstance(buffer.contents, Data) else None
    flat = flat_type(given), flat_type(element)
    # A buffer of scalars may stand for vectors or structs of those scalars, and the reverse.
    if not _same_bits(*flat) and not _same_bits(*map(_only_scalar, flat)):
        return (
            f"It holds {_short(given)}, where the kernel reads {_short(element)}. Give "
            f"{_short(element)}[...], convert a NumPy array with astype, or give raw bytes as "
            "uchar[]=@FILE."
        )
    if data and _is_shifted(buffer, element):
        return (
            f"It holds {given}, where the kernel reads {element}, and a vector of three takes the "
            f"space of four. Give {element}[...], which lists {_width(element)} numbers for each."
        )
    return _changed_value(data.raw, *map(_only_scalar, flat)) if data else None


def _value_misfit(argument: Argument, wanted: str | None, size: int) -> str | None:
    needs = f"a value of type {_short(wanted or f'{{uchar[{size}]}}')}"
    if not isinstance(argument, Value):
        return f"It needs {needs}."
    given = argument.type
    if len(argument.raw) == size:
        if wanted is None or (given.startswith("{") and is_raw("", given)):
            return None
        # The host's type for a vector of three is that for a vector of four.
        if wanted.endswith("3") and given.endswith("4"):
            given = given[:-1] + "3"
        if _same_bits(given, wanted):
            return _changed_value(argument.raw, given, wanted)
    return f"It is of type {_short(argument.type)}. It needs {needs}."


def _same_bits(given: str, wanted: str) -> bool:
    """Whether the types differ in signedness at most."""

    def shape(type: str) -> list[tuple[int, bool, int]]:
        scalars = islice(scalars_in(dtype_of(type)), _COMPARED_SCALARS)
        return [(offset, scalar.kind == "f", scalar.itemsize) for offset, scalar in scalars]

    return dtype_of(given).itemsize == dtype_of(wanted).itemsize and shape(given) == shape(wanted)


def _only_scalar(type: str) -> str:
    """`{float,float[2]}` gives `float`. A struct of several types or with padding stays."""
    views = list(scalar_views(np.zeros(1, dtype_of(type))))
    is_plain = len({view.dtype for view in views}) == 1
    is_full = sum(view.nbytes for view in views) == dtype_of(type).itemsize
    first = type.lstrip("{").replace("[", ",").replace("}", ",").partition(",")[0]
    return flat_type(first) if is_plain and is_full else type


def _width(type: str) -> int:
    return (built_in(type) or (type, 1))[1]


def _is_shifted(buffer: Buffer, element: str) -> bool:
    """Whether one side pads each three numbers, and the other may not."""
    given, wanted = _width(buffer.type), _width(element)
    if wanted == 3 and given == 1:
        return buffer.count % 3 == 0 or buffer.count % 4 != 0
    return 3 in (given, wanted) and not {given, wanted} <= {3, 4}


def _changed_value(raw: bytes, given: str, wanted: str) -> str | None:
    """Names a number that the other signedness would turn into another."""
    if given == wanted:
        return None
    theirs: Any = np.frombuffer(raw, dtype_of(given))
    ours: Any = np.frombuffer(raw, dtype_of(wanted))
    for written, read in zip(scalar_views(theirs), scalar_views(ours), strict=False):
        if written.dtype == read.dtype or written.shape != read.shape:
            continue
        changed = (written < 0) | (read < 0)
        if changed.any():
            return (
                f"It is of type {_short(given)}, where the kernel reads {_short(wanted)}: "
                f"{written[changed][0]} would become {read[changed][0]}."
            )
    return None


def _short(type: str) -> str:
    return type if len(type) <= 80 else type[:77] + "..."
