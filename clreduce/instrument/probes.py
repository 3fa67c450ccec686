"""A program with probes that record what runs and what it computes, and the reading of them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from clreduce.case.layout import SCALARS
from clreduce.instrument.rewrite import Rewrite, opening, preceded, prelude
from clreduce.instrument.roles import element, is_constant, is_discarded, is_value
from clreduce.instrument.trace import Trace, Values
from clreduce.syntax.operands import bare
from clreduce.syntax.spelling import name_of
from clreduce.syntax.tree import (
    Binary,
    Block,
    CaseLabel,
    Conditional,
    Declaration,
    Expression,
    If,
    InitializerList,
    Label,
    Loop,
    Node,
    Parenthesized,
    Pragma,
    Statement,
    Switch,
)
from clreduce.syntax.types import Pointer, Scalar, Vector
from clreduce.syntax.unit import Unit

ATTACH = "__attach"
"""The kernel that takes the buffer of `cells` ulongs, and must run before the others."""


class Probes:
    def __init__(self, unit: Unit) -> None:
        self.cells = 1
        self._begins: dict[Node, int] = {}
        self._repeats: dict[Statement, int] = {}
        self._values: dict[Expression, int] = {}
        source = Rewrite(unit).source([self._arms, self._turns, self._value, self._statement])
        types = {node.type for node in self._values if isinstance(node.type, Scalar | Vector)}
        recorders = sorted(f"__RECORDER({name_of(t)}, {', '.join(_lanes(t))})\n" for t in types)
        self.source = preceded(source, prelude("state", "probes") + "".join(recorders))

    def _take(self, count: int = 1) -> int:
        self.cells += count
        return self.cells - count

    def _statement(self, _: Rewrite, node: Node, text: str) -> str:
        if not (isinstance(node, Statement) and _stands_alone(node)):
            return text
        self._begins[node] = self._take()
        probe = f"__RAN({self._begins[node]});"
        if isinstance(node, Block) and node.braces:
            return opening(text, probe)
        if isinstance(node, Label | CaseLabel):
            return f"{text} {probe}"
        return f"{probe} {text}" if isinstance(node.parent, Block) else f"{{ {probe} {text} }}"

    def _turns(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if not isinstance(node, Loop):
            return text
        cell = self._repeats[node.body] = self._take()
        body = f"{{ if (__turn{cell}++) __RAN({cell}); {rewrite[node.body]} }}"
        return f"{{ ulong __turn{cell} = 0; {rewrite.joined(node, {node.body: body})} }}"

    def _arms(self, rewrite: Rewrite, node: Node, text: str) -> str:
        """The probe sits on the condition, as an arm may have to stay a null pointer constant."""
        arms: tuple[Node | None, Node | None]
        if isinstance(node, Conditional) and node.then:
            condition, arms = node.condition, (node.then, node.otherwise)
        elif isinstance(node, Binary) and node.operator in ("&&", "||"):
            if not isinstance(node.type, Scalar):
                return text
            condition = node.left
            arms = (node.right, None) if node.operator == "&&" else (None, node.right)
        else:
            return text
        if not isinstance(condition.type, Scalar | Pointer):
            return text
        cell = self._take(2)
        self._begins |= {arm: cell + number for number, arm in enumerate(arms) if arm}
        return rewrite.joined(node, {condition: f"__took(({rewrite[condition]}) != 0, {cell})"})

    def _value(self, _: Rewrite, node: Node, text: str) -> str:
        if not (isinstance(node, Expression) and isinstance(node.type, Scalar | Vector)):
            return text
        if isinstance(node, Parenthesized | InitializerList) or "half" in name_of(node.type):
            return text
        if not is_value(node) or is_discarded(node) or is_constant(node):
            return text
        self._values[node] = self._take(1 + 2 * _width(node.type))
        return f"__saw_{name_of(node.type)}(({text}), {self._values[node]})"

    def read(self, raw: bytes) -> Trace:
        cells = np.frombuffer(raw, np.uint64)
        numbers = cells.tolist()
        ran: set[Node] = set()
        for node, cell in self._begins.items():
            # What is entered by a jump has run too, though not from its beginning.
            for each in (node, *node.ancestors()) if numbers[cell] else ():
                if each in ran:
                    break
                ran.add(each)
        values = {
            same: _read_values(cells[cell:], node)
            for node, cell in self._values.items()
            if numbers[cell]
            for same in _with_parentheses(node)
        }
        once = frozenset(body for body, cell in self._repeats.items() if not numbers[cell])
        return Trace(frozenset(self._begins.keys() - ran), values, once)


def _stands_alone(node: Statement) -> bool:
    """Whether another statement could be put before this one."""
    parent = node.parent
    if isinstance(parent, Loop):
        return node is parent.body
    if isinstance(parent, If | Switch):
        return not parent.condition.contains(node)
    if isinstance(node, Declaration):
        return isinstance(parent, Block)
    return isinstance(node, Block) or (isinstance(parent, Block) and not isinstance(node, Pragma))


def _width(type: Scalar | Vector) -> int:
    return type.width if isinstance(type, Vector) else 1


def _lanes(type: Scalar | Vector) -> tuple[str, str, str]:
    """How many lanes, the type of each, and what turns one into bits."""
    scalar = element(type)
    assert scalar
    bits = {"float": "as_uint", "double": "as_ulong"}.get(scalar.name, "(ulong)")
    return str(_width(type)), scalar.name, bits


def _with_parentheses(node: Expression) -> Iterator[Expression]:
    yield node
    for outer in node.ancestors():
        if not (isinstance(outer, Parenthesized) and bare(outer) is node):
            return
        yield outer


def _read_values(cells: NDArray[np.uint64], node: Expression) -> Values:
    assert isinstance(node.type, Scalar | Vector)
    width, (_, scalar, _) = _width(node.type), _lanes(node.type)
    dtype = np.dtype(SCALARS.get(scalar, "uint8"))
    lanes = cells[1 : 1 + 2 * width].astype(f"u{dtype.itemsize}").view(dtype).tolist()
    return Values(tuple(lanes[::2]), tuple(lanes[1::2]), varies=bool(cells[0] == 2))
