"""Keeps a case within what Oclgrind's race detector can hold."""

from dataclasses import replace
from math import prod

from clreduce.case.contents import size_of, total_size
from clreduce.case.layout import dtype_of
from clreduce.case.memory import Buffer, Data, Memory, SubBuffer
from clreduce.case.model import Case
from clreduce.case.sequence.effort import needs_version_2
from clreduce.case.steps import Transfer

MAX_RACE_BYTES = 8 << 20
"""The race detector takes 48 bytes for each byte of memory."""
_FEW_ITEMS = 4096
"""Each access beyond a buffer's new end is reported, which takes too long in a larger launch."""


def fits(case: Case) -> bool:
    return total_size(case.memory) <= MAX_RACE_BYTES


def with_short_buffers(case: Case) -> Case | None:
    """The case with only the beginning of each buffer, which is all that a few work-items use.

    It does what the case does if it never reaches beyond them. None where it could not serve.
    """
    is_plain = not any(isinstance(p, SubBuffer | Transfer) for p in case.memory + case.steps)
    is_plain = is_plain and not needs_version_2(case)
    if not is_plain or any(prod(launch.global_size) > _FEW_ITEMS for launch in case.launches):
        return None
    limit = MAX_RACE_BYTES // 8 // len(case.memory)
    short = replace(case, memory=tuple(_shortened(memory, limit) for memory in case.memory))
    return short if fits(short) else None


def _shortened(memory: Memory, limit: int) -> Memory:
    if not isinstance(memory, Buffer) or size_of(memory) <= limit:
        return memory
    element = dtype_of(memory.type).itemsize
    count, contents = max(1, limit // element), memory.contents
    if isinstance(contents, Data):
        contents = Data(contents.raw[: count * element])
    return replace(memory, count=count, contents=contents)
