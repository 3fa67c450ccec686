"""The type that each operator, swizzle and built-in function of OpenCL C gives."""

import re
from collections.abc import Callable

from clreduce.syntax.language import ATOMIC_VALUES, SCALAR_SIZES, TYPES, WIDTHS, Builtin
from clreduce.syntax.typecheck.arithmetic import COMPARISONS
from clreduce.syntax.typecheck.conversions import (
    INT,
    LONG,
    SIGNED_OF_SIZE,
    common,
    decayed,
    promoted,
    qualified,
    truth_type,
)
from clreduce.syntax.types import Array, Handle, Pointer, Scalar, Type, Vector, Void

_FLOAT_OF_SIZE = {2: "half", 4: "float", 8: "double"}


def pointee(type: Type | None) -> Type | None:
    if isinstance(type, Array):
        return type.element
    return type.target if isinstance(type, Pointer) else None


def unary_result(operator: str, operand: Type | None) -> Type | None:
    if operand is None:
        return None
    if operator == "&":
        return Pointer(operand)
    if operator == "*":
        return pointee(operand)
    if operator == "!":
        return truth_type(operand)
    return decayed(operand) if operator in ("++", "--") else promoted(operand)


def binary_result(operator: str, left: Type | None, right: Type | None) -> Type | None:
    if operator == ",":
        return right and decayed(right)
    if left is None or right is None:
        return None
    if operator in COMPARISONS:
        return truth_type(common(left, right))
    if operator in ("<<", ">>") and not isinstance(right, Vector):
        return promoted(left)
    if operator in ("<<", ">>") and isinstance(left, Vector):
        return decayed(left)
    pointers = [side for side in (left, right) if pointee(side)]
    if pointers:
        return LONG if len(pointers) == 2 else decayed(pointers[0])
    return common(left, right)


def choice_result(condition: Type | None, then: Type | None, other: Type | None) -> Type | None:
    if then is None or other is None:
        return None
    result = common(then, other)
    if isinstance(condition, Vector) and isinstance(result, Scalar):
        # With a vector for a condition the branches are not promoted.
        return _with_width(decayed(then) if then == other else result, condition.width)
    if result is None and (isinstance(then, Scalar) or isinstance(pointee(then), Void)):
        return decayed(other if pointee(other) else then)  # `then` is a null pointer.
    return result or decayed(then)


def index_result(base: Type | None, index: Type | None) -> Type | None:
    if isinstance(base, Vector):
        return qualified(base.element, base.space, base.qualifiers)
    return pointee(base) or pointee(index)


def lanes(swizzle: str, width: int) -> list[int] | None:
    """Which elements of a vector this wide the swizzle picks. None if it is not a valid one.

    The `hi` and `odd` of a vector of three include a fourth element, whose value is undefined.
    """
    padded = list(range(width + width % 2))
    half = len(padded) // 2
    halves = {"lo": padded[:half], "hi": padded[half:], "even": padded[::2], "odd": padded[1::2]}
    if swizzle in halves:
        return halves[swizzle]
    if re.fullmatch(r"[sS][0-9a-fA-F]+", swizzle):
        picked = [int(digit, 16) for digit in swizzle[1:]]
    elif re.fullmatch(r"[xyzw]+|[rgba]+", swizzle):
        picked = ["xyzwrgba".index(letter) % 4 for letter in swizzle]
    else:
        return None
    return picked if max(picked) < width and len(picked) in (1, *WIDTHS) else None


def swizzle_result(base: Vector, swizzle: str) -> Type | None:
    picked = lanes(swizzle, base.width)
    result = _with_width(base.element, len(picked)) if picked else None
    return result and qualified(result, base.space, base.qualifiers)


def _element(type: Type | None) -> Scalar | None:
    if isinstance(type, Vector):
        return type.element
    return Scalar(type.name) if isinstance(type, Scalar) else None


def _with_width(element: Type | None, width: int) -> Type | None:
    scalar = _element(element)
    return Vector(scalar, width) if scalar and width > 1 else scalar


def _with_element(type: Type, rename: Callable[[Scalar], str | None]) -> Type | None:
    element = _element(type)
    name = rename(element) if element else None
    return _with_width(TYPES.get(name or ""), type.width if isinstance(type, Vector) else 1)


def _signed(element: Scalar) -> str:
    return SIGNED_OF_SIZE[SCALAR_SIZES[element.name]]


def _wider(element: Scalar) -> str:
    wider = SIGNED_OF_SIZE.get(2 * SCALAR_SIZES[element.name], "")
    return wider if element.is_signed else f"u{wider}"


_ELEMENT_RULES: dict[str, Callable[[Scalar], str | None]] = {
    "unsigned": lambda element: f"u{_signed(element)}",
    "signed": _signed,
    "wider": _wider,
    "floats": lambda element: _FLOAT_OF_SIZE.get(SCALAR_SIZES[element.name]),
    "ints": lambda _: INT.name,
}


def _overloaded_type(function: Builtin, arguments: list[Type]) -> Type:
    """The type for which the compiler picks the function's overload."""
    vectors = [type for type in arguments if isinstance(type, Vector)]
    floats = [type for type in arguments if isinstance(type, Scalar) and type.is_float]
    if (vectors or floats) and (vectors or function.group != "native"):
        return (*vectors, *floats)[0]
    if function.group in ("math", "native", "geometric") and function.returns != "floats":
        return TYPES["float"]
    return arguments[0]


def call_result(function: Builtin, arguments: list[Type | None]) -> Type | None:
    """Follows the rules that `grammars/functions.toml` lists."""
    rule = function.returns
    known = [decayed(argument) for argument in arguments if argument]
    if rule in TYPES or not known or len(known) < len(arguments):
        return TYPES.get(rule)
    first, last = known[0], known[-1]
    same = _overloaded_type(function, known)
    if rule in _ELEMENT_RULES:
        return _with_element(same, _ELEMENT_RULES[rule])
    if rule.startswith("load"):
        return _with_width(pointee(last), int(rule.removeprefix("load")))
    if rule.startswith("in_"):
        target = pointee(first)
        return target and Pointer(qualified(target, rule.removeprefix("in_")))
    if rule == "first_promoted":
        return promoted(first)
    if rule == "dimensions":
        return TYPES["int4" if first == Handle("image3d_t") else "int2"]
    if rule == "pointee":
        target = pointee(first)
        if isinstance(target, Handle):
            return TYPES.get(ATOMIC_VALUES.get(target.name, ""))
        return _element(target)
    shuffled = _with_width(first, last.width) if isinstance(last, Vector) else None
    by_rule = {"same": same, "first": first, "mask": truth_type(same), "element": _element(same)}
    return (by_rule | {"shuffled": shuffled, "promoted": promoted(same), "last": last})[rule]
