"""Passes that shrink launches and simplify their arguments."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from clreduce.case.contents import dtype_of
from clreduce.case.edit import Change, Edit
from clreduce.case.model import Case
from clreduce.case.steps import Launch, LocalMemory, Value
from clreduce.case.units import kernel_of
from clreduce.syntax.attributes import required_group


def shrink_launches(case: Case) -> Iterator[Edit]:
    """Runs fewer work-groups, smaller ones, and in fewer dimensions."""
    for position, step in enumerate(case.steps):
        if isinstance(step, Launch):
            kernel = kernel_of(case, step) if prod(step.local_size) > 1 else None
            is_fixed = bool(kernel and required_group(*kernel))
            for smaller in dict.fromkeys(_smaller(step)):
                keeps_group = prod(smaller.local_size) == prod(step.local_size)
                if smaller != step and (keeps_group or not is_fixed):
                    yield Edit.of(Change(("steps", position), smaller))


def _smaller(launch: Launch) -> Iterator[Launch]:
    sizes, group = launch.global_size, launch.local_size
    ones = (1,) * len(sizes)
    yield replace(launch, global_size=(1,), local_size=(1,) if group else (), offset=())
    yield replace(launch, global_size=group or ones)
    yield replace(launch, offset=())
    if len(sizes) > 1:
        yield replace(
            launch, global_size=sizes[:-1], local_size=group[:-1], offset=launch.offset[:-1]
        )
    for axis, size in enumerate(sizes):
        width = group[axis] if group else 1
        for groups in (size // width // 16, size // width // 2):
            if groups:
                fewer = replace(launch, global_size=_with(sizes, axis, groups * width))
                yield fewer
                # What goes wrong may be in the last work-items.
                offset = launch.offset or (0,) * len(sizes)
                yield replace(
                    fewer, offset=_with(offset, axis, offset[axis] + size - groups * width)
                )
        for narrow in (n for n in (1, 2, 4, width // 2) if group and 0 < n < width):
            total = _with(sizes, axis, size // width * narrow)
            yield replace(launch, global_size=total, local_size=_with(group, axis, narrow))


def _with(sizes: tuple[int, ...], axis: int, size: int) -> tuple[int, ...]:
    return (*sizes[:axis], size, *sizes[axis + 1 :])


def simplify_arguments(case: Case) -> Iterator[Edit]:
    """Passes 0 or 1 for a value, and less local memory."""
    for position, step in enumerate(case.steps):
        for index, argument in enumerate(step.arguments if isinstance(step, Launch) else ()):
            path = ("steps", position, "arguments", index)
            if isinstance(argument, Value):
                for number in (0, 1):
                    raw = np.full(1, number, dtype_of(argument.type)).tobytes()
                    yield Edit.of(Change(path, replace(argument, raw=raw)))
            elif isinstance(argument, LocalMemory):
                for size in (n for n in (16, argument.size // 2) if 4 <= n < argument.size):
                    yield Edit.of(Change(path, LocalMemory(size)))
