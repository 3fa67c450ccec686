"""Directed graphs, as the successors of each node. networkx takes 0.2 s to import."""

from collections.abc import Hashable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

N = TypeVar("N", bound=Hashable)
Graph = Mapping[N, Iterable[N]]


def graph_of(edges: Iterable[tuple[N, N]]) -> dict[N, list[N]]:
    """Each edge counts once. A node that no edge leaves is no key."""
    graph: dict[N, list[N]] = {}
    for source, target in dict.fromkeys(edges):
        graph.setdefault(source, []).append(target)
    return graph


def reversed_graph(graph: Graph[N]) -> dict[N, list[N]]:
    return graph_of((target, source) for source in graph for target in graph[source])


def reachable(graph: Graph[N], starts: Iterable[N]) -> set[N]:
    """The starts are among them."""
    found = set(starts)
    pending = list(found)
    while pending:
        new = set(graph.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def has_cycle(graph: Graph[N]) -> bool:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        return True
    return False
