"""Rewrites of one variable's declaration."""

from collections.abc import Iterator

from clreduce.passes.support.places import needs_object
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
    Expression,
    Function,
    Symbol,
)
from clreduce.syntax.types import Array, Handle, Pointer, Scalar, Struct, Vector
from clreduce.syntax.unit import Unit
from clreduce.workarounds.rewrites.plan import Plan, Step, after, before, plan
from clreduce.workarounds.rewrites.syntax import element_of, is_automatic, shape_of, variables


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
    is_data = is_data or kind == Handle("event_t")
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
