"""Which function calls which."""

from collections.abc import Callable

import networkx as nx

from clreduce.syntax.operands import called_function
from clreduce.syntax.tree import Call, Function, Node, Symbol
from clreduce.syntax.unit import Unit


def definitions(unit: Unit) -> dict[Symbol, Function]:
    return {f.declarator.symbol: f for f in unit.find(Function) if f.declarator.symbol}


def call_graph(unit: Unit) -> "nx.DiGraph[Symbol]":
    graph: nx.DiGraph[Symbol] = nx.DiGraph()
    for symbol, function in definitions(unit).items():
        graph.add_node(symbol)
        callees = filter(None, map(called_function, function.find(Call)))
        graph.add_edges_from((symbol, callee) for callee in callees)
    return graph


def functions_reaching(unit: Unit, matters: Callable[[Node], bool]) -> set[Symbol]:
    """The functions that hold such a node, and those that call them."""
    found = {s for s, f in definitions(unit).items() if any(map(matters, f.body.walk()))}
    graph = call_graph(unit)
    return found.union(*(nx.ancestors(graph, symbol) for symbol in found))
