"""Finds the buffers of a dump that share bytes, from their contents before and after a launch.

Where no shared byte changes, the sharing has no effect on the launch.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, permutations

import numpy as np

from clreduce.errors import InputError

_ALIGNMENT = 64
"""No device lets a sub-buffer start at less than a multiple of this."""
_MOST_TRIES = 4096


@dataclass(frozen=True)
class Snapshots:
    name: str
    before: bytes
    after: bytes
    is_read_only: bool
    """If it changes all the same, it was written through another argument."""


def shared_starts(buffers: Sequence[Snapshots]) -> Iterator[dict[str, int]]:
    """For each group that shares bytes, where each buffer starts in their parent."""
    changed = [
        each
        for each in buffers
        if len(each.before) == len(each.after) and each.before != each.after
    ]
    offsets: dict[str, dict[str, int]] = defaultdict(dict)
    for outer, inner in permutations(changed, 2):
        if (offset := _offset(outer, inner)) is not None:
            offsets[outer.name][inner.name], offsets[inner.name][outer.name] = offset, -offset
    while offsets:
        starts = {min(offsets): 0}
        while reached := starts.keys() & offsets.keys():
            known = min(reached)
            starts = {n: starts[known] + d for n, d in offsets.pop(known).items()} | starts
        yield {name: start - min(starts.values()) for name, start in starts.items()}


def _offset(outer: Snapshots, inner: Snapshots) -> int | None:
    is_certain = outer.is_read_only or inner.is_read_only
    if (outer.before, outer.after) == (inner.before, inner.after) and not is_certain:
        return None  # Two outputs that get the same values are far more common.
    fits = list(islice(_fitting(outer, inner), 2))
    if fits[1:] or (fits == [0] and not is_certain):
        raise InputError(
            f"'{outer.name}' and '{inner.name}' change alike, so they may be overlapping "
            "sub-buffers, and the layer does not save where those start. If they are separate "
            "buffers, delete the folder Post."
        )
    return fits[0] if fits else None


def _fitting(outer: Snapshots, inner: Snapshots) -> Iterator[int]:
    """Each start for `inner` at which both show the same bytes, with a change among them."""
    before, after, old, new = (
        np.frombuffer(raw, np.uint8)
        for raw in (outer.before, outer.after, inner.before, inner.after)
    )
    first = int(np.argmax(old != new))
    alike = (before[first::_ALIGNMENT] == old[first]) & (after[first::_ALIGNMENT] == new[first])
    for start in map(int, np.flatnonzero(alike)[:_MOST_TRIES] * _ALIGNMENT):
        size = min(len(before) - start, len(old))
        pairs = (outer.before, inner.before), (outer.after, inner.after)
        if all(whole.startswith(memoryview(part)[:size], start) for whole, part in pairs):
            yield start
