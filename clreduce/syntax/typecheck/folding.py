"""The value of a constant expression, from the values of its operands."""

from clreduce.syntax import tree
from clreduce.syntax.language import constant_value
from clreduce.syntax.spelling import alignment_of, size_of
from clreduce.syntax.typecheck.arithmetic import Number, apply_binary, apply_unary, number
from clreduce.syntax.typecheck.conversions import INT
from clreduce.syntax.types import Scalar, Vector

Values = dict[tree.Node, Number]


def folded(node: tree.Expression, values: Values) -> Number | None:
    """The node has its type already, and `values` holds each of its children that is constant."""
    if not isinstance(node.type, Scalar):
        return None
    if isinstance(node, tree.Literal):
        return None if node.value is None else Number(node.value, node.type)
    if isinstance(node, tree.Name):
        return number(node.symbol.value if node.symbol else constant_value(node.name), node.type)
    if isinstance(node, tree.Binary):
        return _binary(node.operator, values.get(node.left), values.get(node.right))
    if isinstance(node, tree.SizeOf):
        return number(_size(node), node.type)
    operand: Number | None = None
    if isinstance(node, tree.Parenthesized):
        return values.get(node.inner)
    if isinstance(node, tree.Unary) and (operand := values.get(node.operand)):
        return apply_unary(node.operator, operand)
    if isinstance(node, tree.Cast):
        operand = values.get(node.operand)
    elif isinstance(node, tree.Conditional) and (condition := values.get(node.condition)):
        operand = values.get((node.then or node.condition) if condition.value else node.otherwise)
    return number(operand.value, node.type) if operand else None


def _binary(operator: str, left: Number | None, right: Number | None) -> Number | None:
    if left and operator == ("||" if left.value else "&&"):
        return Number(int(bool(left.value)), INT)
    return apply_binary(operator, left, right) if left and right else None


def _size(node: tree.SizeOf) -> int | None:
    type = node.operand_type
    if node.operator != "vec_step":
        return size_of(type) if node.operator == "sizeof" else alignment_of(type)
    if isinstance(type, Vector):
        return type.width + type.width % 2
    return 1 if isinstance(type, Scalar) else None
