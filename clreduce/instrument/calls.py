"""Which function calls which."""

from collections.abc import Callable

from clreduce.graphs import reachable, reversed_graph
from clreduce.syntax.operands import called_function
from clreduce.syntax.tree import Call, Function, Node, Symbol
from clreduce.syntax.unit import Unit


def definitions(unit: Unit) -> dict[Symbol, Function]:
    return {f.declarator.symbol: f for f in unit.find(Function) if f.declarator.symbol}


def call_graph(unit: Unit) -> dict[Symbol, list[Symbol]]:
    return {
        symbol: [*filter(None, map(called_function, function.find(Call)))]
        for symbol, function in definitions(unit).items()
    }


def functions_reaching(unit: Unit, matters: Callable[[Node], bool]) -> set[Symbol]:
    """The functions that hold such a node, and those that call them."""
    found = {s for s, f in definitions(unit).items() if any(map(matters, f.body.walk()))}
    return reachable(reversed_graph(call_graph(unit)), found)
