"""Passes that shrink arrays and initializers."""

from collections.abc import Iterator

from clreduce.passes.support.code import Code
from clreduce.passes.support.constants import initial_value
from clreduce.passes.support.places import PREFIX, fitted
from clreduce.passes.support.plan import Plan, remove_item, replace, reshape, span
from clreduce.passes.support.scopes import (
    declarator_of,
    field_slots,
    references,
    without_initializer,
)
from clreduce.syntax.operands import clothed
from clreduce.syntax.tree import Declarator, Expression, Index, InitializerList, Symbol
from clreduce.syntax.types import Array, Scalar, Vector


def _initializers(code: Code, symbol: Symbol) -> list[InitializerList]:
    values: list[Expression | None] = [declarator_of(symbol).initializer]
    if symbol.role == "field":
        slots = field_slots(symbol, code.find(InitializerList))
        values = [items.items[n] for items, n in slots if n < len(items.items)]
    return [value for value in values if isinstance(value, InitializerList)]


def _subscript(use: Expression) -> Index | None:
    place = clothed(use)
    return place.parent if isinstance(place.parent, Index) and place.parent.base is place else None


def _positions(code: Code, uses: list[Expression]) -> list[int]:
    """Which elements are used, as far as constants and the trace tell."""
    positions = []
    for subscript in filter(None, map(_subscript, uses)):
        position = code.unit.constant(subscript.index)
        seen = code.trace.values.get(subscript.index) if position is None and code.trace else None
        positions += [position] if position is not None else [*seen.last] if seen else []
    return [int(position) for position in positions]


def _arrays(code: Code) -> Iterator[tuple[Symbol, Array, list[Expression], range]]:
    """Each array, its uses, and the tokens of its first dimension with the brackets."""
    for symbol in code.symbols("variable", "field"):
        declarator, uses = declarator_of(symbol), references(symbol)
        if isinstance(symbol.type, Array) and declarator.dimensions and uses is not None:
            start, length = (declarator.name_at or 0) + 1, declarator.dimensions[0]
            yield symbol, symbol.type, uses, range(start, (length.end if length else start + 1) + 1)


def remove_dimensions(code: Code) -> Iterator[Plan]:
    """`int a[8]` becomes `int a`, and each `a[i]` becomes `a`."""
    for symbol, kind, uses, dimension in _arrays(code):
        plans = []
        for use in uses:
            subscript = _subscript(use)
            address = reshape(use, *fitted(use, PREFIX, "&", use))
            plans.append(reshape(subscript, subscript.base) if subscript else address)
        lists = _initializers(code, symbol)
        for position in dict.fromkeys([*_positions(code, uses)[:2], 0] if lists else [0]):
            yield (
                replace(dimension)
                .along_with(plans)
                .along_with(
                    reshape(items, items.items[position])
                    if 0 <= position < len(items.items)
                    else replace(items, initial_value(kind.element))
                    for items in lists
                )
            )


def shrink_arrays(code: Code) -> Iterator[Plan]:
    """Cuts an array and its initializer to the elements in use, or to half."""
    for symbol, kind, uses, dimension in _arrays(code):
        length, lists = kind.length or 0, _initializers(code, symbol)
        needed = max(_positions(code, uses), default=0) + 1
        halves = {length // 2} if lists or length > 9 else set()
        for new in sorted(n for n in {needed} | halves if needed <= n < length):
            yield replace(dimension, f"[ {new} ]").along_with(
                _cut(items, new) for items in lists if len(items.items) > new
            )
        if symbol.role == "variable" and lists and len(lists[0].items) == length:
            yield reshape(dimension, "[ ]")


def _cut(items: InitializerList, count: int) -> Plan:
    return replace(range(items.items[count - 1].end, items.end - 1))


def shrink_initializers(code: Code) -> Iterator[Plan]:
    """Makes an initializer list `{0}`, or drops its end or its inner braces."""
    for items in code.find(InitializerList):
        count = len(items.items)
        if isinstance(items.type, Vector):
            continue  # Its list must be whole.
        if len(span(items)) > 3:
            yield replace(items, "{ 0 }")
        for kept in sorted({count // 2, count - 1} - {0, -1}):
            yield _cut(items, kept)
        if 1 < count <= 8:
            yield remove_item(items.items[0], items.items)
        if count and items.items[-1].end < items.end - 1:
            yield replace(items.end - 2)
        is_last = isinstance(items.parent, InitializerList) and items.parent.items[-1] is items
        if count and (is_last or isinstance(items.type, Scalar)):
            yield reshape(items, range(items.first + 1, items.items[-1].end))


def remove_initializers(code: Code) -> Iterator[Plan]:
    """`int a = e;` becomes `int a;`."""
    for declarator in code.find(Declarator):
        kind = declarator.type
        needs_one = kind is not None and (kind.space == "constant" or None in declarator.dimensions)
        if declarator.initializer and not needs_one:
            yield reshape(declarator, without_initializer(declarator))
