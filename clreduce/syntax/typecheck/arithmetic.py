"""Reads literals, and computes what C's operators make of numbers of a given type."""

import math
import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from clreduce.syntax.language import SCALAR_SIZES
from clreduce.syntax.typecheck.conversions import INT, common, converted, promoted
from clreduce.syntax.types import Scalar, Type

PRECEDENCE = {
    symbol: level
    for level, symbols in enumerate(
        ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"), 1
    )
    for symbol in symbols.split()
}
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}


def _quotient(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


_ON_FLOATS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_ON_INTEGERS = _ON_FLOATS | {
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
}

_INTEGER = re.compile(
    r"(?:0x(?P<x>[\da-f]+)|0b(?P<b>[01]+)|(?P<o>0[0-7]*)|(?P<d>[1-9]\d{0,19}))(ul{0,2}|l{1,2}u?|)",
    re.ASCII,
)
_FLOAT = re.compile(
    r"(0x(?:[\da-f]++\.?[\da-f]*+|\.[\da-f]++)p[+-]?\d++|(?:\d++\.\d*+|\.\d++)(?:e[+-]?\d++)?"
    r"|\d++e[+-]?\d++)([fhl]?)",
    re.ASCII,
)
_CHARACTER = re.compile(r"\\x([\da-fA-F]+)|\\([0-7]{1,3})|\\(.)|(.)")
_ESCAPES = {"a": 7, "b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "e": 27}


class Number(NamedTuple):
    value: int | float
    type: Scalar


def number(value: int | float | None, type: Type | None) -> Number | None:
    """The value as this type, or None if there is no such scalar."""
    if value is None or not isinstance(type, Scalar):
        return None
    result = converted(value, type)
    return None if result is None else Number(result, type)


def characters(literal: str) -> list[int]:
    """The bytes between the quotes of a character or string literal."""
    codes: list[int] = []
    for hexadecimal, octal, escape, plain in _CHARACTER.findall(literal.lstrip("LuU8")[1:-1]):
        if hexadecimal or octal:
            codes.append(int(hexadecimal or octal, 16 if hexadecimal else 8) & 255)
        elif escape in _ESCAPES:
            codes.append(_ESCAPES[escape])
        else:
            codes += (escape or plain).encode(errors="replace")
    return codes


@lru_cache(maxsize=4096)
def read_literal(text: str) -> Number | None:
    """The value and type of a number or a character. None for any other token."""
    if len(text) > 2 and text[-1] == text.lstrip("LuU")[0] == "'":
        code = int.from_bytes(characters(text)[-4:])
        return number(code - 256 if 128 <= code < 256 else code, INT)
    if match := _INTEGER.fullmatch(text.lower()):
        return _integer(match)
    if match := _FLOAT.fullmatch(text.lower()):
        try:
            value = float.fromhex(match[1]) if "x" in match[1] else float(match[1])
        except OverflowError:
            value = math.inf
        return number(value, Scalar({"f": "float", "h": "half"}.get(match[2], "double")))
    return None


def _integer(match: re.Match[str]) -> Number | None:
    bases = {"x": 16, "b": 2, "o": 8, "d": 10}
    value = next(int(match[form], base) for form, base in bases.items() if match[form])
    suffix = match[5]
    if "u" in suffix:
        names = ["uint", "ulong"]
    else:
        names = ["int", "long", "ulong"] if match["d"] else ["int", "uint", "long", "ulong"]
    types = (Scalar(name) for name in names if "long" in name or "l" not in suffix)
    return next((Number(value, type) for type in types if converted(value, type) == value), None)


def apply_unary(symbol: str, operand: Number) -> Number | None:
    value, type = operand.value, promoted(operand.type)
    if symbol == "!":
        return Number(int(not value), INT)
    if symbol == "~" and isinstance(value, int):
        return number(~value, type)
    return number({"+": value, "-": -value}.get(symbol), type)


def apply_binary(symbol: str, left: Number, right: Number) -> Number | None:
    """None for a division by zero, and for an operator that these types do not have."""
    if symbol in ("<<", ">>") and isinstance(right.value, int):
        type = promoted(left.type)
        # OpenCL C takes a shift's count modulo the width, where C leaves it undefined.
        right = Number(right.value % (8 * max(SCALAR_SIZES[left.type.name], 4)), right.type)
    else:
        type = common(left.type, right.type)
    a, b = number(left.value, type), number(right.value, type)
    if a is None or b is None or (symbol in ("/", "%") and not b.value):
        return None
    if symbol in COMPARISONS:
        return Number(int(COMPARISONS[symbol](a.value, b.value)), INT)
    function = (_ON_FLOATS if a.type.is_float else _ON_INTEGERS).get(symbol)
    return number(function(a.value, b.value), type) if function else None
