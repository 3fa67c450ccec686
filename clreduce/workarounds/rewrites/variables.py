"""Rewrites of one variable's declaration."""

from collections.abc import Iterator
from dataclasses import replace

from clreduce.passes.support.places import is_pure, needs_object
from clreduce.passes.support.removal import is_listed
from clreduce.passes.support.scopes import (
    access,
    address_of,
    declaration_of,
    declarator_of,
    escapes,
    references,
)
from clreduce.syntax.operands import clothed
from clreduce.syntax.tree import (
    Designated,
    Expression,
    Function,
    InitializerList,
    Literal,
    Symbol,
    VectorLiteral,
)
from clreduce.syntax.types import Array, Pointer, Scalar, Struct, Type, Vector
from clreduce.syntax.unit import Unit
from clreduce.workarounds.rewrites.plan import Plan, Step, after, before, instead, plan
from clreduce.workarounds.rewrites.syntax import element_of, is_automatic, shape_of, variables

_MOST_ASSIGNMENTS = 64
_Slots = list[tuple[str, Expression | None]]
"""Each part of a variable by its path, such as `.a[2]`, with its value. None is zero."""


def _plan(symbol: Symbol, *steps: Step) -> Plan:
    declarator = declarator_of(symbol)
    return plan(declarator.name_at or declarator.first, shape_of(symbol.type), *steps)


def volatile_variable(unit: Unit) -> Iterator[Plan]:
    """`int a;` becomes `volatile int a;`, and `int *p;` becomes `int *volatile p;`."""
    for symbol in filter(_may_be_volatile, variables(unit)):
        declarator, owner = declarator_of(symbol), declaration_of(symbol)
        if any(isinstance(each, frozenset) for each in declarator.derivations):
            if declarator.name_at and unit.view.texts[declarator.name_at - 1] != "(":
                yield _plan(symbol, before(declarator.name_at, "volatile "))
        # The qualifier reaches all that the declaration declares.
        elif declarator is owner.declarators[0] and all(
            each.symbol and _may_be_volatile(each.symbol) and unit.view.texts[each.first] != "*"
            for each in owner.declarators
        ):
            yield _plan(symbol, before(owner, "volatile "))


def _may_be_volatile(symbol: Symbol) -> bool:
    """A pointer to it would lose the qualifier, and an access through that is undefined."""
    kind = element_of(symbol.type)
    is_data = kind is not None and isinstance(kind, Scalar | Vector | Pointer | Struct)
    if not (kind and is_data) or "volatile" in kind.qualifiers or kind.space == "constant":
        return False
    return not escapes(symbol)


def volatile_pointer(unit: Unit) -> Iterator[Plan]:
    """`global int *p` becomes `volatile global int *p`, where `p` is only dereferenced."""
    for symbol in variables(unit):
        kind, owner = symbol.type, declaration_of(symbol)
        if not isinstance(kind, Pointer) or isinstance(kind.target, Pointer):
            continue
        function = owner.enclosing(Function)
        assert function and function.declarator.symbol
        has_prototype = symbol.role == "parameter" and function.declarator.symbol.declarations[1:]
        is_alone = len(owner.declarators) == 1 and owner.declarators[0].derivations
        is_plain = "volatile" not in kind.target.qualifiers
        if (
            is_plain
            and is_alone
            and not has_prototype
            and all(map(_stays, references(symbol) or ()))
        ):
            yield _plan(symbol, before(owner, "volatile "))


def _stays(pointer: Expression) -> bool:
    """Whether this use hands on no pointer to the same memory."""
    whole = access(pointer)
    if whole is clothed(pointer):
        return needs_object(whole) and not address_of(whole)
    return not (address_of(whole) or isinstance(whole.type, Array))


def initialise_variable(unit: Unit) -> Iterator[Plan]:
    """`int a;` becomes `int a = 0;`."""
    for symbol in filter(is_automatic, variables(unit)):
        declarator = declarator_of(symbol)
        is_data = isinstance(element_of(symbol.type), Scalar | Vector | Pointer | Struct)
        if symbol.role == "variable" and is_data and declarator.initializer is None:
            is_whole = isinstance(symbol.type, Array | Struct)
            yield _plan(symbol, after(declarator, " = {0}" if is_whole else " = 0"))


def initialiser_as_assignments(unit: Unit) -> Iterator[Plan]:
    """`S s = {a, b};` becomes `S s; s.x = a; s.y = b;`. So for arrays and vectors."""
    texts = unit.view.texts
    for symbol in filter(is_automatic, variables(unit)):
        declarator, owner = declarator_of(symbol), declaration_of(symbol)
        value, kind = declarator.initializer, symbol.type
        if not (kind and isinstance(value, InitializerList | VectorLiteral) and is_pure(value)):
            continue
        specifiers = range(owner.specifiers.first, owner.specifiers.end)
        own = () if isinstance(element_of(kind), Pointer) or owner.declarators[1:] else specifiers
        const = [at for at in own if texts[at] == "const" and at not in owner.specifiers.base]
        slots = _slots(_without_const(kind) if const else kind, value, "")
        is_last = is_listed(owner) and declarator is owner.declarators[-1]
        if slots is None or not is_last or len(slots) > _MOST_ASSIGNMENTS:
            continue
        steps = [instead(at) for at in const]
        if isinstance(kind, Array) and declarator.dimensions[:1] == [None]:
            steps.append(after(texts.index("[", declarator.first), str(kind.length)))
        lines = [p for path, each in slots for p in (f" {symbol.name}{path} = ", each or "0", ";")]
        steps += [instead(range(value.first - 1, value.end)), after(owner, *lines)]
        yield _plan(symbol, *steps)


def _without_const(kind: Type) -> Type:
    kind = replace(kind, element=_without_const(kind.element)) if isinstance(kind, Array) else kind
    return replace(kind, qualifiers=kind.qualifiers - {"const"})


def _slots(kind: Type, value: Expression | None, path: str) -> _Slots | None:
    """None for what is too hard: designators, braces left out, a part that cannot be assigned."""
    if "const" in kind.qualifiers or isinstance(value, Designated):
        return None
    if isinstance(value, Literal) and value.value == 0 and isinstance(kind, Array | Struct):
        value = None
    items = value.items if isinstance(value, InitializerList | VectorLiteral) else None
    parts = _parts(kind)
    if isinstance(kind, Vector):
        is_by_lane = not path and len(items or ()) == kind.width
        if not is_by_lane:
            return None if isinstance(value, InitializerList) or not path else [(path, value)]
    elif items is None and (value or not parts):
        is_assignable = isinstance(kind, Scalar | Pointer) or (value and value.type == kind)
        return [(path, value)] if is_assignable and not isinstance(kind, Array) else None
    if not parts or len(items or ()) > len(parts):
        return None
    slots: _Slots = []
    for index, (suffix, part) in enumerate(parts):
        found = _slots(part, items[index] if items and items[index:] else None, path + suffix)
        if found is None or len(slots) > _MOST_ASSIGNMENTS:
            return None
        slots += found
    return slots


def _parts(kind: Type) -> list[tuple[str, Type]]:
    match kind:
        case Array(element, int(length)) if length <= _MOST_ASSIGNMENTS:
            return [(f"[{index}]", element) for index in range(length)]
        case Vector(element, width):
            return [(f".s{lane:x}", element) for lane in range(width)]
        case Struct(members) if all(name for name, _ in members.fields):
            fields = members.fields[:1] if members.is_union else members.fields
            return [(f".{name}", field) for name, field in fields]
    return []
