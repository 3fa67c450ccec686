"""Programs whose inexact float operations err as far as the specification allows."""

import re
from collections.abc import Iterator

from clreduce.instrument.rewrite import Rewrite, preceded, prelude
from clreduce.instrument.roles import context, outermost, use_of
from clreduce.instrument.variants.helpers import Helpers, words_of
from clreduce.instrument.variants.operations import Operation, Operations, is_float
from clreduce.instrument.variants.samplers import LINEAR, Samplers
from clreduce.instrument.variants.table import ACCURACIES, Accuracy, Modes
from clreduce.syntax.operands import bare, called_builtin
from clreduce.syntax.source import Source
from clreduce.syntax.tree import (
    Assignment,
    Binary,
    Expression,
    Index,
    Name,
    Node,
    Pragma,
    Unary,
)
from clreduce.syntax.typecheck.conversions import common
from clreduce.syntax.unit import Unit

# Each gives the sign of the nth error. Errors that would cancel under one add up under another.
_SIGNS = ("0", "n", "n >> 1", "n >> 2", "n * 0x9E3779B1 >> 19", "n * n * 0x85EBCA6B >> 23")
_CONTRACT = re.compile(r"OPENCL\s+FP_CONTRACT\s+(\w+)")


class Rounding:
    def __init__(self, unit: Unit, modes: Modes, samplers: Samplers) -> None:
        self._unit, self._modes, self._samplers = unit, modes, samplers
        self._helpers = Helpers()
        self._sums = any(map(_is_sum, unit.find(Expression)))
        self._switches = [p for p in unit.find(Pragma) if _CONTRACT.search(unit.text(p))]
        operations = Operations(unit, self._moved)
        self._source = Rewrite(unit).source(
            [operations.compute, operations.convert, samplers.shift]
        )
        self.rounds = "__next_sign" in self._source.text or bool(self._helpers)
        """Whether any operation may give a result other than the reference's."""

    def _moved(self, operation: Operation) -> str | None:
        accuracy = self._accuracy(operation) if operation.lane.is_float else None
        if accuracy is None or accuracy.ulps == "0":
            return None
        words = words_of(operation)
        error = f"({accuracy.ulps}) * (double){{epsilon}}, {accuracy.of}"
        statements = f"__MOVE({{T}}, {{E}}, {{tiny}}, {error})".format(**words)
        if "sincos" in operation.names and len(operation.operands) == 2:
            statements += f" {words['T']} sine = r; r = *p1; {statements} *p1 = r; r = sine;"
        return self._helpers.call(operation, statements)

    def _accuracy(self, operation: Operation) -> Accuracy | None:
        names, node = operation.names, operation.node
        if names == ("*",) and self._may_fuse(node):
            names += ("fusable product",)
        function = called_builtin(node)
        if function is None or function.name not in names:
            function = None
        elif LINEAR in self._samplers.flags(node):
            names += ("filtered read",)
        fitting = (a for a in reversed(ACCURACIES) if a.fits(names, operation.lane, self._modes))
        if (found := next(fitting, None)) or function is None:
            return found
        ulps = function.half_ulps if operation.lane.name == "half" else function.ulps
        # Where neither table has a bound, only a gross error counts.
        if ulps is None:
            return Accuracy(section="", ulps="0.5f / {epsilon}", of="1 + fabs(r)")
        return Accuracy(section="", ulps=f"{float(ulps)}f") if ulps else None

    def _may_fuse(self, product: Expression) -> bool:
        """Compilers also contract across statements, so this asks where the value cannot go."""
        if not self._sums or (self._is_switched_off(product) and "mad" not in self._modes):
            return False
        if isinstance(product, Assignment):
            return True
        user, child = context(product)
        if isinstance(user, Assignment) and user.operator == "=" and user.value is child:
            return not _is_only_written(user.target)
        return not (isinstance(user, Binary) and user.operator in ("/", "<", ">", "<=", ">="))

    def _is_switched_off(self, node: Node) -> bool:
        before = (p for p in reversed(self._switches) if p.end <= node.first)
        last = next((p for p in before if p.parent and p.parent.contains(node)), None)
        return last is not None and _CONTRACT.findall(self._unit.text(last)) == ["OFF"]

    def sources(self) -> Iterator[Source]:
        for signs in _SIGNS:
            for first, second in ((-1, 1), (1, -1)):
                text = f"#define __SIGN(n) (({signs}) & 1 ? {first} : {second})\n"
                text += prelude("state", "rounding") + self._helpers.definitions()
                yield preceded(self._source, text)


def _is_sum(node: Expression) -> bool:
    if isinstance(node, Unary):
        return node.operator in ("++", "--") and is_float(node.type)
    if isinstance(node, Assignment):
        return node.operator in ("+=", "-=") and is_float(common(node.target.type, node.value.type))
    return isinstance(node, Binary) and node.operator in ("+", "-") and is_float(node.type)


def _is_only_written(target: Expression) -> bool:
    """Whether this is `o[i]`, for a parameter in global memory through which nothing is read."""
    whole = outermost(target)
    base = bare(whole.base) if isinstance(whole, Index) else None
    if not (isinstance(base, Name) and base.symbol and whole.type and whole.type.space == "global"):
        return False
    users = (context(use)[0] for use in base.symbol.uses)
    return base.symbol.role == "parameter" and all(
        isinstance(user, Index) and use_of(user) == "write" for user in users
    )
