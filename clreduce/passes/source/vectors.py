"""Passes that narrow vectors, swizzles and vector literals."""

import re
from collections import defaultdict
from collections.abc import Iterator

from clreduce.passes.source.types import respell
from clreduce.passes.support.code import Code
from clreduce.passes.support.places import builtin_group, fits
from clreduce.passes.support.plan import Plan, replace, reshape, together
from clreduce.syntax.tree import Call, Member, Specifiers, VectorLiteral
from clreduce.syntax.types import Scalar, Vector


def _name(element: Scalar, width: int) -> str:
    return f"{element.name}{width if width > 1 else ''}"


def narrow_vectors(code: Code) -> Iterator[Plan]:
    """All vectors of one width become scalars or pairs; a vector's elements become `int`."""
    groups: dict[int, list[tuple[Specifiers, Vector]]] = defaultdict(list)
    for specifiers in code.find(Specifiers):
        if isinstance(specifiers.type, Vector) and specifiers.base:
            groups[specifiers.type.width].append((specifiers, specifiers.type))
    for width, group in groups.items():
        for new in (n for n in (1, 2) if n < width):
            uses = list(_narrowed_uses(code, width, new))
            if None not in uses:
                plans = [respell(code, s, _name(kind.element, new)) for s, kind in group]
                yield together(plans).along_with(filter(None, uses))
    others = [
        (s, kind) for group in groups.values() for s, kind in group if kind.element.name != "int"
    ]
    # Most built-in functions take or give only one kind of element.
    calls = [call for call in code.find(Call) if builtin_group(call)]
    if others and not any(isinstance(call.type, Vector) or call.arguments[1:] for call in calls):
        yield together([respell(code, s, f"int{kind.width}") for s, kind in others])


def _has_width(kind: object, width: int) -> bool:
    return isinstance(kind, Vector) and kind.width == width


def _narrowed_uses(code: Code, width: int, new: int) -> Iterator[Plan | None]:
    for swizzle in code.find(Member):
        to_narrow, narrows = _has_width(swizzle.base.type, width), _has_width(swizzle.type, width)
        if swizzle.arrow and _has_width(getattr(swizzle.base.type, "target", None), width):
            yield None
        elif to_narrow and (narrows or isinstance(swizzle.type, Scalar)):
            whole = narrows or new == 1
            yield reshape(swizzle, swizzle.base) if whole else replace(swizzle.end - 1, "y")
        elif to_narrow:
            yield reshape(swizzle, swizzle.base) if _has_width(swizzle.type, new) else None
        elif narrows:
            yield replace(swizzle.end - 1, "xy"[:new])
    for vector in code.find(VectorLiteral):
        if _has_width(vector.type, width):
            yield _one_item(vector)
        elif any(_has_width(item.type, width) for item in vector.items):
            yield None
    for call in code.find(Call):
        callee = code.texts[call.first]
        involved = any(_has_width(node.type, width) for node in (call, *call.arguments))
        if involved and (builtin_group(call) == "image" or callee in ("cross", "shuffle")):
            yield None
        elif builtin_group(call) in ("convert", "reinterpret") and _has_width(call.type, width):
            yield replace(call.first, re.sub(r"\d+", str(new) if new > 1 else "", callee))
        elif builtin_group(call) in ("vload", "vstore") and str(width) in callee:
            yield replace(call.first, callee.replace(str(width), str(new))) if new > 1 else None


def _one_item(vector: VectorLiteral) -> Plan:
    inside = range(vector.items[0].first, vector.items[-1].end)
    scalar = next((item for item in vector.items if isinstance(item.type, Scalar)), None)
    return reshape(inside, scalar or "0")


def simplify_vector_literals(code: Code) -> Iterator[Plan]:
    """`(int4)(a, b, c, d)` becomes `(int4)(a)`, and so on for each scalar."""
    for vector in code.find(VectorLiteral):
        inside = range(vector.items[0].first, vector.items[-1].end)
        for item in vector.items if len(vector.items) > 1 else ():
            if isinstance(item.type, Scalar):
                yield reshape(inside, item)


def simplify_swizzles(code: Code) -> Iterator[Plan]:
    """`v.wzy.x` becomes `v.x`, and `v.s3` becomes `v.x`."""
    for swizzle in code.find(Member):
        if not isinstance(swizzle.base.type, Vector) or not fits(
            swizzle.base.type.element, swizzle
        ):
            continue
        if isinstance(swizzle.base, Member) and isinstance(swizzle.base.base.type, Vector):
            yield reshape(swizzle, swizzle.base.base, ". x")
        elif swizzle.name != "x":
            yield replace(swizzle.end - 1, "x")
