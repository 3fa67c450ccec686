"""The type to which its context converts each value."""

from collections.abc import Iterator

from clreduce.syntax import tree
from clreduce.syntax.operands import called_function
from clreduce.syntax.typecheck.conversions import common
from clreduce.syntax.typecheck.slots import Slots
from clreduce.syntax.types import FunctionType, Struct, Type
from clreduce.syntax.unit import Unit

_UNCONVERTED = (",", "&&", "||", "<<", ">>", "...")

Conversions = Iterator[tuple[tree.Expression, Type | None]]


def conversions_in(unit: Unit) -> dict[tree.Expression, Type | None]:
    """Each value that is cast, stored, passed, returned or combined, with the type it takes.

    None stands for a type that is unknown. The arguments of built-ins are left out.
    """
    return {value: to for node in unit.find(tree.Node) for value, to in _conversions(unit, node)}


def _conversions(unit: Unit, node: tree.Node) -> Conversions:
    match node:
        case tree.Cast():
            yield node.operand, node.type
        case tree.VectorLiteral():
            yield from ((item, node.type) for item in node.items)
        case tree.Declarator() if node.initializer:
            yield node.initializer, node.type
        case tree.Assignment(operator="="):
            yield node.value, node.type
        case tree.Assignment() if node.operator[:-1] not in _UNCONVERTED:
            yield node.value, common(node.target.type, node.value.type)
        case tree.Binary() if node.operator not in _UNCONVERTED:
            both = common(node.left.type, node.right.type)
            yield from ((node.left, both), (node.right, both))
        case tree.Conditional():
            yield from ((side, node.type) for side in (node.then, node.otherwise) if side)
        case tree.Return() if node.value and (function := node.enclosing(tree.Function)):
            type = function.declarator.type
            yield node.value, type.returns if isinstance(type, FunctionType) else None
        case tree.Call() if called_function(node):
            yield from zip(node.arguments, _parameters(node), strict=False)
        case tree.InitializerList():
            yield from _items(unit, node)


def _parameters(call: tree.Call) -> tuple[Type | None, ...]:
    """Among overloads, only one that fits exactly is known to be the compiler's choice."""
    symbol, given = called_function(call), tuple(each.type for each in call.arguments)
    declared = (
        [d.type for d in symbol.declarations if isinstance(d, tree.Declarator)] if symbol else []
    )
    forms = {type.parameters for type in declared if isinstance(type, FunctionType)}
    if len(forms) == 1:
        return forms.pop()
    return given if given in forms else (None,) * len(given)


def _items(unit: Unit, node: tree.InitializerList) -> Conversions:
    slots = Slots(node.type)
    for item in node.items:
        value = item
        if isinstance(item, tree.Designated):
            value = item.value
            for depth, step in enumerate(item.path):
                whole = slots.enter() if depth else slots.restart()
                slots.choose(_index(unit, whole, step))
        if not isinstance(value, tree.InitializerList):
            slots.fit(value.type)
            yield value, slots.current
        slots.advance()


def _index(unit: Unit, whole: Type | None, step: tree.Expression | int) -> int:
    if not isinstance(step, int):
        return max(int(unit.constant(step) or 0), 0)
    names = [name for name, _ in whole.members.fields] if isinstance(whole, Struct) else []
    name = unit.view.texts[step]
    return names.index(name) if name in names else len(names)
