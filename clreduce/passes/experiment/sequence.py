"""Passes that reduce queues, events and transfers. `edit.apply` keeps what they leave legal."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from clreduce.case import steps
from clreduce.case.contents import initial_bytes, size_of, storage_type
from clreduce.case.edit import Change, Edit, Remove
from clreduce.case.layout import dtype_of
from clreduce.case.memory import Data, Image, SubBuffer
from clreduce.case.model import Case
from clreduce.case.moves import in_order
from clreduce.case.sequence import model
from clreduce.case.sequence.accesses import Objects, accesses, memory_names, objects_of, whole_of
from clreduce.case.sequence.rules import violation
from clreduce.passes.experiment.buffers import LARGEST_ZEROED

_WAITING = steps.Marker | steps.Barrier | steps.Flush | steps.Finish | steps.Wait | steps.SetEvent


def run_in_order(case: Case) -> Iterator[Edit]:
    """Puts all commands on the plain queue, and waits for each."""
    kept = (step for step in case.steps if not isinstance(step, _WAITING | steps.ReleaseQueue))
    plain = tuple(in_order(step) if isinstance(step, steps.Command) else step for step in kept)
    if plain and plain != case.steps:
        yield Edit.of(Change(("steps",), plain))


def simplify_queues(case: Case) -> Iterator[Edit]:
    """Moves a queue's commands to the plain queue, or takes a property from the queue."""
    positions: dict[steps.Queue, list[int]] = {}
    for position, step in enumerate(case.steps):
        if isinstance(step, steps.OnQueue) and step.queue.name:
            positions.setdefault(step.queue, []).append(position)
    for queue, users in positions.items():
        simpler = steps.Queue(), replace(queue, out_of_order=False), replace(queue, profiling=False)
        for other in (each for each in simpler if each != queue):
            yield Edit.of(*(Change(("steps", position, "queue"), other) for position in users))


def simplify_commands(case: Case) -> Iterator[Edit]:
    """Waits for a command, takes its event or one that it waits for, or changes its queue."""
    for position, step in enumerate(case.steps):
        for index in range(len(step.wait)) if isinstance(step, steps.Command | steps.Wait) else ():
            yield Edit.of(Change(("steps", position, "wait", index), Remove))
        if isinstance(step, steps.Command):
            for name in "blocking", "event", "queue":
                if (plain := getattr(in_order(step), name)) != getattr(step, name):
                    yield Edit.of(Change(("steps", position, name), plain))


def fold_transfers(case: Case) -> Iterator[Edit]:
    """Gives a buffer from the start what its first transfer leaves in it."""
    objects, used, written = objects_of(case), set[str](), set[str]()
    for position, step in enumerate(case.steps):
        wholes = [whole_of(objects[name])[0] for name in memory_names(step)]
        is_first = wholes and wholes[-1] not in used and written.isdisjoint(wholes)
        if isinstance(step, steps.Transfer) and is_first and (data := _result(step, objects)):
            path = "memory", case.memory.index(objects[wholes[-1]]), "contents"
            yield Edit.of(Change(("steps", position), Remove), Change(path, data))
        used.update(wholes)
        written.update(whole_of(objects[a.memory])[0] for a in accesses(step, objects) if a.writes)


def _result(step: steps.Transfer, objects: Objects) -> Data | None:
    arrays = {}
    for name in memory_names(step):
        whole = objects[whole_of(objects[name])[0]]
        if isinstance(whole, SubBuffer) or size_of(whole) > LARGEST_ZEROED:
            return None
        arrays[whole.name] = np.frombuffer(initial_bytes(whole), np.uint8).copy()
    model.perform(step, objects, arrays)
    return Data(arrays[whole.name].tobytes())


def shrink_transfers(case: Case) -> Iterator[Edit]:
    """Moves fewer bytes, rows or slices, from and to places nearer the start, by a plainer call."""
    objects = objects_of(case)
    for position, step in enumerate(case.steps):
        if isinstance(step, steps.Transfer | steps.Map):
            for other in dict.fromkeys((*_plainer(step, objects), *_smaller(step, objects))):
                if other != step and not violation(other, objects):
                    yield Edit.of(Change(("steps", position), other))


def _plainer(step: steps.Transfer | steps.Map, objects: Objects) -> Iterator[steps.Step]:
    if isinstance(step, steps.Store):
        yield steps.Write(step.memory, step.data, step.offset)
    elif isinstance(step, steps.Load):
        yield steps.Copy(step.memory, step.target, step.size, step.offset)
    elif isinstance(step, steps.CopyRect):
        read, written = accesses(step, objects)
        sync = {field.name: getattr(step, field.name) for field in fields(step) if field.kw_only}
        yield steps.Copy(step.source, step.target, read.width, read.start, written.start, **sync)


def _smaller(step: Any, objects: Objects) -> Iterator[steps.Step]:
    """Counts of bytes stay multiples of an element, so that values are not torn."""
    named = [objects[whole_of(objects[name])[0]] for name in memory_names(step)]
    types = (storage_type(each) for each in named if not isinstance(each, SubBuffer))
    unit = max(dtype_of(type).itemsize for type in types)
    width = 1 if any(isinstance(each, Image) for each in named) else unit
    for field in fields(step):
        value, name = getattr(step, field.name), field.name
        if field.kw_only or isinstance(value, str):
            continue
        if isinstance(value, Data):
            others: list[object] = [Data(value.raw[:n]) for n in _below(len(value.raw), unit) if n]
            size = len(value.raw)
            others += [Data(bytes(size)), Data((b"\1".ljust(unit, b"\0") * size)[:size])]
        elif isinstance(value, int):
            others = [*_below(value, unit)]
        else:
            units = (unit, value[0] or unit) if name.endswith("pitches") else (width, 1, 1)
            others = [field.default] if isinstance(field.default, tuple) else []
            for axis, (number, each) in enumerate(zip(value, units, strict=True)):
                others += [(*value[:axis], n, *value[axis + 1 :]) for n in _below(number, each)]
        yield from (replace(step, **{name: other}) for other in others)


def _below(number: int, unit: int) -> list[int]:
    count = number // unit
    counts = {0, 1, 2, count // 8, count // 2, count - 1 if count <= 8 else 0}
    return [n * unit for n in sorted(counts) if 0 <= n * unit < number]
