"""Conversions: by `convert_`, by a cast, implicit, and through memory that holds halves."""

import math
from fractions import Fraction
from functools import cache
from itertools import product

from tests.sweep.check import ANY, Check
from tests.sweep.numbers import (
    FLOATS,
    SCALARS,
    WIDTHS,
    bounds,
    rounded,
    saturated,
    whole,
    wrapped,
)

ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")


@cache
def conversion(to, rounding="", saturates=False):
    def model(x):
        if to in FLOATS:
            return rounded(x, to, rounding[1:] or "rte")
        if isinstance(x, int):
            return saturated(x, to) if saturates else wrapped(x, to)
        if not math.isfinite(x):
            return (0 if math.isnan(x) else bounds(to)[x > 0]) if saturates else ANY
        n = whole(Fraction(x), rounding[1:] or "rtz")
        return saturated(n, to) if saturates or saturated(n, to) == n else ANY

    return model


def _implicit(source, to):
    """Each place where a scalar is converted."""
    yield f"({to})a", to
    yield "a", to
    yield f"({to}4)a", f"{to}4"
    yield f"({to}2)(a, a)", f"{to}2"
    yield f"({{ struct {{ int i; {to} x[2]; }} t = {{0, 0, a}}; t.x[1]; }})", to
    yield f"({{ {to} t; t = a; }})", to


def checks():
    for source, to in product(SCALARS, SCALARS):
        for n, sat, rounding in product(WIDTHS, ("", "_sat"), ROUNDINGS):
            if not (sat and to in FLOATS):
                name, model = f"convert_{to}{n}{sat}{rounding}", conversion(to, rounding, bool(sat))
                yield Check(name, f"{name}(a)", (source + n,), (to + n,), model)
        for expression, result in _implicit(source, to):
            yield Check(f"({to})", expression, (source,), (result,), conversion(to))
    for type in SCALARS:
        yield Check("(bool)", "(int)(bool)a", (type,), ("int",), lambda x: int(x != 0))
        model = lambda x, type=type: conversion(type)(int(x != 0))  # noqa: E731
        yield Check(f"({type})", f"({type})(bool)a", ("int",), (type,), model, "bool")
