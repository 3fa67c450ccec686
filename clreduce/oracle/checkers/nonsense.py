"""Code that compiles but could never run, where no launch is there to show that.

A compiler must not crash on it either, but an engineer would take it for the cause.
"""

import re
from collections.abc import Iterable, Iterator

from clreduce.passes.support.scopes import (
    access,
    address_of,
    assignment_to,
    declaration_of,
    references,
)
from clreduce.syntax.operands import bare, is_null
from clreduce.syntax.tree import (
    Binary,
    Cast,
    Declarator,
    Expression,
    Function,
    Index,
    Member,
    SizeOf,
    Symbol,
    Unary,
)
from clreduce.syntax.types import Array, Pointer
from clreduce.syntax.unit import Unit

_UNSET, _NULL, _ZERO = "an unset variable is read", "a null pointer is used", "a division by zero"
NONSENSE = (_UNSET, _NULL, _ZERO)
_WARNINGS = {
    r"is uninitialized when": _UNSET,
    r"indirection of non-volatile null pointer|null passed to a callee": _NULL,
    r"(division|remainder) by zero": _ZERO,
    r"array index .* is (past the end|before the beginning)": "an index is out of bounds",
    r"memory order argument to atomic operation is invalid": "a memory order is invalid",
    r"non-void (function|block|lambda) .*(does not|should) return": "a function gives no value",
    r"expected ';' at end of declaration list": "a semicolon is missing",
    r"all paths through this function will call itself": "recursion",
    r"(inline function|has internal linkage but) .*not defined": "a function has no definition",
}


def nonsense_in(unit: Unit) -> Iterator[str]:
    if any(map(_is_read_before_it_is_set, unit.symbols)):
        yield _UNSET
    pointers = [node.operand for node in unit.find(Unary) if node.operator == "*"]
    pointers += [node.base for node in unit.find(Index)]
    pointers += [node.base for node in unit.find(Member) if node.arrow]
    if any(_is_cast_null(pointer) and not pointer.enclosing(SizeOf) for pointer in pointers):
        yield _NULL
    divisors = (node.right for node in unit.find(Binary) if node.operator in ("/", "%"))
    if any(type(value) is int and value == 0 for value in map(unit.constant, divisors)):
        yield _ZERO


def nonsense_warned_of(warnings: Iterable[str]) -> Iterator[str]:
    """Clang also sees into the code that our parser does not."""
    for warning in warnings:
        yield from (what for pattern, what in _WARNINGS.items() if re.search(pattern, warning))


def _is_cast_null(pointer: Expression) -> bool:
    inner = bare(pointer)
    return isinstance(inner, Cast) and is_null(inner.operand)


def _is_read_before_it_is_set(symbol: Symbol) -> bool:
    """In the order of the text, which a loop's first round follows."""
    declarator = symbol.declarations[-1] if symbol.declarations else None
    if symbol.role != "variable" or not isinstance(declarator, Declarator):
        return False
    is_static = declaration_of(symbol).specifiers.words & {"static", "extern"}
    if declarator.initializer or is_static or not declarator.enclosing(Function):
        return False
    uses = [use for use in references(symbol) or () if not use.enclosing(SizeOf)]
    first = min(uses, key=_moment, default=None)
    if first is None:
        return False
    whole = access(first, through_pointers=False)
    decays = isinstance(whole.type, Array) and not isinstance(symbol.type, Pointer)
    return not (assignment_to(whole) or address_of(whole) or decays)


def _moment(use: Expression) -> int:
    """A variable is set at the end of the assignment, so `a = a` reads it first."""
    assignment = assignment_to(access(use, through_pointers=False))
    return assignment.end if assignment else use.first
