"""Guards on signed overflow. That of a division gives only an unspecified value."""

from clreduce.instrument.guards.hazards import Hazard, forbid
from clreduce.instrument.rewrite import Rewrite
from clreduce.instrument.roles import element
from clreduce.syntax.language import SCALAR_SIZES
from clreduce.syntax.operands import bare
from clreduce.syntax.spelling import name_of
from clreduce.syntax.tree import Assignment, Binary, Literal, Node, Unary
from clreduce.syntax.typecheck.conversions import INT, common, promoted
from clreduce.syntax.types import Scalar, Type, Vector

_OPERATIONS = {"+": "ADD", "-": "SUBTRACT", "*": "MULTIPLY"}


def _checks(operator: str, type: Type | None, a: str, b: str, token: int) -> str:
    """The statements that check `a operator b`, if anything can go wrong with it."""
    scalar, operation = element(type), _OPERATIONS.get(operator)
    if not (operation and scalar and scalar.is_signed and isinstance(type, Scalar | Vector)):
        return ""
    if operation == "MULTIPLY" and isinstance(type, Vector):
        operation = "LANES_MULTIPLY"
    bits = 8 * SCALAR_SIZES[scalar.name]
    operands = f"({name_of(type)})({a}), ({name_of(type)})({b})"
    return forbid(f"__{operation}_OVERFLOWS({operands}, {bits})", Hazard.OVERFLOW, token)


def guard_operator(rewrite: Rewrite, node: Node, text: str) -> str:
    if not isinstance(node, Binary):
        return text
    type = common(node.left.type, node.right.type)
    checks = _checks(node.operator, type, "__a", "__b", node.left.end)
    if not checks:
        return text
    operands = rewrite.operands(node)
    return f"({{ {operands} {checks} __a {node.operator} __b; }})"


def guard_negation(rewrite: Rewrite, node: Node, text: str) -> str:
    if not (isinstance(node, Unary) and node.operator == "-"):
        return text
    checks = _checks("-", promoted(node.operand.type), "0", "__b", node.first)
    if not checks or isinstance(bare(node.operand), Literal):
        return text
    return f"({{ __auto_type __b = ({rewrite[node.operand]}); {checks} -__b; }})"


def guard_increment(rewrite: Rewrite, node: Node, text: str) -> str:
    if not (isinstance(node, Unary) and node.operator in ("++", "--")):
        return text
    type = common(node.operand.type, INT)
    # A char or short is stepped as an int, and then merely converted.
    place = rewrite.place(node.operand) if type == node.operand.type else None
    checks = place and _checks(node.operator[0], type, place[1], "1", node.first)
    if not (place and checks):
        return text
    return f"({{ {place[0]} {checks} {rewrite.joined(node, {node.operand: place[1]})}; }})"


def guard_compound_assignment(rewrite: Rewrite, node: Node, text: str) -> str:
    if not isinstance(node, Assignment) or node.operator[:-1] not in _OPERATIONS:
        return text
    place = rewrite.place(node.target)
    if place is None:
        return text
    type = common(node.target.type, node.value.type)
    checks = _checks(node.operator[:-1], type, place[1], "__b", node.first)
    if not checks:
        return text
    value = f"__auto_type __b = ({rewrite[node.value]});"
    return f"({{ {value} {place[0]} {checks} {place[1]} {node.operator} __b; }})"
