"""What a kernel does with its ids and parameters, as far as its text shows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Literal, NamedTuple

from clreduce.instrument.roles import context, is_indirect, use_of
from clreduce.passes.support.scopes import parameter_symbol
from clreduce.syntax import tree
from clreduce.syntax.operands import bare, called_builtin, called_function
from clreduce.syntax.tree import Expression, Function, Node, Symbol
from clreduce.syntax.unit import Unit

Level = Literal["global", "local", "group"]


class Id(NamedTuple):
    level: Level
    axis: int


_LEVELS: dict[str, Level] = {
    "get_global_id": "global",
    "get_global_linear_id": "global",
    "get_local_id": "local",
    "get_local_linear_id": "local",
    "get_sub_group_id": "local",
    "get_sub_group_local_id": "local",
    "get_group_id": "group",
}
_ORDERINGS = ("<", "<=", ">", ">=")
_LANES = {"x": 0, "y": 1, "z": 2}
_PASSES = 4
"""Each carries values through one more call. An id seldom passes through more."""
_Origins = set[Id | Symbol]


@dataclass(frozen=True)
class Usage:
    ids: frozenset[Id]
    bounds: dict[Symbol, set[Id]]
    """The ids that each parameter is compared with, as `n` is in `if (i < n)`."""
    strides: frozenset[Symbol]
    """The parameters that an id is multiplied with, as `width` is in `y * width + x`."""
    trips: frozenset[Symbol]
    """The parameters that a loop's condition depends on."""
    wanted: dict[Symbol, list[int]]
    """The values that a parameter is tested for, as 7 in `if (mode == 7)`."""


def functions_reached(units: Sequence[Unit], kernels: Iterable[str]) -> list[Function]:
    """The kernels and all that they call, in these programs."""
    functions = [function for unit in units for function in unit.find(Function)]
    names = set(kernels)
    while True:
        reached = [function for function in functions if function.name in names]
        callees = (called_function(call) for f in reached for call in f.find(tree.Call))
        if not (new := {callee.name for callee in callees if callee} - names):
            return reached
        names |= new


def usage_of(unit: Unit, kernel: Function) -> Usage:
    functions = functions_reached([unit], [kernel.name])
    nodes = [node for function in functions for node in function.body.walk()]
    flow = _Flow(unit, kernel, functions, nodes)
    bounds: defaultdict[Symbol, set[Id]] = defaultdict(set)
    strides: set[Symbol] = set()
    wanted: defaultdict[Symbol, list[int]] = defaultdict(list)
    for operator, left, right in (triple for node in nodes for triple in _operations(node)):
        origins = flow.origins(left)
        parameters = [origin for origin in origins if isinstance(origin, Symbol)]
        if len(parameters) < len(origins) or not parameters:
            continue
        ids = {origin for origin in flow.origins(right) if isinstance(origin, Id)}
        value = unit.constant(right)
        for parameter in parameters:
            if ids and operator in _ORDERINGS:
                bounds[parameter] |= ids
            elif ids and operator == "*":
                strides.add(parameter)
            elif isinstance(value, int) and operator in ("==", "!=", "&", *_ORDERINGS):
                wanted[parameter].append(value + 1 if operator in (">", "<=") else value)
    ids = {each for node in nodes for each in flow.ids_asked(node)}
    conditions = (n.condition for n in nodes if isinstance(n, tree.Loop) and n.condition)
    sides = (
        side for whole in conditions for part in whole.walk() for _, side, _ in _operations(part)
    )
    trips = {
        origin for side in sides for origin in flow.origins(side) if isinstance(origin, Symbol)
    }
    return Usage(frozenset(ids), dict(bounds), frozenset(strides), frozenset(trips), dict(wanted))


def _operations(node: Node) -> Iterator[tuple[str, Expression, Expression]]:
    """Each operation with two operands, both ways round."""
    function = called_builtin(node)
    if isinstance(node, tree.Binary):
        yield node.operator, node.left, node.right
        yield node.operator.translate(str.maketrans("<>", "><")), node.right, node.left
    elif isinstance(node, tree.CaseLabel) and node.value:
        if switch := node.enclosing(tree.Switch):
            yield "==", switch.condition, node.value
    elif isinstance(node, tree.Call) and function and function.name in ("mad24", "mul24"):
        yield from (("*", a, b) for a, b in permutations(node.arguments[:2], 2))


class _Flow:
    """The ids and kernel parameters that each value is computed from, whatever the order."""

    def __init__(
        self, unit: Unit, kernel: Function, functions: list[Function], nodes: list[Node]
    ) -> None:
        self._unit = unit
        self._known: defaultdict[Symbol | None, _Origins] = defaultdict(set)
        self._values: defaultdict[Symbol | None, list[Expression]] = defaultdict(list)
        for parameter in filter(None, map(parameter_symbol, kernel.parameters)):
            self._known[parameter].add(parameter)
        bodies = {function.declarator.symbol: function for function in functions}
        for symbol, value in (pair for node in nodes for pair in _assigned(node, bodies)):
            self._values[symbol].append(value)
        self._values.pop(None, None)
        for _ in range(_PASSES):
            for symbol, values in list(self._values.items()):
                self._known[symbol].update(*map(self.origins, values))

    def origins(self, expression: Expression) -> _Origins:
        """What is read from memory has none, and neither has a comparison."""
        found: _Origins = set()
        stack: list[Node] = [expression]
        while stack:
            node = stack.pop()
            if ids := self.ids_asked(node):
                found |= ids
            elif callee := called_function(node):
                found |= self._known[callee]
            elif isinstance(node, tree.Name):
                found |= self._known[node.symbol]
            elif isinstance(node, tree.Member) and node.name in _LANES:
                whole = self.origins(node.base)
                own = {o for o in whole if isinstance(o, Symbol) or o.axis == _LANES[node.name]}
                found |= own or whole
            elif isinstance(node, Expression) and not _hides_origins(node):
                stack += node.children
        return found

    def ids_asked(self, node: Node) -> set[Id]:
        function = called_builtin(node)
        if not (function and function.name in _LEVELS and isinstance(node, tree.Call)):
            return set()
        axes = self._constants(node.arguments[0]) if node.arguments else []
        return {Id(_LEVELS[function.name], axis) for axis in axes or [0] if 0 <= axis < 3}

    def _constants(self, expression: Expression) -> list[int]:
        """An axis may be a variable or a helper's parameter."""
        name = bare(expression)
        values = self._values.get(name.symbol, []) if isinstance(name, tree.Name) else []
        constants = map(self._unit.constant, [expression, *values])
        return [value for value in constants if isinstance(value, int)]


def _hides_origins(node: Expression) -> bool:
    if isinstance(node, tree.Binary):
        return node.operator in ("==", "!=", *_ORDERINGS)
    function = called_builtin(node)
    if function and function.group not in ("integer", "common", "convert"):
        return True
    return isinstance(node, tree.Index | tree.SizeOf) or is_indirect(node)


def _assigned(
    node: Node, bodies: dict[Symbol | None, Function]
) -> Iterator[tuple[Symbol | None, Expression]]:
    """The values that the node gives to variables, parameters, and functions as their result."""
    if isinstance(node, tree.Declarator) and node.initializer:
        yield node.symbol, node.initializer
    elif isinstance(node, tree.Assignment) and isinstance(node.target, tree.Name):
        yield node.target.symbol, node.value
    elif isinstance(node, tree.Return) and node.value and (owner := node.enclosing(Function)):
        yield owner.declarator.symbol, node.value
    elif isinstance(node, tree.Call) and (callee := bodies.get(called_function(node))):
        yield from zip(map(parameter_symbol, callee.parameters), node.arguments, strict=False)


def is_only_written(pointer: Symbol) -> bool:
    """Whether each use is like `p[i] = x`, `*p = x` or `vstore4(x, i, p)`."""
    return all(map(_writes_through, pointer.uses))


def _writes_through(use: Node) -> bool:
    parent, _ = context(use)
    if parent and (function := called_builtin(parent)):
        return function.group == "vstore"
    return isinstance(parent, Expression) and is_indirect(parent) and use_of(parent) == "write"
