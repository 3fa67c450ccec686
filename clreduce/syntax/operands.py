"""Looks through parentheses: at an operand, and at the function that a call names."""

from clreduce.syntax.language import Builtin, builtin
from clreduce.syntax.tree import Call, Cast, Expression, Literal, Name, Node, Parenthesized, Symbol
from clreduce.syntax.types import Pointer, Void


def bare(expression: Expression) -> Expression:
    while isinstance(expression, Parenthesized):
        expression = expression.inner
    return expression


def clothed(expression: Expression) -> Expression:
    """The expression with all the parentheses around it."""
    while isinstance(expression.parent, Parenthesized):
        expression = expression.parent
    return expression


def is_null(expression: Expression) -> bool:
    """`0`, `NULL` or `(void *)0`, which turns into a pointer to any address space."""
    inner = bare(expression)
    if isinstance(inner, Cast) and inner.type == Pointer(Void()):
        return is_null(inner.operand)
    if isinstance(inner, Name):
        return inner.name == "NULL" and inner.symbol is None
    return isinstance(inner, Literal) and inner.value == 0


def called_builtin(node: Node) -> Builtin | None:
    callee = bare(node.callee) if isinstance(node, Call) else None
    return builtin(callee.name) if isinstance(callee, Name) and callee.symbol is None else None


def called_function(node: Node) -> Symbol | None:
    callee = bare(node.callee) if isinstance(node, Call) else None
    return callee.symbol if isinstance(callee, Name) else None
