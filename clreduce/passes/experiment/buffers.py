"""Passes that shrink buffers and images, and simplify what they hold."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from clreduce.case.contents import dtype_of, size_of
from clreduce.case.edit import Change, Edit
from clreduce.case.memory import Buffer, Data, Image, SubBuffer
from clreduce.case.model import Case
from clreduce.case.sequence.accesses import accesses, objects_of
from clreduce.case.steps import Launch, MemoryArgument

MUCH_MEMORY = 1 << 16
LARGEST_ZEROED = 1 << 22
"""Bytes. Each edit holds a copy of the data, so larger buffers must shrink first."""


def _bytes_in_use(case: Case) -> dict[str, int]:
    """How far the host itself reaches into each memory object."""
    objects = objects_of(case)
    ends = [(m.parent, m.offset + m.size) for m in case.memory if isinstance(m, SubBuffer)]
    for step in case.steps:
        if isinstance(step, Launch):
            passed = (each for each in step.arguments if isinstance(each, MemoryArgument))
            ends += [(each.name, each.offset + 1) for each in passed if each.name]
        else:
            ends += [(access.memory, access.end) for access in accesses(step, objects)]
    return dict(sorted(ends))


def shrink_memory(case: Case) -> Iterator[Edit]:
    """Cuts the end off a buffer, and rows or columns off an image."""
    items = max((prod(launch.global_size) for launch in case.launches), default=1)
    in_use = _bytes_in_use(case)
    for position, memory in enumerate(case.memory):
        least = in_use.get(memory.name, 0)
        options = _shorter(memory, items, least) if isinstance(memory, Buffer) else ()
        for smaller in _cropped(memory) if isinstance(memory, Image) else options:
            if size_of(smaller) >= least:
                yield Edit.of(Change(("memory", position), smaller))


def shrink_large_memory(case: Case) -> Iterator[Edit]:
    """Shrinks buffers and images early, while they are so large that they slow each run down."""
    return shrink_memory(case) if sum(map(size_of, case.memory)) > MUCH_MEMORY else iter(())


def _shorter(buffer: Buffer, work_items: int, in_use: int) -> Iterator[Buffer]:
    needed = -(-in_use // dtype_of(buffer.type).itemsize)
    counts = {1, needed, work_items, 4 * work_items, buffer.count // 64, buffer.count // 2}
    counts |= {buffer.count - 1} if buffer.count <= 8 else set()
    for count in sorted(n for n in counts if 0 < n < buffer.count):
        contents = buffer.contents
        if isinstance(contents, Data):
            contents = Data(contents.raw[: count * dtype_of(buffer.type).itemsize])
        yield replace(buffer, count=count, contents=contents)


def _cropped(image: Image) -> Iterator[Image]:
    halves = (
        (*image.shape[:axis], size // 2, *image.shape[axis + 1 :])
        for axis, size in enumerate(image.shape)
    )
    # A 3D image must be at least two deep.
    least = (1, 1, 2) if image.kind == "image3d_t" else (1,) * len(image.shape)
    for shape in dict.fromkeys((least, *halves)):
        if shape == image.shape or any(map(int.__lt__, shape, least)):
            continue
        contents = image.contents
        if isinstance(contents, Data):
            pixels = np.frombuffer(contents.raw, np.uint8).reshape(*image.shape[::-1], -1)
            contents = Data(pixels[tuple(slice(size) for size in shape[::-1])].tobytes())
        yield replace(image, shape=shape, contents=contents)


def use_patterns(case: Case) -> Iterator[Edit]:
    """Fills a buffer or image with zeros, or another pattern that needs no data."""
    for position, memory in enumerate(case.memory):
        for pattern in ("zeros", "ones", "range", "random"):
            if isinstance(memory, SubBuffer) or memory.contents == pattern:
                break
            yield Edit.of(Change(("memory", position, "contents"), pattern))


def zero_data(case: Case) -> Iterator[Edit]:
    """Sets a part of a buffer's data to zero."""
    for position, memory in enumerate(case.memory):
        if not isinstance(memory, Buffer) or not isinstance(memory.contents, Data):
            continue
        if size_of(memory) > LARGEST_ZEROED:
            continue
        elements = np.frombuffer(memory.contents.raw, np.uint8).reshape(memory.count, -1)
        filled = np.flatnonzero(elements.any(axis=1))
        for pieces in sorted({min(n, len(filled)) for n in (2, 4, 16)} - {0}):
            for piece in np.array_split(filled, pieces):
                zeroed = elements.copy()
                zeroed[piece] = 0
                yield Edit.of(Change(("memory", position, "contents"), Data(zeroed.tobytes())))
