"""Turns the right values that a user gives into expectations, which leave out all padding."""

from clreduce.case.layout import built_in, dtype_of, scalar_name, scalars_in
from clreduce.case.memory import Data
from clreduce.case.model import Expectation
from clreduce.errors import InputError

MAX_STRETCHES = 20_000


def expectations_of(memory: str, type: str, values: Data, offset: int = 0) -> list[Expectation]:
    """One for each unbroken stretch of scalars of one type."""
    known = built_in(type)
    if known and known[1] != 3:
        return [Expectation(memory, known[0], values, offset)]
    dtype, raw = dtype_of(type), values.raw
    scalars = [(at, scalar_name(each) or "", each.itemsize) for at, each in scalars_in(dtype)]
    stretches: list[tuple[str, int, int]] = []
    for element in range(0, len(raw), dtype.itemsize):
        for at, name, size in scalars:
            start = element + at
            goes_on = stretches and stretches[-1][::2] == (name, start)
            stretches.append((name, stretches.pop()[1] if goes_on else start, start + size))
        if len(stretches) > MAX_STRETCHES:
            raise InputError(
                f"Right values of type {type[:80]} can be given for the first "
                f"{element // dtype.itemsize:,} elements at most. Give fewer."
            )
    return [Expectation(memory, name, Data(raw[a:b]), offset + a) for name, a, b in stretches]
