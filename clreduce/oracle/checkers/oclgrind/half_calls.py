"""Lowers the built-in functions that take or give a `half`."""

import re

from clreduce.instrument.rewrite import Rewrite
from clreduce.instrument.roles import element
from clreduce.oracle.checkers.oclgrind.formats import with_floats_for_halves
from clreduce.oracle.checkers.oclgrind.half_values import (
    as_float,
    cast,
    floats,
    is_half,
    to_half,
    width_of,
)
from clreduce.syntax.language import Builtin
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.tree import Call, Expression, Node
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Scalar, Vector

_ON_BITS = re.compile(r"as_\w+|(bit)?select|shuffle2?|v(load|store)\d+|async_\w+|prefetch|to_\w+")
_HALF_POINTER = re.compile(r"v(load|store)a?_half\w*")
_OVERLOADED = ("math", "common", "geometric", "relational")
_INTEGER_ARGUMENT = {"ldexp": 1, "pown": 1, "rootn": 1, "select": 2, "nan": 0}


def _touches_half(call: Call) -> bool:
    types = [call.type, *(pointee(each.type) or each.type for each in call.arguments)]
    return any(map(is_half, types))


def is_unclear(function: Builtin, call: Call) -> bool:
    if not _touches_half(call):
        return False
    untyped = call.type is None or any(each.type is None for each in call.arguments)
    return untyped or function.group in ("atomic", "pipe", "enqueue", "vendor")


def half_parameters(call: Call) -> list[Expression]:
    """The arguments that the function takes as half, whatever their own type."""
    function = called_builtin(call)
    if function is None or not call.arguments:
        return []
    if re.fullmatch(r"vstore\d+", function.name):
        return call.arguments[:1] if is_half(pointee(call.arguments[-1].type)) else []
    if function.name == "write_imageh":
        return call.arguments[-1:]
    skipped = _INTEGER_ARGUMENT.get(function.name)
    numbers = [each for i, each in enumerate(call.arguments) if i != skipped and element(each.type)]
    vectors = [each.type for each in numbers if isinstance(each.type, Vector)]
    scalars = [
        each.type for each in numbers if isinstance(each.type, Scalar) and each.type.is_float
    ]
    chosen = [*vectors, *scalars, None][0]
    return numbers if function.group in _OVERLOADED and is_half(chosen) else []


def lowered_call(rewrite: Rewrite, call: Call) -> str | None:
    """The same function on floats, unless it only moves bits."""
    function = called_builtin(call)
    if function is None or not _touches_half(call):
        return None
    name = function.name
    if _ON_BITS.fullmatch(name):
        return rewrite.joined(call, {call.callee: name.replace("as_half", "as_ushort")})
    halves = half_parameters(call)
    texts: dict[Node, str] = {
        each: as_float(rewrite.unit, each, rewrite[each])
        for each in call.arguments
        if is_half(each.type) or each in halves
    }
    if _HALF_POINTER.fullmatch(name) and (target := pointee(call.arguments[-1].type)):
        pointer = call.arguments[-1]
        texts[pointer] = f"({target.space} half *)({rewrite[pointer]})"
    elif name == "printf" and (literal := with_floats_for_halves(rewrite.unit, call)):
        texts[call.arguments[0]] = literal
    elif function.group == "image":
        texts[call.callee] = name.replace("imageh", "imagef")
    arguments = [texts.get(each) or rewrite[each] for each in call.arguments]
    width = width_of(call.type)
    if special := _special(rewrite, call, name, arguments):
        return special
    text = rewrite.joined(call, texts)
    if name == "isnormal":
        # The least normal half becomes the least normal float.
        text = f"isnormal({arguments[0]} * 0x1p-112f)"
    if function.returns == "mask" and width:
        return cast(text, "short", width)
    return to_half(text, floats(width)) if is_half(call.type) else text


def _special(rewrite: Rewrite, call: Call, name: str, arguments: list[str]) -> str | None:
    """The functions whose result is not that of the float function, rounded to nearest."""
    if not is_half(call.type):
        return None
    width = width_of(call.type)
    doubles = Vector(Scalar("double"), int(width)) if width else Scalar("double")
    if name.startswith("convert_"):
        rounding = name[-4:] if "_rt" in name else ""
        if element(call.arguments[0].type) == Scalar("double"):
            return to_half(arguments[0], doubles, rounding)
        return to_half(cast(arguments[0], "float", width), floats(width), rounding)
    if name in ("fma", "mad"):
        widened = (cast(f"(float{width})({each})", "double", width) for each in arguments)
        return to_half(f"fma({', '.join(widened)})", doubles)
    if name == "nan":
        return to_half(f"nan(convert_uint{width}({arguments[0]}))", floats(width))
    if name == "nextafter":
        bits = ", ".join(rewrite[each] for each in call.arguments)
        return f"((ushort{width})__half_nextafter{width}({bits}))"
    if name in ("fract", "modf", "sincos"):
        result = "__first > 0x1.FFCp-1f ? 0x1.FFCp-1f : __first" if name == "fract" else "__first"
        first = f"{name}((float{width})({arguments[0]}), &__second)"
        return (
            f"({{ float{width} __second, __first = {first};"
            f" *({arguments[1]}) = {to_half('__second', floats(width))};"
            f" {to_half(result, floats(width))}; }})"
        )
    return None
