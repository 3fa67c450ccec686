"""The bytes that each step reads and writes."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import assert_never

from clreduce.case import steps
from clreduce.case.contents import size_of
from clreduce.case.memory import Data, Image, Memory, SubBuffer
from clreduce.case.model import Case

Objects = Mapping[str, Memory]
"""A case's memory objects by their names."""


@dataclass(frozen=True)
class Access:
    """`slices` times `rows` stretches of `width` bytes."""

    memory: str
    writes: bool
    start: int
    width: int
    rows: int = 1
    slices: int = 1
    row_pitch: int = 0
    slice_pitch: int = 0

    @property
    def end(self) -> int:
        last_row = (self.slices - 1) * self.slice_pitch + (self.rows - 1) * self.row_pitch
        return self.start + last_row + self.width


def objects_of(case: Case) -> Objects:
    return {memory.name: memory for memory in case.memory}


def has_outputs(case: Case) -> bool:
    """Whether any step computes or moves values, which could come out wrong."""
    return any(isinstance(step, steps.Launch | steps.Transfer) for step in case.steps)


def builds_nothing(case: Case) -> bool:
    """Whether it is about transfers alone. Its one program then plays no part."""
    return not any(isinstance(step, steps.ProgramStep) for step in case.steps)


def memory_names(step: steps.Step) -> tuple[str, ...]:
    """Each memory object that the step names."""
    if isinstance(step, steps.Launch):
        passed = (each for each in step.arguments if isinstance(each, steps.MemoryArgument))
        return tuple(each.name for each in passed if each.name is not None)
    return tuple(getattr(step, key) for key in ("memory", "source", "target") if hasattr(step, key))


def array_of(step: steps.Step) -> Data | None:
    """The bytes that the step brings with it."""
    if isinstance(step, steps.Write | steps.Store):
        return step.data
    if isinstance(step, steps.Fill):
        return step.pattern
    return step.color if isinstance(step, steps.FillImage) else None


def accesses(step: steps.Step, objects: Objects) -> tuple[Access, ...]:
    """A transfer's source comes before its target. A kernel may write whatever it is allowed to."""
    match step:
        case steps.Launch():
            passed = (objects[name] for name in memory_names(step))
            return tuple(
                Access(each.name, _may_be_written(each, objects), 0, size_of(each))
                for each in passed
            )
        case steps.Write() | steps.Store():
            return (Access(step.memory, True, step.offset, len(step.data.raw)),)
        case steps.Fill():
            return (Access(step.memory, True, step.offset, step.size),)
        case steps.Map():
            return (Access(step.memory, step.access != "read", step.offset, step.size),)
        case steps.Copy():
            source = Access(step.source, False, step.source_offset, step.size)
            return source, Access(step.target, True, step.target_offset, step.size)
        case steps.Load():
            source = Access(step.memory, False, step.offset, step.size)
            return source, Access(step.target, True, 0, step.size)
        case steps.FillImage():
            image = objects[step.memory]
            return (_box(image, True, step.origin, step.region, (0, 0), pixel_size(image)),)
        case steps.CopyRect():
            one, other = objects[step.source], objects[step.target]
            unit = max(pixel_size(one), pixel_size(other))
            return (
                _box(one, False, step.source_origin, step.region, step.source_pitches, unit),
                _box(other, True, step.target_origin, step.region, step.target_pitches, unit),
            )
    if isinstance(step, _WITHOUT_BYTES):
        return ()
    assert_never(step)


_WITHOUT_BYTES = (
    steps.ProgramStep
    | steps.Unmap
    | steps.Marker
    | steps.Barrier
    | steps.Flush
    | steps.Finish
    | steps.Wait
    | steps.SetEvent
    | steps.Retain
    | steps.Release
    | steps.ReleaseEvent
    | steps.ReleaseQueue
)
"""An unmap's bytes are those of its map."""


def extent_of(image: Image) -> tuple[int, ...]:
    """The region that covers it."""
    return (*image.shape, 1, 1)[:3]


def pixel_size(memory: Memory) -> int:
    """1 for what is no image."""
    return size_of(memory) // prod(memory.shape) if isinstance(memory, Image) else 1


def whole_of(memory: Memory) -> tuple[str, int]:
    """The object that holds its bytes, and where they start there."""
    return (memory.parent, memory.offset) if isinstance(memory, SubBuffer) else (memory.name, 0)


def _may_be_written(memory: Memory, objects: Objects) -> bool:
    whole = objects[whole_of(memory)[0]]
    return isinstance(whole, SubBuffer) or whole.access != "read_only"


def _box(
    memory: Memory,
    writes: bool,
    origin: tuple[int, ...],
    region: tuple[int, ...],
    pitches: tuple[int, ...],
    unit: int,
) -> Access:
    (x, y, z), (width, rows, slices) = origin, region
    if isinstance(memory, Image):
        x, row_pitch = x * unit, memory.shape[0] * unit
        slice_pitch = row_pitch * extent_of(memory)[1]
    else:
        row_pitch = pitches[0] or width * unit
        slice_pitch = pitches[1] or rows * row_pitch
    start = x + y * row_pitch + z * slice_pitch
    return Access(memory.name, writes, start, width * unit, rows, slices, row_pitch, slice_pitch)
