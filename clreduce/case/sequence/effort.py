"""How much a case asks of the host beyond builds and launches, and which format can hold it."""

from collections.abc import Iterator
from dataclasses import fields
from math import prod
from typing import Any

import numpy as np

from clreduce.case import steps
from clreduce.case.memory import SINCE_2, Data
from clreduce.case.model import Case

_IN_VERSION_1 = steps.ProgramStep | steps.Launch | steps.Write | steps.Copy
_HAS_PLAINER_FORM = steps.CopyRect | steps.Store | steps.Load


def newer_fields(part: Any) -> Iterator[tuple[str, Any]]:
    """Those of a step, argument or memory object that are set, and that version 1 lacks."""
    for field in fields(part):
        if field.metadata == SINCE_2 and (value := getattr(part, field.name)) != field.default:
            yield field.name, value


def needs_version_2(case: Case) -> bool:
    is_old = all(isinstance(step, _IN_VERSION_1) for step in case.steps)
    if case.compiler or case.modules:
        return True
    return not is_old or any(any(newer_fields(part)) for part in _parts(case))


def host_effort(case: Case) -> tuple[int, int]:
    """The features in use, and then the size of the transfers' numbers."""
    queues = {step.queue for step in case.steps if isinstance(step, steps.OnQueue)}
    features = sum(bool(q.name) + q.out_of_order + q.profiling for q in queues)
    features += sum(len(step.wait) for step in case.steps if isinstance(step, steps.Wait))
    features += sum(isinstance(step, _HAS_PLAINER_FORM) for step in case.steps)
    pointers = [each for each in _parts(case) if isinstance(each, steps.MemoryArgument)]
    # An offset outweighs the allocation that takes its place.
    features += sum(bool(each.offset) for each in pointers)
    for part in _parts(case):
        features += sum(len(value) if name == "wait" else 1 for name, value in newer_fields(part))
    moving = (step for step in case.steps if isinstance(step, steps.Transfer | steps.Map))
    return features, sum(map(_magnitude, moving)) + sum(each.offset for each in pointers)


def _parts(case: Case) -> Iterator[object]:
    yield from (*case.steps, *case.memory)
    yield from (argument for launch in case.launches for argument in launch.arguments)


def _magnitude(step: steps.Transfer | steps.Map) -> int:
    total = prod(getattr(step, "region", (0,)))
    for field in fields(step):
        value = getattr(step, field.name)
        if isinstance(value, Data):
            total += 2 * len(value.raw) + _variety(value)
        elif field.metadata != SINCE_2 and not isinstance(value, str):
            total += sum(value) if isinstance(value, tuple) else value
    return total


def _variety(data: Data) -> int:
    """0 for zeros, 1 for bytes that are 0 or 1, and else 2."""
    return min(int(np.frombuffer(data.raw, np.uint8).max(initial=0)), 2)
