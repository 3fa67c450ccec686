"""The scalar types, exact rounding to them, and the values at which to try an operation."""

import math
import random
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np

SIGNED = ("char", "short", "int", "long")
INTEGERS = tuple(sign + name for name in SIGNED for sign in ("", "u"))
FLOATS = ("half", "float", "double")
SCALARS = INTEGERS + FLOATS
WIDTHS = ("", "2", "3", "4", "8", "16")
DTYPES = dict(
    zip(
        SCALARS,
        map(np.dtype, ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]),
        strict=True,
    )
)
# The bits of precision, and the exponent of the least normal number.
FORMATS = {"half": (11, -14), "float": (24, -126), "double": (53, -1022)}
INF, NAN = math.inf, math.nan


def split(type):
    """`float4` is ("float", 4)."""
    scalar = type.rstrip("0123456789")
    return scalar, int(type[len(scalar) :] or 1)


def bits(type):
    return 8 * DTYPES[type].itemsize


def signed(type):
    return SIGNED[DTYPES[type].itemsize.bit_length() - 1]


def unsigned(type):
    return "u" + signed(type)


@cache
def bounds(type):
    return int(np.iinfo(DTYPES[type]).min), int(np.iinfo(DTYPES[type]).max)


def wrapped(value, type):
    low, high = bounds(type)
    return (value - low) % (high - low + 1) + low


def saturated(value, type):
    low, high = bounds(type)
    return min(max(value, low), high)


def whole(value, mode):
    return {"rte": round, "rtz": math.trunc, "rtp": math.ceil, "rtn": math.floor}[mode](value)


def exponent(value):
    """That of the leading bit of a fraction."""
    value = abs(value)
    guess = value.numerator.bit_length() - value.denominator.bit_length()
    return guess if value >= Fraction(2) ** guess else guess - 1


def ulp(value, type):
    precision, least = FORMATS[type]
    leading = min(max(exponent(value), least), 1 - least) if value else least
    return Fraction(2) ** (leading - precision + 1)


def rounded(value, type, mode="rte"):
    """The float of this type for an exact value."""
    if isinstance(value, float) and (value == 0 or not math.isfinite(value)):
        return value
    value = Fraction(value)
    step, limit = ulp(value, type), 2 ** (2 - FORMATS[type][1])
    size, sign = abs(whole(value / step, mode) * step), -1.0 if value < 0 else 1.0
    if size < limit:
        return sign * float(size)
    return sign * (INF if mode in ("rte", "rtn" if value < 0 else "rtp") else float(limit - step))


def _integer_edges(type):
    powers = [2**n + d for n in (7, 8, 11, 15, 16, 23, 24, 31, 32, 53, 63) for d in (-1, 0, 1)]
    # Just beside a tie, which a first rounding to a wider type would make a tie.
    ties = [2**60 + 2**36 + 1, 2**60 + 3 * 2**36 - 1, 2**63 + 2**39 + 1, 2051, 65504, 65519, 65520]
    low, high = bounds(type)
    values = {sign * n for n in [*range(5), 64, 6 * 10**9, *powers, *ties] for sign in (1, -1)}
    return sorted(n for n in values | {low, high} if low <= n <= high)


def _float_edges(type):
    two = Fraction(2)
    values = [*(Fraction(n, 4) for n in range(1, 15)), 10, 100, 171, 65504, 65519, 65520, 10**22]
    values += [Fraction(math.pi) * n / 2 for n in (1, 2, 3)]
    halves = (Fraction(n, 2) for n in range(-2, 2))
    values += [2**n + d for d in halves for n in (7, 8, 15, 16, 23, 24, 31, 32, 52, 63, 64)]
    values += [two**n * (1 - two ** -FORMATS[type][0]) for n in (-1, 0, 31, 32, 63, 64)]
    for precision, least in FORMATS.values():
        tiny, top, tie = two ** (least - precision + 1), two ** (2 - least), two**-precision
        values += [tiny / 4, tiny / 2, tiny, 1.5 * tiny, two**least - tiny, two**least]
        values += [top * (1 - tie), top * (1 - tie / 2), 1 + tie, 1 + 2 * tie, 1 + 3 * tie]
        values += [1 + tie + two**-n for n in (23, 52)] + [tiny / 2 * (1 + two**-52)]
    sizes = sorted({0.0, INF, *(rounded(value, type) for value in values)})
    return [sign * size for size in sizes for sign in (1, -1)] + [NAN]


def _main_edges(type, count):
    if type in INTEGERS:
        low, high = bounds(type)
        values = [0, 1, -1, low, high, high // 2 + 1, 2, -2, 3, -3, low + 1, high - 1, bits(type)]
        return list(dict.fromkeys(wrapped(value, type) for value in values))[:count]
    tiny, top = (float(n) for n in (ulp(0, type), np.finfo(DTYPES[type]).max))
    return [0.0, -0.0, 1.0, -1.5, INF, NAN, top, -INF, -1.0, 0.5, 2.0, -2.0, -3.0, tiny][:count]


def _random(type, source):
    if type in INTEGERS:
        size = source.choice((bits(type), source.randint(1, bits(type))))
        return wrapped(source.choice((1, -1)) * source.getrandbits(size), type)
    if source.random() < 0.25:
        return float(np.frombuffer(source.randbytes(bits(type) // 8), DTYPES[type])[0])
    return rounded(source.uniform(-1, 1) * source.choice((1, 1, 4, 30, 1000)), type)


@cache
def samples(types, seed):
    """Operands of these scalar types: edge values, then random ones."""
    source = random.Random(f"{seed} {types}")
    if len(types) == 1:
        rows = product((_integer_edges if types[0] in INTEGERS else _float_edges)(types[0]))
    else:
        rows = product(*(_main_edges(t, {2: 14, 3: 6}.get(len(types), 2)) for t in types))
    return [*rows, *(tuple(_random(type, source) for type in types) for _ in range(64))]
