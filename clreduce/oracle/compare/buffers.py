"""Compares the contents of buffers and images, a slice at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clreduce.case.layout import scalar_name, scalar_views
from clreduce.case.memory import Data, Image, Memory
from clreduce.case.model import Expectation
from clreduce.oracle.compare.elements import Element, element_name
from clreduce.oracle.compare.tolerance import Difference, Tolerance

_SLICE_BYTES = 1 << 20
MAX_RIGHT_VALUES = 16
MAX_STRETCHES = 4

Array = NDArray[Any]


class _Wrong(NamedTuple):
    offset: int
    expected: Any
    actual: Any
    allowed: float
    """What is allowed beyond the tolerance's ULPs, as an absolute error."""


def _elements(raw: bytes, type: Element) -> Array:
    return np.frombuffer(raw, type, len(raw) // type.itemsize)


def _slices(elements: Array) -> Iterator[slice]:
    step = max(_SLICE_BYTES // elements.itemsize, 1)
    return (slice(start, start + step) for start in range(0, len(elements), step))


def _distance(a: Array, b: Array) -> Array:
    """Between floats. NaNs are alike, and are as far from numbers as infinities are."""
    with np.errstate(all="ignore"):
        distance = np.abs(a.astype(np.float64) - b)
    distance[np.isnan(distance)] = np.inf
    distance[(a == b) | (np.isnan(a) & np.isnan(b))] = 0
    return distance


def _channel_distance(a: Array, b: Array, fields: Sequence[int]) -> Array:
    """The largest among the channels that are packed into each integer."""
    shifts, masks = np.cumsum([0, *fields[:-1]]), (1 << np.array(fields)) - 1
    first, second = ((each.astype(np.int64)[..., None] >> shifts) & masks for each in (a, b))
    return np.asarray(np.abs(first - second).max(axis=-1))


class Spread:
    """How far each scalar of a buffer may be off, by what other allowed runs have shown."""

    def __init__(self, type: Element, raw: bytes) -> None:
        self._type = type
        self.views = [
            np.zeros(
                view.shape, np.promote_types(view.dtype, "f4") if view.dtype.kind == "f" else "f4"
            )
            for view in scalar_views(_elements(raw, type))
        ]

    def add(self, before: bytes, after: bytes, factor: float, are_levels: bool) -> None:
        """An integer that moves at all has no right value, unless it is a level of a channel."""
        old, new = _elements(before, self._type), _elements(after, self._type)
        for part in _slices(new):
            pairs = zip(scalar_views(old[part]), scalar_views(new[part]), strict=True)
            for spread, (a, b) in zip(self.views, pairs, strict=True):
                is_gradual = a.dtype.kind == "f" or are_levels
                moved = _distance(a, b) if is_gradual else np.where(a == b, 0, np.inf)
                with np.errstate(all="ignore"):
                    spread[part] = np.fmax(spread[part], factor * moved)


@dataclass(frozen=True)
class Comparison:
    """How one buffer or image is compared."""

    memory: Memory
    type: Element
    tolerance: Tolerance
    integer_slack: float = 0
    finite_only: bool = False
    """Where an infinity or NaN is expected, anything goes."""
    fields: tuple[int, ...] = ()
    """How many bits each channel has, lowest first, where they share an integer."""
    spread: Spread | None = None

    def widened(self, before: bytes, after: bytes, factor: float) -> "Comparison":
        """Also allows so many times the change between two runs."""
        spread = self.spread or Spread(self.type, before)
        spread.add(before, after, factor, self.integer_slack > 0 and not self.fields)
        return replace(self, spread=spread)

    def __call__(self, expected: bytes, actual: bytes) -> Difference | None:
        if expected == actual:
            return None
        right, found = _elements(expected, self.type), _elements(actual, self.type)
        count = 0
        wrong: list[_Wrong] = []
        for part in _slices(right):
            if right[part].view(np.uint8).tobytes() == found[part].view(np.uint8).tobytes():
                continue
            differing = np.zeros(len(right[part]), bool)
            wanted = len(wrong) < MAX_RIGHT_VALUES
            pairs = zip(scalar_views(right[part]), scalar_views(found[part]), strict=True)
            for number, (a, b) in enumerate(pairs):
                spread = self.spread.views[number][part] if self.spread else np.zeros(a.shape)
                mask, allowed = self._wrong(a, b, spread.astype(np.float64))
                differing |= mask.reshape(len(mask), -1).any(axis=1)
                if wanted:
                    wrong += _first_wrong(right, a, b, mask, allowed)
            count += int(differing.sum())
        if not wrong:
            return None
        wrong = sorted(wrong, key=lambda each: each.offset)[:MAX_RIGHT_VALUES]
        offset, should, was, _ = wrong[0]
        element = element_name(self.memory, offset, scalar_name(should.dtype) or "uchar")
        unit = "pixels" if isinstance(self.memory, Image) else "elements"
        found_at = self.memory.name, offset // right.itemsize, count
        return Difference(*found_at, str(should), str(was), self._stretches(wrong), element, unit)

    def _wrong(self, a: Array, b: Array, spread: Array) -> tuple[Array, Array]:
        """Which scalars are wrong, and the absolute error that each was allowed."""
        if a.dtype.kind != "f":
            allowed = spread + self.integer_slack
            if self.fields:
                # An expectation has one slack for the whole word, so it checks the top channel.
                top = 1 << sum(self.fields[:-1])
                return _channel_distance(a, b, self.fields) > allowed, allowed * (2 * top - 1)
            # Unsigned, so that the distance between any two integers fits.
            distance = (np.maximum(a, b) - np.minimum(a, b)).view(f"u{a.itemsize}")
            return distance > allowed, allowed
        tiny = float(np.finfo(a.dtype).tiny)
        with np.errstate(all="ignore"):
            ulp = np.nan_to_num(np.spacing(np.abs(a)).astype(np.float64), posinf=0)
            ulps = self.tolerance.steps * ulp
            allowed = np.where(spread > 0, ulps + spread, 0)
            # Only doubles must have denormals.
            if a.dtype != np.float64:
                allowed = np.where(np.abs(a) < tiny, np.maximum(allowed, tiny), allowed)
            allowed = np.maximum(allowed, self.tolerance.absolute)
        mask = _distance(a, b) > np.maximum(allowed, ulps)
        return mask & np.isfinite(a) if self.finite_only else mask, allowed

    def _stretches(self, wrong: Sequence[_Wrong]) -> tuple[Expectation, ...]:
        stretches: list[Expectation] = []
        name = self.memory.name
        for offset, value, _, allowed in wrong:
            type = scalar_name(value.dtype) or ""
            ulps = self.tolerance.steps if value.dtype.kind == "f" else 0
            new = Expectation(name, type, Data(value.tobytes()), offset, ulps, allowed)
            last = stretches[-1] if stretches else None
            if last and last.type == type and last.offset + len(last.values.raw) == offset:
                values = Data(last.values.raw + new.values.raw)
                stretches[-1] = replace(last, values=values, absolute=max(last.absolute, allowed))
            else:
                stretches.append(new)
        return tuple(stretches[:MAX_STRETCHES])


def _first_wrong(whole: Array, a: Array, b: Array, mask: Array, allowed: Array) -> list[_Wrong]:
    start = a.ctypes.data - whole.ctypes.data
    places = (np.unravel_index(i, mask.shape) for i in np.flatnonzero(mask)[:MAX_RIGHT_VALUES])
    return [
        _Wrong(start + int(np.dot(at, a.strides)), a[at], b[at], float(allowed[at]))
        for at in places
    ]
