"""The implicit conversions of OpenCL C, between types and between values."""

import ctypes
import math
import struct
from dataclasses import replace
from typing import TypeVar

from clreduce.syntax.language import SCALAR_SIZES
from clreduce.syntax.types import Array, Pointer, Scalar, Type, Vector

T = TypeVar("T", bound=Type)

INT, LONG, ULONG = Scalar("int"), Scalar("long"), Scalar("ulong")
_RANKS = {
    name: rank
    for rank, name in enumerate(("int", "uint", "long", "ulong", "half", "float", "double"))
}
SIGNED_OF_SIZE = {1: "char", 2: "short", 4: "int", 8: "long"}


def unqualified(type: T) -> T:
    """The type without its own address space and qualifiers."""
    if type.space or type.qualifiers:
        return replace(type, space="", qualifiers=frozenset())
    return type


def qualified(type: Type, space: str, qualifiers: frozenset[str] = frozenset()) -> Type:
    """The type in this address space, if one is given, and with these qualifiers too."""
    if space in ("", type.space) and qualifiers <= type.qualifiers:
        return type
    both = replace(type, space=space or type.space, qualifiers=type.qualifiers | qualifiers)
    if isinstance(both, Array):
        return replace(both, element=qualified(both.element, space, qualifiers))
    return both


def decayed(type: Type) -> Type:
    """The type of the value that reading an object of this type gives."""
    return Pointer(type.element) if isinstance(type, Array) else unqualified(type)


def promoted(type: Type | None) -> Type | None:
    """`decayed`, and then an integer narrower than int becomes int. Vectors are not promoted."""
    if isinstance(type, Scalar) and type.name not in _RANKS:
        return INT
    return type and decayed(type)


def common(a: Type | None, b: Type | None) -> Type | None:
    """The type in which an operator works on these operands. None unless both are numbers."""
    if isinstance(a, Scalar) and isinstance(b, Scalar):
        return promoted(a if _RANKS.get(a.name, 0) >= _RANKS.get(b.name, 0) else b)
    if isinstance(a, Vector) and (isinstance(b, Scalar) or a == b):
        return unqualified(a)
    if isinstance(a, Scalar) and isinstance(b, Vector):
        return unqualified(b)
    return None


def truth_type(operand: Type | None) -> Type:
    """What a comparison gives: int, or for a vector as many signed integers of the same size."""
    if isinstance(operand, Vector):
        return Vector(Scalar(SIGNED_OF_SIZE[SCALAR_SIZES[operand.element.name]]), operand.width)
    return INT


def converted(value: int | float, to: Scalar) -> int | float | None:
    """The value after a cast. None for a float too large for an integer, which is undefined."""
    if to.name == "bool":
        return int(value != 0)
    if to.is_float:
        return _rounded(float(value), to.name)
    size = 1 << 8 * SCALAR_SIZES[to.name]
    lowest = -size // 2 if to.is_signed else 0
    if isinstance(value, float):
        return int(value) if math.isfinite(value) and 0 <= int(value) - lowest < size else None
    return (value - lowest) % size + lowest


def _rounded(value: float, precision: str) -> float:
    if precision == "float":
        return ctypes.c_float(value).value
    if precision == "double":
        return value
    try:
        return float(struct.unpack("e", struct.pack("e", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)
