"""One sweep over a list of edits, in batches that adapt to the rate of success.

This is group testing. A batch is about as long as the usual run of good edits. A batch that fails
is halved until its first bad edit is found, and the good edits before that one are kept on the way.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Generic

from clreduce.engine.space import E

Compatible = Callable[[Sequence[E], Iterable[E]], Iterator[E]]


@dataclass(frozen=True)
class Sweep(Generic[E]):
    pending: tuple[E, ...]
    typical: float
    """A running geometric mean of the number of good edits between two bad ones."""
    extra: int = 0
    """How many edits at the front are so safe that the first batch takes them on top."""
    accepted: tuple[E, ...] = ()
    refused: tuple[E, ...] = ()
    needed: tuple[E, ...] = ()
    """Those of the refused edits that lost the failure, where the others made the case unfit."""
    suspects: tuple[E, ...] = ()
    """Edits that are known to fail together."""
    suspects_lose: bool = False
    streak: int = 0
    """Good edits since the last bad one."""

    def batch(self, compatible: Compatible[E]) -> tuple[E, ...]:
        """The edits to try next, on top of the accepted ones. Empty at the end."""
        if self.suspects:
            return self.suspects[: len(self.suspects) // 2]
        size = max(1, round(self.typical), self.streak) + self.extra
        return tuple(islice(compatible(self.accepted, self.pending), size))

    def after(self, batch: tuple[E, ...], succeeded: bool, is_lost: bool = False) -> "Sweep[E]":
        if succeeded:
            sweep = replace(
                self._without(batch),
                accepted=self.accepted + batch,
                suspects=self.suspects[len(batch) :],
                streak=self.streak + len(batch),
                extra=0,
            )
        else:
            sweep = replace(self, suspects=batch, suspects_lose=is_lost, extra=0)
        return sweep._convicted() if len(sweep.suspects) == 1 else sweep

    @property
    def outlook(self) -> float:
        """The batch size with which a later sweep of the same pass should start."""
        return max(self.typical, (self.typical * self.streak) ** 0.5)

    def _convicted(self) -> "Sweep[E]":
        return replace(
            self._without(self.suspects),
            refused=self.refused + self.suspects,
            needed=self.needed + self.suspects if self.suspects_lose else self.needed,
            suspects=(),
            typical=self.typical**0.6 * (self.streak + 0.5) ** 0.4,
            streak=0,
        )

    def _without(self, edits: tuple[E, ...]) -> "Sweep[E]":
        gone = set(map(id, edits))
        return replace(self, pending=tuple(e for e in self.pending if id(e) not in gone))
