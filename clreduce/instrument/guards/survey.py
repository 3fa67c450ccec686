"""What a program does with pointers, which decides how much must be watched as it runs."""

from collections.abc import Iterator
from typing import NamedTuple

from clreduce.instrument.conversions import converted_to
from clreduce.instrument.guards.bindings import Bindings
from clreduce.instrument.rewrite import Rewrite
from clreduce.instrument.roles import element, is_constant, parts_of, stored_by, union_of, use_of
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.options import language_version
from clreduce.syntax.tree import Assignment, Binary, Call, Expression, Index, Name, Node, Opaque
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Array, Pointer, Type

_CLASSES = ("short", "int", "long", "half", "float", "double", "bool", "pointer")
"""Types of different classes never alias. A char has no class, and aliases all."""
_SPACES = frozenset({"private", "local", "global"})


def classes_of(type: Type | None) -> int:
    """A bit for each class of scalar that the type holds."""
    scalars = filter(None, map(element, parts_of(type)))
    names = {scalar.name.removeprefix("u") for scalar in scalars}
    names |= {"pointer" for part in parts_of(type) if isinstance(part, Pointer)}
    return sum(1 << bit for bit, name in enumerate(_CLASSES) if name in names)


def is_qualified(type: Type | None, qualifier: str) -> bool:
    """An array is as its elements are."""
    while isinstance(type, Array):
        type = type.element
    return type is not None and qualifier in type.qualifiers


def local_bit(type: Type | None) -> str:
    """What tells the address of such an object from a global one, as in a generic pointer."""
    return "__LOCAL" if type and type.space == "local" else "0"


class Conversion(NamedTuple):
    """Of a pointer, with the types that it points to before and after."""

    node: Expression
    source: Type
    target: Type


class Survey:
    def __init__(self, rewrite: Rewrite, bindings: Bindings) -> None:
        unit = rewrite.unit
        self.expressions = [node for node in rewrite.nodes if isinstance(node, Expression)]
        self.has_generic = language_version(unit.options) >= 200
        self.is_whole = not (bindings.is_linked or unit.find(Opaque))
        """Whether we see all the code that runs."""
        names = (node for node in self.expressions if isinstance(node, Name))
        self.exposed = {n.symbol: n for n in names if n.symbol and use_of(n) == "address"}
        """The variables that pointers can reach, each with a place that takes its address."""
        conversions = list(_conversions(self.expressions))
        self.puns = [each for each in conversions if each.source != each.target]
        self.drops_volatile = any(
            is_qualified(each.source, "volatile") and not is_qualified(each.target, "volatile")
            for each in conversions
        )
        self.retyped = self._spaces(self._retyped(bindings))
        """The address spaces in which one object may be reached by types of two classes."""
        self.moving = self._spaces(map(_moved, self.expressions))
        """The address spaces in which there is arithmetic on pointers."""

    def spaces_of(self, type: Type) -> frozenset[str]:
        """Where an object of this type may lie."""
        if type.space in ("", "generic"):
            return _SPACES if self.has_generic else frozenset({"private"})
        return frozenset({type.space})

    def _spaces(self, types: Iterator[Type | None]) -> set[str]:
        return {space for type in types if type for space in self.spaces_of(type)}

    def _retyped(self, bindings: Bindings) -> Iterator[Type | None]:
        # From `void *` or `char *` a pointer can become anything.
        yield from (
            pun.target for pun in self.puns if classes_of(pun.target) & ~classes_of(pun.source)
        )
        for node in self.expressions:
            if union_of(node) and use_of(node) == "address":
                yield node.type
            elif not pointee(node.type) and not is_constant(node):
                yield pointee(converted_to(node))
        for one, other in bindings.overlaps:
            if classes_of(pointee(one.type)) != classes_of(pointee(other.type)):
                yield from (pointee(one.type), pointee(other.type))


def _conversions(expressions: list[Expression]) -> Iterator[Conversion]:
    for node in expressions:
        source = pointee(node.type)
        if source and isinstance(to := converted_to(node), Pointer) and not is_constant(node):
            yield Conversion(node, source, to.target)


def _moved(node: Node) -> Type | None:
    """What the pointer points to, if this steps one."""
    if isinstance(node, Index):
        types = (node.base.type, node.index.type)
        return pointee(node.index.type) or next(
            (type.target for type in types if isinstance(type, Pointer)), None
        )
    if isinstance(node, Binary):
        return pointee(node.type) if node.operator in ("+", "-") else None
    if isinstance(node, Call):
        function = called_builtin(node)
        steps = function and function.group in ("vload", "vstore", "async")
        targets = (pointee(argument.type) for argument in node.arguments if steps)
        return next(filter(None, targets), None)
    stored = None if isinstance(node, Assignment) and node.operator == "=" else stored_by(node)
    return pointee(stored.type) if stored else None
