"""What the specification asks of one step's memory objects and ranges."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from clreduce.case import steps
from clreduce.case.contents import size_of
from clreduce.case.memory import Image, Memory, allocation_of, is_pointer, is_shared
from clreduce.case.sequence.accesses import (
    Access,
    Objects,
    accesses,
    extent_of,
    memory_names,
    whole_of,
)
from clreduce.case.sequence.pixels import color_type, exact_color, pixel_for
from clreduce.errors import InputError

_PATTERN_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


def violation(step: steps.Step, objects: Objects) -> str | None:
    """The first rule that the step breaks by itself, as a sentence."""
    return next(_violations(step, objects), None)


def _violations(step: steps.Step, objects: Objects) -> Iterator[str]:
    """Each test may rely on those before it."""
    for name in memory_names(step):
        if name not in objects:
            known = ", ".join(objects) or "none"
            yield f"No buffer or image is called '{name}'. The case has: {known}."
    named = [objects[name] for name in memory_names(step)]
    yield from _of_kinds(step, named, objects)
    if isinstance(step, steps.Launch):
        return
    reached = accesses(step, objects)
    for access in reached:
        limit = size_of(objects[access.memory])
        if not 0 <= access.start < access.end <= limit:
            yield (
                f"Bytes {access.start} to {access.end} are not a part of '{access.memory}', "
                f"which has {limit}."
            )
    if len(reached) == 2 and _overlap(*reached, objects):
        yield "Its source and its target overlap."


def _of_kinds(step: steps.Step, named: list[Memory], objects: Objects) -> Iterator[str]:
    if isinstance(step, steps.Copy | steps.Fill | steps.Map | steps.Store | steps.Load):
        for image in (memory for memory in named if isinstance(memory, Image)):
            verb = "copied" if isinstance(step, steps.Copy) else "used in this step"
            yield f"Only buffers are {verb}, not '{image.name}'. Use copy-rect or fill-image."
    match step:
        case steps.Launch():
            yield from _of_pointers(step, objects)
        case steps.Write():
            if isinstance(named[0], Image) and len(step.data.raw) != size_of(named[0]):
                yield f"A write must cover the whole image '{step.memory}'."
        case steps.Copy():
            yield from _of_pair(*named)
        case steps.CopyRect():
            yield from _of_pair(*named)
            yield from _of_rectangle(step, *named)
        case steps.Fill():
            width = len(step.pattern.raw)
            if width not in _PATTERN_SIZES or step.size % width or step.offset % width:
                yield (
                    "A fill's pattern takes a power of two up to 128 bytes, which divides its "
                    f"size and its offset. Here they are {width}, {step.size} and {step.offset}."
                )
        case steps.FillImage():
            yield from _of_color(step, named[0])
        case steps.Load() if allocation_of(named[1]) != "host":
            yield f"A load's target is an array of the host's, as in 'host int {step.target}[4]'."
        case steps.Map() if allocation_of(named[0]).startswith("usm"):
            yield f"'{step.memory}' is unified shared memory, which has no map."
        case steps.Retain() if is_shared(named[0]):
            yield f"'{step.memory}' is shared memory, which cannot be retained."
    is_hosts = bool(named) and all(allocation_of(memory) == "host" for memory in named)
    if is_hosts and not isinstance(step, steps.Store | steps.Load | steps.Launch):
        yield f"'{named[0].name}' is an array of the host's, and the step needs device memory."


def _of_pointers(launch: steps.Launch, objects: Objects) -> Iterator[str]:
    for argument in launch.arguments:
        if not isinstance(argument, steps.MemoryArgument) or argument.name is None:
            continue
        memory = objects[argument.name]
        if allocation_of(memory) == "host":
            yield f"'{memory.name}' is an array of the host's, which a kernel cannot reach."
        if argument.offset and not is_shared(memory):
            yield (
                f"Only shared memory has pointers into its middle. Write 'svm' before the type of "
                f"'{memory.name}', or give a sub-buffer, as in &{memory.name}[128:256]."
            )
        if not 0 <= argument.offset < size_of(memory):
            yield f"Byte {argument.offset} is not in '{memory.name}', which has {size_of(memory)}."


def _of_pair(one: Memory, other: Memory) -> Iterator[str]:
    kinds = {allocation_of(memory)[:3] for memory in (one, other)}
    if kinds == {"svm", "usm"}:
        yield "No call copies between shared virtual memory and unified shared memory."
    for memory in one, other:
        if allocation_of(memory) in ("svm", "usm_device") and is_pointer(one) != is_pointer(other):
            yield f"A buffer is read into host memory and written from it, unlike '{memory.name}'."


def _of_rectangle(step: steps.CopyRect, source: Memory, target: Memory) -> Iterator[str]:
    if is_pointer(source) and is_pointer(target):
        yield "A rectangular copy needs a buffer or an image on one side."
    sides = (
        (source, step.source_origin, step.source_pitches),
        (target, step.target_origin, step.target_pitches),
    )
    images = [memory for memory in (source, target) if isinstance(memory, Image)]
    if len({(image.order, image.channel) for image in images}) > 1:
        yield "The two images have different formats."
    for memory, origin, pitches in sides:
        yield from _of_region(memory, origin, step.region)
        if len(pitches) != 2 or min(pitches) < 0:
            yield "Pitches are two numbers from 0 up: that of a row, and that of a slice."
        if images and any(pitches) and not is_pointer(memory):
            yield f"In a copy with an image, '{memory.name}' can have no pitches."
    for access in accesses(step, {memory.name: memory for memory in (source, target)}):
        if access.row_pitch < access.width:
            yield f"A row has {access.width} bytes, and its pitch is only {access.row_pitch}."
        if access.slice_pitch < access.rows * access.row_pitch or (
            access.slice_pitch % access.row_pitch and not images
        ):
            yield f"The slice pitch {access.slice_pitch} is not {access.rows} or more whole rows."
    if step.source == step.target and step.source_pitches != step.target_pitches:
        yield "A copy within one buffer needs the same pitches on both sides."


def _of_region(memory: Memory, origin: tuple[int, ...], region: tuple[int, ...]) -> Iterator[str]:
    if len(origin) != 3 or len(region) != 3 or min(origin) < 0 or min(region) < 1:
        yield "An origin is three numbers from 0 up, and a region three numbers from 1 up."
    ends = tuple(start + length for start, length in zip(origin, region, strict=True))
    if isinstance(memory, Image) and any(map(int.__gt__, ends, extent_of(memory))):
        yield f"The region ends at {ends}, and '{memory.name}' at {extent_of(memory)}."


def _of_color(step: steps.FillImage, image: Memory) -> Iterator[str]:
    if not isinstance(image, Image):
        yield f"'{image.name}' is no image. Use fill."
        return
    yield from _of_region(image, step.origin, step.region)
    if len(step.color.raw) != 16:
        yield f"The colour for '{image.name}' is a {color_type(image)}[4]."
    try:
        pixel_for(step.color.raw, image)
    except InputError as problem:
        yield str(problem)
    if exact_color(step.color.raw, image) != step.color.raw:
        yield f"The format of '{image.name}' does not hold that colour exactly."


def _overlap(one: Access, other: Access, objects: Objects) -> bool:
    (whole, base), (other_whole, other_base) = (whole_of(objects[a.memory]) for a in (one, other))
    if whole != other_whole:
        return False
    starts, other_starts = base + _row_starts(one), other_base + _row_starts(other)
    # For each row of the one, the last row of the other that starts before its end.
    before = np.searchsorted(other_starts, starts + one.width) - 1
    return bool(((before >= 0) & (other_starts[before] + other.width > starts)).any())


def _row_starts(access: Access) -> NDArray[np.int64]:
    slices, rows = np.ogrid[: access.slices, : access.rows]
    return np.ravel(access.start + slices * access.slice_pitch + rows * access.row_pitch)
