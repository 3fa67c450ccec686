"""The text that converts a `half`, held as the bits of a `ushort`, to and from other types."""

import math
import struct

from clreduce.instrument.roles import element
from clreduce.syntax.tree import Expression
from clreduce.syntax.typecheck.conversions import converted
from clreduce.syntax.types import Scalar, Type, Vector
from clreduce.syntax.unit import Unit

HALF = Scalar("half")


def is_half(type: Type | None) -> bool:
    """Whether it is `half`, or a vector of them."""
    return element(type) == HALF


def width_of(type: Type | None) -> str:
    return str(type.width) if isinstance(type, Vector) else ""


def cast(text: str, scalar: str, width: str) -> str:
    """Unlike a `convert_` function, this may be given uninitialised lanes."""
    return f"__builtin_convertvector({text}, {scalar}{width})" if width else f"(({scalar})({text}))"


def bits_of(value: float) -> str:
    return f"((ushort){struct.unpack('H', struct.pack('e', converted(value, HALF)))[0]})"


def to_float(text: str, width: str) -> str:
    # The casts here and below tell our own typer what these functions return.
    return f"((float{width})__half_to_float{width}({text}))"


def to_half(text: str, type: Type | None, rounding: str = "") -> str:
    """An integer that a float cannot hold is too large for a half, and so is rounded once."""
    width = width_of(type)
    text = f"__double_to_odd{width}({text})" if element(type) == Scalar("double") else text
    return f"((ushort{width})__float_to_half{width}{rounding}({text}))"


def floats(width: str) -> Type:
    return Vector(Scalar("float"), int(width)) if width else Scalar("float")


def as_float(unit: Unit, node: Expression, text: str) -> str:
    """A value that is a half, or has been converted to one. A constant stays a constant."""
    value = unit.constant(node)
    if value is None:
        return to_float(text, width_of(node.type))
    number = float(converted(value, HALF) or 0.0) if value else float(value)
    word = "NAN" if math.isnan(number) else "INFINITY" if math.isinf(number) else ""
    return f"({'-' if math.copysign(1, value) < 0 else ''}{word or abs(number).hex() + 'f'})"
