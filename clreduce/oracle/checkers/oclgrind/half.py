"""Lowers `half`, which Oclgrind cannot compute with, to a `ushort` that holds the same bits.

Layouts, pointers and swizzles then need no change. Each operation is made on floats and rounded,
which for `+ - * /` gives the correctly rounded half.
"""

import re

from clreduce.instrument.rewrite import Rewrite
from clreduce.instrument.roles import parts_of, stored_by
from clreduce.oracle.checkers.oclgrind import half_calls
from clreduce.oracle.checkers.oclgrind.half_values import (
    HALF,
    as_float,
    bits_of,
    cast,
    floats,
    is_half,
    to_float,
    to_half,
    width_of,
)
from clreduce.syntax import tree
from clreduce.syntax.operands import called_builtin, called_function
from clreduce.syntax.tree import Expression, Node
from clreduce.syntax.typecheck.arithmetic import COMPARISONS
from clreduce.syntax.typecheck.conversions import INT, common
from clreduce.syntax.typecheck.implicit import conversions_in
from clreduce.syntax.types import FunctionType, Void
from clreduce.syntax.unit import Unit

_TYPE_NAME = re.compile(r"\bhalf(?=\d*\b)")


def has_half(unit: Unit) -> bool:
    """Whether a half is ever a value. A pointer for `vload_half` needs no lowering."""
    values = (node for node in unit.find(Expression) if is_half(node.type))
    if any(map(_is_unclear, unit.find(tree.Declarator))):
        return True
    return any(not _is_addressed(node) for node in values) or any(
        is_half(part)
        for node in unit.find(tree.Declarator)
        for part in parts_of(node.type)
        if node.initializer or not (node.symbol and node.symbol.role in ("typedef", "field"))
    )


def _is_addressed(node: Node) -> bool:
    return isinstance(node.parent, tree.Unary) and node.parent.operator == "&"


def obstacle_to_half(unit: Unit) -> str | None:
    """Bits that passed for a number would give a wrong reference, so every type must be known."""
    unknown: list[Node] = [*unit.find(tree.Opaque)]
    for value, to in conversions_in(unit).items():
        is_list = isinstance(value, tree.InitializerList)
        if None in (value.type, to) and (is_half(value.type) or is_half(to)) and not is_list:
            unknown.append(value)
    unknown += filter(_is_unclear, unit.find(Node))
    return f"at {unit.view.where(unknown[0].first)}" if unknown else None


def _is_unclear(node: Node) -> bool:
    if isinstance(node, tree.Declarator) and isinstance(node.parent, tree.Declaration):
        return node.type is None and is_half(node.parent.specifiers.type)
    if isinstance(node, tree.Conditional) and node.then is None:
        return is_half(node.condition.type)
    if isinstance(node, tree.Call):
        return _is_unclear_call(node)
    operands = [child.type for child in node.children if isinstance(child, Expression)]
    is_operation = isinstance(node, tree.Binary | tree.Assignment) and node.operator != ","
    return is_operation and None in operands and any(map(is_half, operands))


def _is_unclear_call(call: tree.Call) -> bool:
    given = tuple(argument.type for argument in call.arguments)
    if symbol := called_function(call):
        types = (each.type for each in symbol.declarations if isinstance(each, tree.Declarator))
        forms = {type for type in types if isinstance(type, FunctionType)}
        fits = len(forms) < 2 or any(form.parameters == given for form in forms)
        return not fits and any(is_half(t) for f in forms for t in (f.returns, *f.parameters))
    if function := called_builtin(call):
        return half_calls.is_unclear(function, call)
    return any(map(is_half, (call.type, *given)))


class Half:
    """The rule. After it, the text of each expression of type `halfn` is a `ushortn`."""

    def __init__(self, rewrite: Rewrite) -> None:
        self._rewrite, self._unit = rewrite, rewrite.unit
        self._targets = conversions_in(self._unit)
        for call in self._unit.find(tree.Call):
            self._targets |= dict.fromkeys(half_calls.half_parameters(call), HALF)

    def __call__(self, _: Rewrite, node: Node, text: str) -> str:
        if isinstance(node, tree.Specifiers) and node.base and not node.definition:
            is_named = _TYPE_NAME.match(self._unit.view.texts[node.base[0]]) and not node.symbol
            return _TYPE_NAME.sub("ushort", text) if is_named else text
        if not isinstance(node, Expression) or isinstance(node, tree.Designated):
            return text
        value, to = self._unit.constant(node), self._targets.get(node, node.type)
        if value is not None and is_half(node.type):
            text = bits_of(value)
        else:
            text = self._operation(node, text) or text
        if is_half(node.type) and (_is_tested(node) or not (is_half(to) or to == Void())):
            return as_float(self._unit, node, text)
        if is_half(to) and not is_half(node.type):
            return to_half(text, node.type) if value is None else bits_of(value)
        return text

    def _operation(self, node: Expression, text: str) -> str | None:
        width = width_of(node.type)
        operands = [child for child in node.children if isinstance(child, Expression)]
        if isinstance(node, tree.Call):
            return half_calls.lowered_call(self._rewrite, node)
        if not any(is_half(operand.type) for operand in operands):
            return None
        if stored_by(node):
            return self._update(node)
        match node:
            case tree.Unary(operator="-"):
                return f"((ushort{width})(({self._rewrite[node.operand]}) ^ (ushort)0x8000))"
            case tree.Unary(operator="+") | tree.Conditional() if is_half(node.type):
                return f"((ushort{width})({text}))"
            case tree.Unary(operator="!") | tree.Binary(operator="&&" | "||"):
                return cast(text, "short", width) if width else None
            case tree.Binary() if is_half(self._targets.get(node.left)):
                a, b = (as_float(self._unit, each, self._rewrite[each]) for each in operands)
                if node.operator not in COMPARISONS:
                    return to_half(f"{a} {node.operator} {b}", floats(width))
                return cast(f"{a} {node.operator} {b}", "short" if width else "int", width)
        return None

    def _update(self, node: Expression) -> str | None:
        """`h += x` and `h++`, and `i += h`."""
        assert isinstance(node, tree.Assignment | tree.Unary)
        target = node.target if isinstance(node, tree.Assignment) else node.operand
        type = common(target.type, node.value.type if isinstance(node, tree.Assignment) else INT)
        if node.operator == "=" or not (is_half(type) or is_half(target.type)):
            return None
        place = self._rewrite.place(target)
        if place is None:
            return "__half_in_a_packed_struct"
        width = width_of(target.type)
        value = "1.0f"
        if isinstance(node, tree.Assignment):
            value = self._rewrite[node.value]
            value = as_float(self._unit, node.value, value) if is_half(type) else value
        old = "__before" if is_half(target.type) else to_half("__before", target.type)
        result = f"{to_float(old, width)} {node.operator[0]} __operand"
        result = to_half(result, floats(width) if is_half(type) else type)
        result = result if is_half(target.type) else to_float(result, width)
        last = "__before;" if isinstance(node, tree.Unary) and node.postfix else ""
        start = f"__auto_type __operand = ({value}); {place[0]} __auto_type __before = {place[1]};"
        return f"({{ {start} {place[1]} = {result}; {last} }})"


def _is_tested(node: Expression) -> bool:
    """-0 is false, although its bits are not 0."""
    parent = node.parent
    if isinstance(parent, tree.If | tree.Loop | tree.Conditional):
        return parent.condition is node
    return isinstance(parent, tree.Unary | tree.Binary) and parent.operator in ("!", "&&", "||")
