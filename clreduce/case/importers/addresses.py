"""Finds addresses within a launch's data. They would point nowhere in a replay."""

from collections.abc import Collection

import numpy as np

from clreduce.case.importers.signature import Parameter
from clreduce.errors import InputError


def may_hold_address(parameter: Parameter) -> bool:
    """An array of floats that was never written may hold old addresses, which mean nothing."""
    return parameter.type is None or "long" in parameter.type or parameter.type in ("char", "uchar")


def refuse_addresses(
    parameter: Parameter, raw: bytes, extents: Collection[tuple[int, int]]
) -> None:
    """`extents` are the address and size of each allocation of shared memory."""
    words, ordered = np.frombuffer(raw, np.uint64, len(raw) // 8), sorted(extents)
    starts = np.array([start % 2**64 for start, _ in ordered], np.uint64)
    ends = np.maximum.accumulate(np.array([sum(each) % 2**64 for each in ordered], np.uint64))
    before = np.searchsorted(starts, words, "right") - 1
    if len(found := np.flatnonzero((before >= 0) & (words < ends[before]))):
        raise InputError(
            f"its argument '{parameter.name}' holds a pointer into shared memory, at byte "
            f"{8 * found[0]:,}. A case cannot hold pointers inside its data, as the addresses "
            "differ from run to run. Store offsets there, or choose another launch."
        )
