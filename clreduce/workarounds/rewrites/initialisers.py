"""The rewrite that takes an initialiser apart."""

from collections.abc import Iterator
from typing import NamedTuple

from clreduce.passes.support.scopes import declaration_of, declarator_of
from clreduce.syntax.tree import (
    Designated,
    Expression,
    InitializerList,
    Literal,
    Node,
    VectorLiteral,
)
from clreduce.syntax.types import Array, Pointer, Scalar, Struct, Type, Vector
from clreduce.syntax.unit import Unit
from clreduce.workarounds.rewrites.plan import Plan, after, fresh, plan
from clreduce.workarounds.rewrites.syntax import assignable, is_automatic, shape_of, variables

_MOST_ASSIGNMENTS = 64
_FEW_ZEROS = 2
"""More elements that an array's list leaves out get a loop."""


class _Slot(NamedTuple):
    path: str
    """Such as `.a[2]`."""
    value: Expression | None
    """None is zero."""
    loops: str = ""


def initialiser_as_assignments(unit: Unit) -> Iterator[Plan]:
    """`S s = {a, b};` becomes `S s; s.x = a; s.y = b;`. So for arrays and vectors."""
    for symbol in filter(is_automatic, variables(unit)):
        declarator, kind = declarator_of(symbol), symbol.type
        value = declarator.initializer
        if not (kind and isinstance(value, InitializerList | VectorLiteral)):
            continue
        steps, slots = assignable(unit, symbol), _slots(unit, kind, value, "")
        if steps is None or slots is None or len(slots) > _MOST_ASSIGNMENTS:
            continue
        if isinstance(kind, Array) and declarator.dimensions[:1] == [None]:
            steps.append(after(unit.view.texts.index("[", declarator.first), str(kind.length)))
        parts: list[str | Node] = []
        for path, each, loops in slots:
            parts += [" " if parts else "\n", f"{loops}{symbol.name}{path} = ", each or "0", ";"]
        anchor = declarator.name_at or declarator.first
        yield plan(anchor, shape_of(kind), *steps, after(declaration_of(symbol), *parts))


def _slots(unit: Unit, kind: Type, value: Expression | None, path: str) -> list[_Slot] | None:
    """None for what is too hard, such as inner braces that are left out."""
    if isinstance(value, Literal) and value.value == 0 and isinstance(kind, Array | Struct):
        value = None
    items = value.items if isinstance(value, InitializerList | VectorLiteral) else []
    if isinstance(kind, Vector) and (path or len(items) != kind.width):
        return [_Slot(path, value)] if path and not isinstance(value, InitializerList) else None
    if isinstance(kind, Scalar | Pointer) or (value and not items):
        fits = isinstance(kind, Scalar | Pointer) or (value is not None and value.type == kind)
        return [_Slot(path, value)] if fits and not (items or isinstance(kind, Array)) else None
    values = _by_position(unit, kind, items)
    parts = None if values is None else _parts(kind, values, path)
    if values is None or not parts:
        return None
    slots: list[_Slot] = []
    for position, (inner, part, loop) in enumerate(parts):
        found = _slots(unit, part, values.get(position), inner)
        if found is None or len(slots) > _MOST_ASSIGNMENTS:
            return None
        slots += [slot._replace(loops=loop + slot.loops) for slot in found]
    return slots if max(values, default=0) < len(parts) else None


def _by_position(unit: Unit, kind: Type, items: list[Expression]) -> dict[int, Expression] | None:
    values, position = {}, 0
    names = [name for name, _ in kind.members.fields] if isinstance(kind, Struct) else []
    for item in items:
        if isinstance(item, Designated):
            first, *deeper = item.path
            index = unit.view.texts[first] if isinstance(first, int) else unit.constant(first)
            index = names.index(index) if isinstance(index, str) and index in names else index
            if deeper or not isinstance(index, int):
                return None
            position, item = index, item.value
        if position in values:
            return None
        values[position], position = item, position + 1
    return values


def _parts(kind: Type, values: dict[int, Expression], path: str) -> list[tuple[str, Type, str]]:
    """The path, the type and the loop of each part."""
    match kind:
        case Array(element, int(length)):
            given = max(values, default=-1) + 1
            count = length if length - given <= _FEW_ZEROS else given
            i = fresh("i" * (path.count("[") + 1))
            rest = f"{path}[{i}]", element, f"for (int {i} = {count}; {i} < {length}; {i}++) "
            listed = [
                (f"{path}[{at}]", element, "") for at in range(min(count, 2 * _MOST_ASSIGNMENTS))
            ]
            return [*listed, rest] if count < length else listed
        case Vector(element, width):
            return [(f"{path}.s{lane:x}", element, "") for lane in range(width)]
        case Struct(members) if all(name for name, _ in members.fields):
            fields = members.fields[:1] if members.is_union else members.fields
            return [(f"{path}.{name}", field, "") for name, field in fields]
    return []
