"""Passes that replace built-in functions with simpler ones, or with plain C."""

import re
from collections.abc import Iterator

from clreduce.passes.support.code import Code
from clreduce.passes.support.places import (
    ASSIGNMENT,
    POSTFIX,
    PREFIX,
    builtin_group,
    fitted,
    is_discarded,
    precedence,
)
from clreduce.passes.support.plan import Part, Plan, remove_item, replace, reshape
from clreduce.syntax.language import builtin
from clreduce.syntax.spelling import name_of
from clreduce.syntax.tree import Call, Expression, Unary
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Handle, Scalar, Vector

_SIMPLER = (
    (r"get_(global|group)_id", "get_local_id"),
    (r"get_(global_size|num_groups)", "get_local_size"),
    (r"(native|half|fast)_(\w+)", r"\2"),
    (r"(convert_[a-z]+\d*)_\w+", r"\1"),
    (r"(read|write)_mem_fence", "mem_fence"),
)


def simplify_builtins(code: Code) -> Iterator[Plan]:
    """Atomics, async copies, loads and stores become plain accesses; others get simpler kin."""
    for call in code.find(Call):
        group, name = builtin_group(call), code.texts[call.first]
        if group is None:
            continue
        for pattern, simpler in _SIMPLER:
            if (match := re.fullmatch(pattern, name)) and builtin(match.expand(simpler)):
                yield replace(call.first, match.expand(simpler))
        yield from _in_plain_c(call, group, name)


def target_of(pointer: Expression) -> tuple[Part, ...]:
    if isinstance(pointer, Unary) and pointer.operator == "&":
        return (pointer.operand,)
    return ("*", pointer) if precedence(pointer) >= PREFIX else ("* (", pointer, ")")


def _in_plain_c(call: Call, group: str, name: str) -> Iterator[Plan]:
    match group, call.arguments:
        case "atomic", [pointer, *rest] if not isinstance(pointee(pointer.type), Handle):
            if not is_discarded(call):
                yield reshape(call, *fitted(call, PREFIX, *target_of(pointer)))
            value = rest[-1] if rest else "1"
            yield reshape(call, *fitted(call, ASSIGNMENT, *target_of(pointer), "=", value))
        case "async", [target, source, _, *_] if is_discarded(call):
            yield reshape(call, *target_of(target), "=", *target_of(source))
        case "vload", [_, pointer] if isinstance(call.type, Vector) and "half" not in name:
            cast = f"( {name_of(call.type)} )"
            yield reshape(call, *fitted(call, PREFIX, cast, *target_of(pointer)))
        case "vstore", [value, _, pointer] if "half" not in name:
            vector = (value,) if precedence(value) == POSTFIX else ("(", value, ")")
            yield replace(call, *target_of(pointer), "=", *vector, ". x")
        case "image", [_, sampler, place] if name.startswith("read_") and _is_whole(place):
            yield remove_item(sampler, call.arguments)
        case "convert", [value] if isinstance(call.type, Scalar):
            yield reshape(call, *fitted(call, PREFIX, f"( {call.type.name} ) (", value, ")"))


def _is_whole(coordinates: Expression) -> bool:
    """An image is read without a sampler only at integer coordinates."""
    kind = coordinates.type.element if isinstance(coordinates.type, Vector) else coordinates.type
    return isinstance(kind, Scalar) and not kind.is_float


_CONVERSION = re.compile(r"%%|%[-+ #0]*\d*(?:\.\d*)?(?:v\d+)?(?:hh|hl|h|l)?[a-zA-Z]")


def simplify_printf(code: Code) -> Iterator[Plan]:
    """Keeps one of the values that a `printf` prints, and none of its other text."""
    for call in code.find(Call):
        if builtin_group(call) != "printf" or not call.arguments:
            continue
        text, *values = call.arguments
        conversions = [c for c in _CONVERSION.findall(code.unit.text(text)) if c != "%%"]
        inside = range(text.first, call.end - 1)
        for conversion, value in zip(conversions, values, strict=False):
            yield reshape(inside, f'"{conversion}\\n" ,', value)
