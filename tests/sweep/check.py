"""What a sweep is made of: checks, which share kernels, and scenarios, which have their own."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

from clreduce.case.model import Case
from tests.sweep.numbers import rounded, split, ulp

ANY = None
"""What a model gives where the specification leaves the result open."""


@dataclass(frozen=True, eq=False)
class Near:
    """An exact result, which a float need only be near."""

    value: Fraction
    ulps: float | None
    """The specification's bound. None where it has none."""
    scale: Fraction = Fraction(0)
    """Where terms may cancel, the size of those terms, whose ULP then counts."""


@dataclass(frozen=True)
class Usual:
    """A result that the reference should give, although a device may give any."""

    expected: object


@dataclass(frozen=True)
class Check:
    """An expression in `a`, `b` and `c` that gives `r`, and may store `s` too."""

    operation: str
    """A built-in's name, an operator, or a cast such as `(float)`."""
    expression: str
    operands: tuple[str, ...]
    results: tuple[str, ...]
    model: Callable
    """From a lane of each operand to a lane of `r`, or to a tuple with one of `s`."""
    type: str = ""
    """The scalar type that a failure leaves unverified. Default: that of `a`."""
    whole: bool = False
    """The model takes and gives whole vectors, as lists."""

    @property
    def subject(self):
        return self.type or split(self.operands[0])[0]

    def __str__(self):
        return f"{self.expression} on {', '.join(self.operands)}"


@dataclass(frozen=True)
class Scenario:
    case: Case
    verify: Callable
    """From the observation to (operation, subject, complaint or None) for each thing tried."""


def is_right(found, expected, type, bound):
    """`bound` gives the ULPs to allow, from the specification's and the type."""
    if expected is ANY:
        return True
    if isinstance(expected, Usual):
        return bound(None, "float") is None or is_right(found, expected.expected, type, bound)
    if isinstance(expected, set):
        return found in expected
    if isinstance(expected, Near):
        ulps = bound(expected.ulps, type)
        if ulps is None:
            return True
        low, high = _interval(expected, type, ulps)
        return low <= found <= high
    if isinstance(expected, float) and (math.isnan(expected) or expected == 0):
        return repr(float(found)) == repr(expected)
    return found == expected


@cache
def _interval(near, type, ulps):
    error = Fraction(ulps) * ulp(max(abs(near.value), near.scale), type)
    low, high = near.value - error, near.value + error
    # Past the largest float, both it and infinity are near.
    ends = [rounded(low, type, "rtp"), rounded(high, type, "rtn")]
    ends += [end for end in (rounded(low, type), rounded(high, type)) if math.isinf(end)]
    return min(ends), max(ends)
