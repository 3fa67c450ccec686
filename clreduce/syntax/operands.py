"""Looks through parentheses: at an operand, and at the function that a call names."""

from clreduce.syntax.language import Builtin, builtin
from clreduce.syntax.tree import Call, Expression, Name, Node, Parenthesized, Symbol


def bare(expression: Expression) -> Expression:
    while isinstance(expression, Parenthesized):
        expression = expression.inner
    return expression


def clothed(expression: Expression) -> Expression:
    """The expression with all the parentheses around it."""
    while isinstance(expression.parent, Parenthesized):
        expression = expression.parent
    return expression


def called_builtin(node: Node) -> Builtin | None:
    callee = bare(node.callee) if isinstance(node, Call) else None
    return builtin(callee.name) if isinstance(callee, Name) and callee.symbol is None else None


def called_function(node: Node) -> Symbol | None:
    callee = bare(node.callee) if isinstance(node, Call) else None
    return callee.symbol if isinstance(callee, Name) else None
