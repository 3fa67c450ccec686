"""What the failure is known to need, so that other passes do not ask about it again.

An edit that has lost the failure took away something that it needs. An edit that takes away all
the same parts, and perhaps more, will most likely lose it too.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

Parts = frozenset[int]
"""Of a case, such as its tokens. The numbers mean nothing in another case."""


class Need(NamedTuple):
    parts: Parts
    """At least one of them is needed."""
    size: int
    key: str
    """Of the case on which that was seen."""


@dataclass(frozen=True)
class Needs:
    known: tuple[Need, ...] = ()

    def within(self, parts: Parts) -> Iterator[Need]:
        for first in self._by_first.keys() & parts:
            yield from (need for need in self._by_first[first] if need.parts <= parts)

    @cached_property
    def _by_first(self) -> dict[int, list[Need]]:
        found = defaultdict(list)
        for need in self.known:
            found[min(need.parts)].append(need)
        return found

    def adding(self, new: Iterable[Need]) -> "Needs":
        """A later one takes the place of one with the same parts."""
        return Needs(tuple({n.parts: n for n in (*self.known, *new) if n.parts}.values()))

    def moved(self, follow: Callable[[Parts], Mapping[int, Iterable[int]]]) -> "Needs":
        """`follow` says what has become of each part in an edited case."""
        places = follow(Parts().union(*(need.parts for need in self.known))) if self.known else {}
        return Needs().adding(
            need._replace(parts=Parts(new for old in need.parts for new in places.get(old, ())))
            for need in self.known
        )
