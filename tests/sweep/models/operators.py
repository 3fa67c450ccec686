"""The operators, and the named constants."""

import math
import operator
from fractions import Fraction
from functools import partial
from itertools import product

from clreduce.syntax.language import CONSTANT_TYPES, constant_value
from tests.sweep.check import ANY, Check
from tests.sweep.models.common import truths
from tests.sweep.models.conversions import conversion
from tests.sweep.models.math import calls, divide, fused, near, negative
from tests.sweep.numbers import (
    FLOATS,
    INTEGERS,
    SCALARS,
    SIGNED,
    WIDTHS,
    bits,
    rounded,
    signed,
    wrapped,
)

_TESTS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "&&": lambda x, y: bool(x and y),
    "||": lambda x, y: bool(x or y),
}
_ON_INTEGERS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda x, y: math.trunc(Fraction(x, y)),
    "%": lambda x, y: x - y * math.trunc(Fraction(x, y)),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
}
_ON_FLOATS = {
    "+": lambda x, y: fused(1.0, x, y),
    "-": lambda x, y: fused(1.0, x, -y),
    "*": lambda x, y: fused(x, y, -0.0 if negative(x) != negative(y) else 0.0),
    "/": divide,
}


def _binary(symbol, type, x, y):
    if type in FLOATS:
        exact = _ON_FLOATS[symbol](x, y)
        is_exact = symbol != "/" or type == "double"
        return rounded(exact, type) if is_exact else near(exact, 1 if type == "half" else 2.5)
    if symbol in "/%" and (y == 0 or wrapped(x * y, type) != x * y == -x):
        return ANY
    exact = _ON_INTEGERS[symbol](x, y % bits(type) if symbol in ("<<", ">>") else y)
    overflows = type in SIGNED and symbol in "+-*" and wrapped(exact, type) != exact
    return ANY if overflows else wrapped(exact, type)


def _promoted(type):
    return "int" if type in INTEGERS and bits(type) < 32 else type


def _stored(function, type, *operands):
    result = function(*operands)
    return conversion(type)(result) if isinstance(result, int | float) else result


def _arithmetic(type):
    for symbol in _ON_FLOATS if type in FLOATS else _ON_INTEGERS:
        lanes, scalar = (partial(_binary, symbol, each) for each in (type, _promoted(type)))
        plain, update = {"expression": f"a {symbol} b"}, {"expression": f"a {symbol}= b"}
        yield from calls(symbol, "T T", _promoted(type), scalar, type, [""], **plain)
        yield from calls(symbol, "T T", "T", partial(_stored, scalar, type), type, [""], **update)
        yield from calls(symbol, "T T", "T", lanes, type, WIDTHS[1:], **plain)
        yield from calls(symbol, "T T1", "T", lanes, type, ["3"], **update)
    for width, computed in (([""], _promoted(type)), (WIDTHS[1:], type)):
        one = 1.0 if type in FLOATS else 1
        minus = operator.neg if type in FLOATS else partial(_binary, "-", computed, 0)
        yield from calls("-", "T", computed, minus, type, width, expression="-a")
        yield from calls("+", "T", computed, operator.pos, type, width, expression="+a")
        if type in INTEGERS:
            flip = partial(_binary, "^", computed, -1)
            yield from calls("~", "T", computed, flip, type, width, expression="~a")
        for symbol in ("++", "--") if type in INTEGERS or width == [""] else ():
            step = partial(_stored, partial(_binary, symbol[0], computed, y=one), type)
            yield from calls(symbol, "T", "T", step, type, width, expression=f"{symbol}a")
            yield from calls(symbol, "T", "T", step, type, width, expression=f"(a{symbol}, a)")
            yield from calls(symbol, "T", "T", operator.pos, type, width, expression=f"a{symbol}")


def _mixed(left, right):
    """Both operands are converted to their common type first."""
    order = ("int", "uint", "long", "ulong", *FLOATS)
    common = max(_promoted(left), _promoted(right), key=order.index)
    to = conversion(common)

    def add(x, y):
        return _binary("+", common, to(x), to(y))

    yield Check("+", "a + b", (left, right), (common,), add)
    yield Check("+", "a += b", (left, right), (left,), partial(_stored, add, left))
    yield Check("<", "a < b", (left, right), ("int",), lambda x, y: int(to(x) < to(y)))
    choose = lambda x, y, z: to(x if z else y)  # noqa: E731
    yield Check("?:", "c ? a : b", (left, right, "int"), (common,), choose)


def checks():
    for type in SCALARS:
        yield from _arithmetic(type)
        for symbol, test in _TESTS.items():
            yield from truths(symbol, "T T", test, type, expression=f"a {symbol} b")
        yield from truths("!", "T", operator.not_, type, expression="!a")
        operands, choose = f"T T {signed(type)}", lambda x, y, z: x if z < 0 else y
        yield from calls("?:", operands, "T", choose, type, WIDTHS[1:], expression="c ? a : b")
        tested = "({ int t = 0; if (a) t = 1; for (; a; a = 0) t += 2; t; })"
        yield Check("if", tested, (type,), ("int",), lambda x: 3 * bool(x))
    for left, right in product(SCALARS, SCALARS):
        yield from _mixed(left, right) if left != right else ()
    for name, type in CONSTANT_TYPES.items():
        if (value := constant_value(name)) is not None and type.name != "bool":
            model = partial(conversion(type.name), value)
            yield Check("constants", name, (), (type.name,), model, type.name)
