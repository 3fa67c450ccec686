"""Which bytes of a memory object hold values, and of what type."""

from typing import Any

import numpy as np

from clreduce.case.contents import CHANNEL_COUNTS, scalar_type
from clreduce.case.layout import dtype_of
from clreduce.case.memory import Buffer, Image, SubBuffer
from clreduce.case.model import Case
from clreduce.case.steps import MemoryArgument
from clreduce.case.units import kernel_of
from clreduce.syntax.spelling import alignment_of, layout, size_of
from clreduce.syntax.types import Array, Pointer, Scalar, Struct, Type

Element = np.dtype[Any]
RAW_BYTES = ("char", "uchar")


def pixel_of(image: Image) -> tuple[Element, float]:
    """Its type, and its slack: a device may round either way to a normalised channel."""
    scalar = scalar_type(image)
    if image.channel.startswith(("UNORM_SHORT_", "UNORM_INT_")):
        return dtype_of(scalar), float("inf")  # One slack cannot serve channels that share a word.
    return dtype_of(f"{{{scalar}[{CHANNEL_COUNTS[image.order]}]}}"), int("NORM" in image.channel)


def declared_element(case: Case, buffer: Buffer, size: int) -> Element:
    """The type by which the last kernel that gets the buffer knows it, or else the buffer's own."""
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
