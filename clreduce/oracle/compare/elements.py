"""Which bytes of a memory object hold values, and of what type."""

import re
from itertools import pairwise
from typing import Any

import numpy as np

from clreduce.case.contents import CHANNEL_COUNTS, scalar_type
from clreduce.case.layout import built_in, dtype_of
from clreduce.case.memory import Buffer, Image, Memory, SubBuffer, is_shared
from clreduce.case.model import Case
from clreduce.case.steps import MemoryArgument
from clreduce.case.units import kernel_of
from clreduce.instrument.variants.table import LIMITS
from clreduce.syntax.spelling import alignment_of, layout, size_of
from clreduce.syntax.types import Array, Pointer, Scalar, Struct, Type

Element = np.dtype[Any]
RAW_BYTES = ("char", "uchar")
PACKED_FIELDS = {
    "UNORM_SHORT_565": (5, 6, 5),
    "UNORM_SHORT_555": (5, 5, 5),
    "UNORM_INT_101010": (10, 10, 10),
    "UNORM_INT_101010_2": (2, 10, 10, 10),
}
"""The bits of each channel, lowest first, in the formats that pack a pixel into one integer."""


def pixel_of(image: Image) -> tuple[Element, float]:
    """Its type, and by how many steps a channel may be off."""
    scalar, slack = scalar_type(image), LIMITS["normalised_steps"] if "NORM" in image.channel else 0
    is_packed = image.channel in PACKED_FIELDS
    return dtype_of(scalar if is_packed else f"{{{scalar}[{CHANNEL_COUNTS[image.order]}]}}"), slack


def element_name(memory: Memory, offset: int, type: str) -> str:
    """Names the scalar of this type at this byte: `o[3]`, `o[0].s3` or `dst[x=1, y=0].g`."""
    size = dtype_of(type).itemsize
    if isinstance(memory, Image):
        pixel, rest = divmod(offset, pixel_of(memory)[0].itemsize)
        axes = [*"xyz"[: len(memory.shape) - 1], "layer"] if "array" in memory.kind else "xyz"
        place = np.unravel_index(pixel, memory.shape, order="F")
        position = ", ".join(f"{axis}={at}" for axis, at in zip(axes, place, strict=False))
        channels = re.fullmatch(r"s?([RGBAx]+)", memory.order)
        has_channels = channels and memory.channel not in PACKED_FIELDS
        channel = f".{channels[1][rest // size].lower()}" if channels and has_channels else ""
        return f"{memory.name}[{position}]{channel}"
    if isinstance(memory, SubBuffer) or dtype_of(memory.type).names is None:
        return f"{memory.name}[{offset // size}]"
    index, rest = divmod(offset, dtype_of(memory.type).itemsize)
    part = f".s{rest // size:x}" if built_in(memory.type) else f" at byte {rest}"
    return f"{memory.name}[{index}]{part}"


def declared_element(case: Case, buffer: Buffer, size: int) -> Element:
    """The type by which the last kernel that gets the buffer knows it, or else the buffer's own."""
    if (regions := _regions(case, buffer, size)) is not None:
        return regions
    parts = (m for m in case.memory if isinstance(m, SubBuffer) and m.parent == buffer.name)
    offsets: dict[str | None, int] = {buffer.name: 0, **{part.name: part.offset for part in parts}}
    for launch in reversed(case.launches):
        kernel = kernel_of(case, launch)
        parameters = kernel[1].parameters if kernel else []
        for parameter, argument in zip(parameters, launch.arguments, strict=False):
            if not (isinstance(argument, MemoryArgument) and argument.name in offsets):
                continue
            type = parameter.declared_type
            if not isinstance(type, Pointer) or layout(type.target) in RAW_BYTES:
                continue
            found = _element(type.target)
            if (
                found is not None
                and size % found.itemsize == offsets[argument.name] % found.itemsize == 0
            ):
                return found
    return dtype_of(buffer.type)


def _regions(case: Case, buffer: Buffer, size: int) -> Element | None:
    """An allocation with pointers into it, as one struct. Each reaches up to the next pointer."""
    types: dict[int, Element] = {}
    for launch in case.launches if is_shared(buffer) else ():
        kernel = kernel_of(case, launch)
        parameters = kernel[1].parameters if kernel else []
        for parameter, given in zip(parameters, launch.arguments, strict=False):
            type = parameter.declared_type
            if isinstance(given, MemoryArgument) and given.name == buffer.name:
                found = _element(type.target) if isinstance(type, Pointer) else None
                types[given.offset] = dtype_of("uchar") if found is None else found
    if len(set(types.values())) < 2 and not any(at % t.itemsize for at, t in types.items()):
        return None
    fields: list[tuple[Element, tuple[int]]] = []
    for start, end in pairwise(sorted({0, *types, size})):
        item = types.get(start, dtype_of("uchar"))
        count, rest = divmod(end - start, item.itemsize)
        fields += [each for each in ((item, (count,)), (dtype_of("uchar"), (rest,))) if each[1][0]]
    return np.dtype([(f"f{number}", *field) for number, field in enumerate(fields)])


def _element(type: Type) -> Element | None:
    size = size_of(type)
    if not size or isinstance(type, Pointer):
        return None
    if isinstance(type, Array):
        item = _element(type.element)
        return None if item is None else np.dtype([("items", item, (size // item.itemsize,))])
    if isinstance(type, Struct):
        return _record(type, size)
    spelt = "uchar" if type == Scalar("bool") else layout(type)
    return dtype_of(spelt) if spelt else None


def _record(type: Struct, size: int) -> Element:
    fields = [field for _, field in type.members.fields]
    if type.members.is_union:
        # Only the bytes that every member covers are sure to hold a value.
        has_gaps = any(isinstance(field, Struct | Pointer) for field in fields)
        fields = [] if has_gaps else sorted(fields, key=lambda field: size_of(field) or 0)[:1]
    formats, offsets, end = [], [], 0
    for field in fields:
        end += -end % (alignment_of(field) or 1)
        if (found := _element(field)) is not None:
            formats.append(found)
            offsets.append(end)
        end += size_of(field) or 0
    names = [f"f{number}" for number in range(len(formats))]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
