"""The common, geometric and relational functions on floats, and those that only move bits."""

import math
import operator
from fractions import Fraction
from functools import partial

import mpmath as mp

from tests.sweep.check import ANY, Check, Usual
from tests.sweep.models.math import calls, extreme, near, negative, ulps_of
from tests.sweep.numbers import (
    FLOATS,
    FORMATS,
    NAN,
    SCALARS,
    SIGNED,
    WIDTHS,
    bits,
    signed,
    unsigned,
    wrapped,
)


def _finite(function):
    """The specification says nothing of other operands."""

    def model(*operands):
        values = [x for each in operands for x in (each if isinstance(each, list) else [each])]
        if all(map(math.isfinite, values)):
            return function(*operands)
        return ANY

    return model


def _mix(x, y, a):
    x, y, a = map(Fraction, (x, y, a))
    size = max(abs(x), abs(y))
    return near(x + (y - x) * a, None, 2 * size or 1) if 0 <= a <= 1 and size < 2**1022 else ANY


def _smoothstep(low, high, x):
    low, high, x = map(Fraction, (low, high, x))
    if not 0 < high - low < 2**1023:
        return ANY
    t = min(max((x - low) / (high - low), Fraction(0)), Fraction(1))
    return near(t * t * (3 - 2 * t), None, 1)


def _clamp(x, low, high):
    if not low <= high:
        return ANY
    result = min(max(low if math.isnan(x) else x, low), high)
    return result or {0.0}


def _common():
    for other in ("T", "T1"):
        yield "max", f"T {other}", _finite(partial(extreme, max))
        yield "min", f"T {other}", _finite(partial(extreme, min))
        yield "clamp", f"T {other} {other}", _clamp
        yield "mix", f"T T {other}", _finite(_mix)
        yield "step", f"{other} T", lambda edge, x: 0.0 if x < edge else 1.0
        yield "smoothstep", f"{other} {other} T", _finite(_smoothstep)
    yield "sign", "T", lambda x: 0.0 if math.isnan(x) else math.copysign(x != 0, x)


def _products(pairs):
    """Their sum, where no product overflows even a double."""
    if not all(math.isfinite(x * y * 4) for x, y in pairs):
        return ANY
    terms = [Fraction(x) * Fraction(y) for x, y in pairs]
    return near(sum(terms), None, sum(map(abs, terms))) or {0.0}


def _cross(a, b):
    lanes = [_products([(a[i], b[j]), (-a[j], b[i])]) for i, j in ((1, 2), (2, 0), (0, 1))]
    return [*lanes, 0.0][: len(a)]


def _length(ulps, a, b=None):
    b = b or [0.0] * len(a)
    if not all(map(math.isfinite, a + b)):
        return [ANY]
    return [near(mp.norm([mp.mpf(x) - y for x, y in zip(a, b, strict=True)]), ulps)]


def _normalize(ulps, a):
    if any(map(math.isnan, a)):
        return [NAN] * len(a)
    if any(map(math.isinf, a)):
        a = [math.copysign(math.isinf(x), x) for x in a]
    return [near(x / mp.norm(a), ulps) if x else x for x in a]


def _usual(model, *operands):
    return [Usual(lane) for lane in model(*operands)]


def _geometric(type):
    yield "dot", "T T", "T1", lambda a, b: [_products(list(zip(a, b, strict=True)))]
    for name, operands, results, function in [
        ("length", "T", "T1", _length),
        ("distance", "T T", "T1", _length),
        ("normalize", "T", "T", _normalize),
    ]:
        model = partial(function, ulps_of(name, type))
        yield name, operands, results, model
        if type == "float":
            yield f"fast_{name}", operands, results, partial(_usual, model)


def _relations(type):
    yield "isequal", operator.eq
    yield "isnotequal", operator.ne
    yield "isgreater", operator.gt
    yield "isgreaterequal", operator.ge
    yield "isless", operator.lt
    yield "islessequal", operator.le
    yield "islessgreater", lambda x, y: x < y or x > y
    yield "isordered", lambda x, y: x == x and y == y
    yield "isunordered", lambda x, y: x != x or y != y
    yield "isfinite", math.isfinite
    yield "isinf", math.isinf
    yield "isnan", math.isnan
    yield "isnormal", lambda x: 2.0 ** FORMATS[type][1] <= abs(x) < math.inf
    yield "signbit", negative


def truths(name, operands, test, type, **rest):
    """True is 1 in an int, and -1 in a vector's lane."""
    yield from calls(name, operands, "int", lambda *x: int(test(*x)), type, [""], **rest)
    yield from calls(name, operands, signed(type), lambda *x: -test(*x), type, WIDTHS[1:], **rest)


def _pick(*vectors):
    lanes = [lane for vector in vectors[:-1] for lane in vector]
    return [lanes[index % len(lanes)] for index in vectors[-1]]


def _moves(type):
    """The operands come as integers, so that a NaN's bits count too."""
    plain, top = unsigned(type), 1 << bits(type) - 1
    for n in WIDTHS:
        a, b, c = (f"as_{type}{n}({name})" for name in "abc")

        def check(name, arguments, operands, model, width=n, **rest):
            expression = f"as_{plain}{width}({name}({', '.join(arguments)}))"
            return Check(name, expression, operands, (plain + width,), model, type, **rest)

        yield check("bitselect", [a, b, c], (plain + n,) * 3, lambda x, y, z: x & ~z | y & z)
        for mask in (plain, signed(type)):
            chosen = (lambda x, y, z: y if z & top else x) if n else lambda x, y, z: y if z else x
            yield check("select", [a, b, "c"], (plain + n, plain + n, mask + n), chosen)
        for m in ("2", "4", "8", "16") if n not in ("", "3") else ():
            yield check("shuffle", [a, "b"], (plain + n, plain + m), _pick, m, whole=True)
            operands = (plain + n, plain + n, plain + m)
            yield check("shuffle2", [a, b, "c"], operands, _pick, m, whole=True)


def _reinterpretations():
    types = [(scalar, n, bits(scalar) * int(n or 1)) for scalar in SCALARS for n in WIDTHS]
    aliases = {"size_t": "ulong", "uintptr_t": "ulong", "ptrdiff_t": "long", "intptr_t": "long"}
    for alias, type in aliases.items():
        model = partial(wrapped, type=type)
        yield Check(f"as_{alias}", f"as_{alias}(a)", ("long",), (type,), model)
    for scalar, n, size in types:
        # Where the number of lanes changes, the result is the device's choice.
        for other, m, _ in (each for each in types if each[1:] == (n, size)):
            expression = f"as_{unsigned(scalar)}{n}(as_{scalar}{n}(as_{other}{m}(a)))"
            operands, results = (signed(other) + m,), (unsigned(scalar) + n,)
            model = partial(wrapped, type=unsigned(scalar))
            yield Check(f"as_{scalar}{n}", expression, operands, results, model, other)
    yield Check("as_uint", "as_uint(a)", ("uchar4",), ("uint",), _little_endian, whole=True)


def _little_endian(lanes):
    return [Usual(int.from_bytes(bytes(lanes), "little"))]


def checks():
    for type in FLOATS:
        for name, operands, model in _common():
            yield from calls(name, operands, "T", model, type)
        for function in _geometric(type):
            yield from calls(*function, type, WIDTHS[:4], whole=True)
        yield from calls("cross", "T T", "T", _cross, type, ("3", "4"), whole=True)
        for name, test in _relations(type):
            is_unary = name in ("isfinite", "isinf", "isnan", "isnormal", "signbit")
            yield from truths(name, "T" if is_unary else "T T", test, type)
    for type in SIGNED:
        yield from calls("any", "T", "int1", lambda a: [int(min(a) < 0)], type, whole=True)
        yield from calls("all", "T", "int1", lambda a: [int(max(a) < 0)], type, whole=True)
    for type in SCALARS:
        yield from _moves(type)
    yield from _reinterpretations()
