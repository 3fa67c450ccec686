"""Finds addresses within a launch's data. They would point nowhere in a replay."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from clreduce.capture.recording import Call, Recording
from clreduce.case.importers.signature import Parameter, may_hold_address
from clreduce.errors import InputError


def refuse_stored_pointers(
    recording: Recording, launch: Call, parameters: Sequence[Parameter]
) -> None:
    extents = {*_allocations(recording, launch.entry.process)}
    shared = (each for each in launch.entry.arguments if each.address and each.length)
    extents |= {((each.address or 0) - each.offset, each.length) for each in shared}
    for given, parameter in zip(launch.entry.arguments, parameters, strict=True) if extents else ():
        if may_hold_address(parameter) and (given.before or given.bytes):
            raw = recording.blob(given.before) if given.before else bytes.fromhex(given.bytes or "")
            if (offset := _first_address(raw, sorted(extents))) is not None:
                raise InputError(
                    f"its argument '{parameter.name}' holds a pointer into shared memory, at byte "
                    f"{offset:,}. A case cannot hold pointers inside its data, as the addresses "
                    "differ from run to run. Store offsets there, or choose another launch."
                )


@lru_cache(maxsize=4)
def _allocations(recording: Recording, process: int) -> list[tuple[int, int]]:
    made = (call.entry.made for call in recording.calls if call.entry.process == process)
    return [(each.address, each.length) for each in made if each and each.address]


def _first_address(raw: bytes, extents: list[tuple[int, int]]) -> int | None:
    words = np.frombuffer(raw, np.uint64, len(raw) // 8)
    starts = np.array([start % 2**64 for start, _ in extents], np.uint64)
    ends = np.maximum.accumulate(np.array([sum(each) % 2**64 for each in extents], np.uint64))
    before = np.searchsorted(starts, words, "right") - 1
    found = np.flatnonzero((before >= 0) & (words < ends[before]))
    return 8 * int(found[0]) if len(found) else None
