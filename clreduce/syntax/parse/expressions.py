"""The half of the builder that makes expressions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

from pycparser import c_ast

from clreduce.syntax import tree
from clreduce.syntax.language import KEYWORD_ROLES
from clreduce.syntax.parse import outline
from clreduce.syntax.parse.stream import Stream
from clreduce.syntax.tree import Expression, Node
from clreduce.syntax.typecheck.arithmetic import read_literal

N = TypeVar("N", bound=Node)


def over(node: N, *children: Node | None) -> N:
    node.children = [child for child in children if child is not None]
    return node


class ExpressionBuilder(ABC):
    """Each method takes a part of the outline and the position `at` which it starts."""

    def __init__(self, stream: Stream) -> None:
        self._texts, self._partners = stream.texts, stream.partners
        self._expressions: dict[type, Callable[[Any, int], Expression]] = {
            outline.Leaf: self._leaf,
            outline.Strings: lambda raw, at: tree.Literal(None, first=at, end=raw.end),
            outline.Skipped: self._opaque,
            outline.Parentheses: self._parentheses,
            outline.VectorLiteral: self._vector_literal,
            c_ast.UnaryOp: self._unary,
            c_ast.BinaryOp: self._binary,
            c_ast.ExprList: self._commas,
            c_ast.Assignment: self._assignment,
            c_ast.TernaryOp: self._conditional,
            c_ast.FuncCall: self._call,
            c_ast.ID: self._leaf,
            c_ast.ArrayRef: self._index,
            c_ast.StructRef: self._member,
            c_ast.Cast: self._cast,
            c_ast.CompoundLiteral: self._compound_literal,
            c_ast.InitList: self._initializer_list,
            c_ast.NamedInitializer: self._designated,
        }

    @abstractmethod
    def _declaration(self, raw: outline.Declaration) -> tree.Declaration: ...

    @abstractmethod
    def _block(self, raw: Any, at: int) -> tree.Block: ...

    def _expression(self, raw: Any, at: int) -> Expression:
        return self._expressions[type(raw)](raw, at)

    def _optional(self, raw: Any, at: int) -> tuple[Expression | None, int]:
        """An expression that may be left out, and its end."""
        node = None if raw is None else self._expression(raw, at)
        return node, node.end if node else at

    def _list(self, raws: list[Any], at: int) -> list[Expression]:
        items = []
        for raw in raws:
            items.append(self._expressions[type(raw)](raw, at))
            at = items[-1].end + 1
        return items

    def _opaque(self, raw: outline.Skipped, at: int) -> tree.Opaque:
        return tree.Opaque(first=at, end=raw.end)

    def _leaf(self, _: Any, at: int) -> Expression:
        text = self._texts[at]
        if literal := read_literal(text):
            return tree.Literal(literal.value, first=at, end=at + 1, type=literal.type)
        return tree.Name(text, first=at, end=at + 1)

    def _parentheses(self, raw: outline.Parentheses, at: int) -> Expression:
        if isinstance(raw.inner, c_ast.Compound):
            body = self._block(raw.inner, at + 1)
            return tree.StatementExpression(body, first=at, end=body.end + 1, children=[body])
        inner = self._expression(raw.inner, at + 1)
        return tree.Parenthesized(inner, first=at, end=inner.end + 1, children=[inner])

    def _unary(self, raw: Any, at: int) -> Expression:
        if raw.op in ("p++", "p--"):
            inner = self._expression(raw.expr, at)
            return over(tree.Unary(raw.op[1:], inner, True, first=at, end=inner.end + 1), inner)
        if isinstance(raw.expr, outline.Declaration):
            name = self._declaration(raw.expr)
            return over(
                tree.SizeOf(raw.op.strip("_").lower(), name, first=at, end=name.end + 1), name
            )
        inner = self._expression(raw.expr, at + 1)
        if raw.op in KEYWORD_ROLES:
            return over(
                tree.SizeOf(raw.op.strip("_").lower(), inner, first=at, end=inner.end), inner
            )
        return tree.Unary(raw.op, inner, first=at, end=inner.end, children=[inner])

    def _binary(self, raw: Any, at: int) -> Expression:
        left = self._expression(raw.left, at)
        right = self._expression(raw.right, left.end + 1)
        return tree.Binary(raw.op, left, right, first=at, end=right.end, children=[left, right])

    def _chain(self, operator: str, raws: list[Any], at: int) -> Expression:
        left, *rest = self._list(raws, at)
        for right in rest:
            left = over(tree.Binary(operator, left, right, first=at, end=right.end), left, right)
        return left

    def _commas(self, raw: Any, at: int) -> Expression:
        return self._chain(",", raw.exprs, at)

    def _assignment(self, raw: Any, at: int) -> Expression:
        target, value = both = self._list([raw.lvalue, raw.rvalue], at)
        return tree.Assignment(raw.op, target, value, first=at, end=value.end, children=[*both])

    def _conditional(self, raw: Any, at: int) -> Expression:
        condition = self._expression(raw.cond, at)
        then, colon = self._optional(raw.iftrue, condition.end + 1)
        otherwise = self._expression(raw.iffalse, colon + 1)
        node = tree.Conditional(condition, then, otherwise, first=at, end=otherwise.end)
        return over(node, condition, then, otherwise)

    def _call(self, raw: Any, at: int) -> Expression:
        callee = self._expression(raw.name, at)
        raws = raw.args.exprs if raw.args else []
        # `__builtin_astype(x, T)` has a type among its children, though not among its arguments.
        types = [self._declaration(r) for r in raws[-1:] if isinstance(r, outline.Declaration)]
        arguments = self._list(raws[: len(raws) - len(types)], callee.end + 1)
        node = tree.Call(callee, arguments, first=at, end=self._partners[callee.end] + 1)
        return over(node, callee, *arguments, *types)

    def _index(self, raw: Any, at: int) -> Expression:
        base, index = self._list([raw.name, raw.subscript], at)
        return tree.Index(base, index, first=at, end=index.end + 1, children=[base, index])

    def _member(self, raw: Any, at: int) -> Expression:
        base = self._expression(raw.name, at)
        node = tree.Member(base, raw.field.name, raw.type == "->", first=at, end=base.end + 2)
        return over(node, base)

    def _cast(self, raw: Any, at: int) -> Expression:
        to = self._declaration(raw.to_type)
        operand = self._expression(raw.expr, to.end + 1)
        return tree.Cast(to, operand, first=at, end=operand.end, children=[to, operand])

    def _vector_literal(self, raw: outline.VectorLiteral, at: int) -> Expression:
        to = self._declaration(raw.type_name)
        items = self._list(raw.items.exprs, to.end + 2)
        return over(tree.VectorLiteral(to, items, first=at, end=items[-1].end + 1), to, *items)

    def _compound_literal(self, raw: Any, at: int) -> Expression:
        to = self._declaration(raw.type)
        items = self._initializer_list(raw.init, to.end + 1)
        return over(tree.CompoundLiteral(to, items, first=at, end=items.end), to, items)

    def _initializer_list(self, raw: Any, at: int) -> tree.InitializerList:
        items = self._list(raw.exprs, at + 1)
        return tree.InitializerList(items, first=at, end=self._partners[at] + 1, children=[*items])

    def _designated(self, raw: Any, at: int) -> Expression:
        path: list[Expression | int] = []
        position = at
        for step in raw.name:
            if isinstance(step, c_ast.ID):
                path.append(position + 1)
                position += 2
            else:
                path.append(self._expression(step.expr, position + 1))
                position = self._partners[position] + 1
        value = self._expression(raw.expr, position + 1)
        indexes = [step for step in path if isinstance(step, Expression)]
        return over(tree.Designated(value, path, first=at, end=value.end), *indexes, value)
