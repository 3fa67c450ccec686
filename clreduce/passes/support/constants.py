"""Spells a value so that it can stand in for an expression."""

import math
from collections.abc import Sequence

import numpy as np

from clreduce.passes.support.places import (
    POSTFIX,
    PREFIX,
    as_value,
    fits,
    fitted,
    is_converted,
    is_discarded,
    is_tested,
)
from clreduce.passes.support.plan import Part
from clreduce.syntax.operands import clothed
from clreduce.syntax.spelling import name_of
from clreduce.syntax.tree import Binary, Expression
from clreduce.syntax.typecheck.conversions import INT
from clreduce.syntax.types import Pointer, Scalar, Type, Vector

Number = int | float
_SUFFIXES = {"uint": "u", "long": "l", "ulong": "ul"}


def literal(value: Number, kind: Scalar) -> str:
    """The value, spelt with exactly that type."""
    if kind.is_float and not math.isfinite(value):
        text = "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
        return text if kind.name == "float" else f"( {kind.name} ) {text}"
    if kind.name == "double":
        return repr(float(value))
    if kind.is_float:
        text = f"{np.float32(value)}f"
        return text if kind.name == "float" else f"( half ) {text}"
    if kind.name in ("int", "long") and value == (-(2**31) if kind == INT else -(2**63)):
        return f"{kind.name.upper()}_MIN"
    text = f"{int(value)}{_SUFFIXES.get(kind.name, '')}"
    return text if kind == INT or kind.name in _SUFFIXES else f"( {kind.name} ) {text}"


def plain(value: Number, kind: Scalar) -> str:
    """The value as briefly as it can be spelt where it will be converted to that type."""
    return str(int(value)) if abs(value) < 2**31 and value == int(value) else literal(value, kind)


def initial_value(kind: Type | None, value: Number = 0) -> str:
    """An initializer for a variable of that type."""
    if isinstance(kind, Scalar | Vector):
        return plain(value, kind if isinstance(kind, Scalar) else kind.element)
    return "0" if isinstance(kind, Pointer) else "{ 0 }"


def constant_for(place: Expression, lanes: Sequence[Number]) -> tuple[Part, ...] | None:
    """What to write in place of the expression. None if its type has no such constant."""
    kind = as_value(place.type)
    loose = is_converted(place) or is_discarded(place) or is_tested(place)
    if isinstance(kind, Vector):
        if len(set(lanes)) == 1 and loose:
            return (plain(lanes[0], kind.element),)
        lanes = lanes[:1] if len(set(lanes)) == 1 else lanes
        items = " , ".join(plain(lane, kind.element) for lane in lanes)
        return fitted(place, PREFIX, f"( {name_of(kind)} ) ( {items} )")
    if isinstance(kind, Scalar):
        narrow = not kind.is_float and kind.name not in _SUFFIXES
        text = (plain if loose or (narrow and fits(INT, place)) else literal)(lanes[0], kind)
        return fitted(place, PREFIX if text[0] in "(-" else POSTFIX, text)
    parent = clothed(place).parent
    compared = isinstance(parent, Binary) and parent.operator in ("==", "!=")
    if kind is None or is_discarded(place) or (isinstance(kind, Pointer) and (loose or compared)):
        return ("0",) if kind and lanes[0] == 0 else None if kind else (str(lanes[0]),)
    return None
