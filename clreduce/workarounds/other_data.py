"""The same launches on other data, which may take a program down other paths."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from clreduce.case.contents import flat_type, initial_bytes, storage_type
from clreduce.case.edit import without_outcome
from clreduce.case.layout import dtype_of, scalar_views
from clreduce.case.memory import Buffer, Data, Image
from clreduce.case.model import Case
from clreduce.case.steps import Launch, Value

_SMALL = 4
"""Small numbers are the likeliest to be valid as indexes, counts and selectors."""


def other_data(case: Case) -> Iterator[Case]:
    """Some will make the program undefined, and the caller must leave those out."""
    case = without_outcome(case)
    small, shuffled = _with_contents(case, _small), _with_contents(case, _shuffled)
    variants = (
        small,
        _with_integers(small, lambda number: 0 if number == 1 else number + (number in (0, 2, 3))),
        _with_integers(shuffled, lambda number: 2 if number == 1 else number - (1 < number < 9)),
        shuffled,
    )
    return (variant for variant in dict.fromkeys(variants) if variant != case)


def _with_contents(case: Case, change: Callable[[Buffer | Image], bytes]) -> Case:
    def changed(memory: Buffer | Image) -> Buffer | Image:
        raw = change(memory)
        return memory if raw == initial_bytes(memory) else replace(memory, contents=Data(raw))

    memory = (changed(each) if isinstance(each, Buffer | Image) else each for each in case.memory)
    return replace(case, memory=tuple(memory))


def _small(memory: Buffer | Image) -> bytes:
    elements = np.frombuffer(bytearray(initial_bytes(memory)), dtype_of(storage_type(memory)))
    random = np.random.default_rng(len(elements))
    for view in scalar_views(elements):
        numbers = random.integers(0, 16 * _SMALL, view.shape, np.uint8)
        view[...] = (numbers + 1) / 16 if view.dtype.kind == "f" else numbers % _SMALL
    return elements.tobytes()


def _shuffled(memory: Buffer | Image) -> bytes:
    size = dtype_of(memory.type if isinstance(memory, Buffer) else storage_type(memory)).itemsize
    rows = np.frombuffer(initial_bytes(memory), np.uint8).reshape(-1, size)
    return np.random.default_rng(len(rows)).permutation(rows).tobytes()


def _with_integers(case: Case, change: Callable[[int], int]) -> Case:
    """Flags and modes are small integers. Larger ones are mostly sizes, and must stay."""

    def changed(value: Value) -> Value:
        kind = dtype_of(flat_type(value.type))
        if kind.kind not in "iu" or kind.itemsize != len(value.raw):
            return value
        number = change(int(np.frombuffer(value.raw, kind)[0]))
        return replace(value, raw=np.array(number, kind).tobytes())

    def with_others(launch: Launch) -> Launch:
        arguments = (
            changed(each) if isinstance(each, Value) else each for each in launch.arguments
        )
        return replace(launch, arguments=tuple(arguments))

    return case.with_each(Launch, with_others)
