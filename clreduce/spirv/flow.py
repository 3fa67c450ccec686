"""The order and dominance of blocks."""

from collections.abc import Iterable, Mapping, Sequence

Edges = Mapping[int, Sequence[int]]
"""The successors of each block."""


def reversed_edges(edges: Edges) -> dict[int, list[int]]:
    sources: dict[int, list[int]] = {label: [] for label in edges}
    for label, targets in edges.items():
        for target in targets:
            sources.setdefault(target, []).append(label)
    return sources


def in_flow_order(edges: Edges, roots: Iterable[int]) -> list[int]:
    """The blocks that can be reached, in reverse postorder."""
    seen, finished = set(), []
    stack = [(0, iter(roots))]
    while stack:
        label = next((each for each in stack[-1][1] if each not in seen and each in edges), None)
        if label is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(label)
            stack.append((label, reversed(edges[label])))
    return finished[-2::-1]


class Dominance:
    """By the algorithm of Cooper, Harvey and Kennedy."""

    def __init__(self, edges: Edges, root: int) -> None:
        self.order = in_flow_order(edges, [root])
        self.parent = {root: root}
        """The immediate dominator of each block that can be reached."""
        self._number = {label: n for n, label in enumerate(self.order)}
        sources, is_settled = reversed_edges(edges), False
        while not is_settled:
            is_settled = True
            for label in self.order[1:]:
                first, *others = (each for each in sources[label] if each in self.parent)
                for other in others:
                    first = self._meeting(first, other)
                is_settled &= self.parent.get(label) == first
                self.parent[label] = first
        # Each block gets a range of numbers that holds those of the blocks that it dominates.
        self._size = dict.fromkeys(self.order, 1)
        for label in self.order[:0:-1]:
            self._size[self.parent[label]] += self._size[label]
        self._start, free = {root: 0}, {root: 1}
        for label in self.order[1:]:
            self._start[label] = start = free[self.parent[label]]
            free[self.parent[label]] += self._size[label]
            free[label] = start + 1

    def _meeting(self, one: int, other: int) -> int:
        while one != other:
            one, other = sorted((one, other), key=self._number.__getitem__)
            other = self.parent[other]
        return one

    def dominates(self, earlier: int, later: int) -> bool:
        if earlier not in self._start or later not in self._start:
            return False
        return 0 <= self._start[later] - self._start[earlier] < self._size[earlier]


def is_reducible(edges: Edges, root: int) -> bool:
    dominance = Dominance(edges, root)
    number = {label: n for n, label in enumerate(dominance.order)}
    back = ((s, t) for s in number for t in edges[s] if t in number and number[t] <= number[s])
    return all(dominance.dominates(target, source) for source, target in back)
