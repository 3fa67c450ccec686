"""Finds the operators, conversions and built-in calls of a program, for a rule to replace."""

from collections.abc import Callable
from dataclasses import dataclass

from clreduce.instrument.rewrite import Rewrite
from clreduce.instrument.roles import element, is_value
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.spelling import name_of, spell
from clreduce.syntax.tree import (
    Assignment,
    Binary,
    Call,
    Expression,
    InitializerList,
    Node,
)
from clreduce.syntax.typecheck.conversions import common, decayed, unqualified
from clreduce.syntax.typecheck.implicit import conversions_in
from clreduce.syntax.types import Pointer, Scalar, Type, Vector
from clreduce.syntax.unit import Unit

Number = Scalar | Vector
ARITHMETIC = ("+", "-", "*", "/", "%")
_DIGITS = {"half": 11, "float": 24, "double": 53, "bool": 1, "char": 8, "uchar": 8, "short": 16}
_DIGITS |= {"ushort": 16, "int": 32, "uint": 32, "long": 64, "ulong": 64}


@dataclass(frozen=True)
class Operation:
    names: tuple[str, ...]
    """What an entry of the table may call it."""
    type: Number
    expression: str
    """With `{0}`, `{1}` and so on for the operands."""
    operands: tuple[tuple[Type, str], ...]
    """The type and text of each."""
    node: Expression

    @property
    def lane(self) -> Scalar:
        return lane_of(self.type)

    @property
    def text(self) -> str:
        return "(" + self.expression.format(*(f"({text})" for _, text in self.operands)) + ")"


def lane_of(type: Number) -> Scalar:
    return unqualified(type.element if isinstance(type, Vector) else type)


def width_of(type: Type | None) -> int:
    return type.width if isinstance(type, Vector) else 1


def is_float(type: Type | None) -> bool:
    scalar = element(type)
    return scalar is not None and scalar.is_float


def value(name: str, type: Number, text: str, node: Expression) -> Operation:
    """A value that is already computed."""
    return Operation((name,), unqualified(type), "{0}", ((unqualified(type), text),), node)


Replace = Callable[[Operation], str | None]
"""Gives an operation's new text, or None to leave it."""


class Operations:
    """Two rules, between which others may wrap a node's value."""

    def __init__(self, unit: Unit, replace: Replace) -> None:
        self._replace = replace
        self.conversions = conversions_in(unit)

    def compute(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if isinstance(node, Binary) and node.operator in ARITHMETIC:
            found = self._operator(node, node.operator, rewrite[node.left], rewrite[node.right])
            return found or text
        if isinstance(node, Assignment) and node.operator[:-1] in ARITHMETIC:
            return self._compound(rewrite, node) or text
        operation = _call(rewrite, node, text) if isinstance(node, Call) else None
        return (operation and self._replace(operation)) or text

    def convert(self, _: Rewrite, node: Node, text: str) -> str:
        """Makes the conversion that the node's context would make."""
        if not isinstance(node, Expression) or isinstance(node, InitializerList):
            return text
        if node not in self.conversions or not is_value(node):
            return text
        return self._conversion(node, node.type, self.conversions[node], text) or text

    def _operator(self, node: Binary | Assignment, symbol: str, a: str, b: str) -> str | None:
        type = common(*(each.type for each in _sides(node)))
        if not isinstance(type, Number):
            return None
        operands = ((type, a), (type, b))
        return self._replace(Operation((symbol,), type, f"{{0}} {symbol} {{1}}", operands, node))

    def _compound(self, rewrite: Rewrite, node: Assignment) -> str | None:
        """`a += b` reads, converts, computes, and converts back."""
        target, type = node.target.type, common(node.target.type, node.value.type)
        place = rewrite.place(node.target)
        if not (place and isinstance(type, Number) and isinstance(target, Number)):
            return None
        symbol, old = node.operator[:-1], self._float(node, target, place[1])
        old = self._conversion(node, target, type, old) or old
        new = self._operator(node, symbol, old, "__b") or f"({old} {symbol} __b)"
        new = self._float(node, type, new)
        new = self._conversion(node, type, target, new) or new
        if new == f"({place[1]} {symbol} __b)":
            return None
        return (
            f"({{ {name_of(type)} __b = ({rewrite[node.value]}); {place[0]} {place[1]} = {new}; }})"
        )

    def _float(self, node: Expression, type: Number, text: str) -> str:
        return (is_float(type) and self._replace(value("float", type, text, node))) or text

    def _conversion(
        self, node: Expression, source: Type | None, to: Type | None, text: str
    ) -> str | None:
        """Only scalars are converted without a call."""
        target = element(to)
        if not (isinstance(source, Scalar) and target and (name := _kind(source, target))):
            return None
        target, operands = unqualified(target), ((unqualified(source), text),)
        operation = Operation((name,), target, f"({target.name}){{0}}", operands, node)
        new = self._replace(operation) or operation.text
        new = self._float(node, target, new) if source.is_float else new
        return None if new == operation.text else new


def _sides(node: Binary | Assignment) -> tuple[Expression, Expression]:
    return (node.left, node.right) if isinstance(node, Binary) else (node.target, node.value)


def _kind(source: Scalar, target: Scalar) -> str:
    if target.is_float:
        return "narrowing" if _DIGITS[source.name] > _DIGITS[target.name] else ""
    return "to integer" if source.is_float and target.name != "bool" else ""


def _call(rewrite: Rewrite, node: Call, text: str) -> Operation | None:
    function = called_builtin(node)
    if not (function and isinstance(node.type, Number)):
        return None
    name, type = function.name, unqualified(node.type)
    types = [each.type and decayed(each.type) for each in node.arguments]
    known = [each for each in types if isinstance(each, Number | Pointer) and spell(each)]
    # Images stay with the kernel, and so do the calls that all work-items must make together.
    if len(known) < len(types) or function.group in ("collective", "printf", "atomic", "vload"):
        return value(name, type, text, node)
    names, source = [name], element(known[0]) if known else None
    if function.group == "convert" and source and "_sat" not in name:
        kind = _kind(source, lane_of(type))
        if kind == "to integer" or (kind and name == f"convert_{lane_of(type).name}"):
            names.append(kind)
    if function.group == "reinterpret" and known:
        widths = width_of(known[0]), width_of(type)
        if widths[0] != widths[1] and widths != (4, 3):
            return value("fourth lane" if widths == (3, 4) else "reshape", type, text, node)
    operands = tuple(zip(known, (rewrite[each] for each in node.arguments), strict=True))
    slots = ", ".join(f"{{{number}}}" for number in range(len(operands)))
    return Operation(tuple(names), type, f"{name}({slots})", operands, node)
