"""What the search needs to know about cases (C), edits (E) and the passes that list them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Generic, Protocol, TypeVar

from clreduce.engine.needs import Parts

C = TypeVar("C")
E = TypeVar("E")


@dataclass(frozen=True)
class Measured(Generic[C]):
    case: C
    size: int
    rank: tuple[Any, ...]
    """The one ordering: of two cases, that with the lower rank is simpler."""
    key: str
    """Equal for cases that need not both be tested."""


class Space(Protocol[C, E]):
    def measure(self, case: C) -> Measured[C]: ...

    def apply(self, case: C, edits: Sequence[E]) -> C: ...

    def compatible(self, chosen: Sequence[E], offers: Iterable[E]) -> Iterator[E]:
        """Each offer that still makes sense after `chosen` and the offers yielded before it."""

    def identity(self, case: C, edit: E) -> str:
        """A name by which the edit is known again once other parts of the case have changed."""

    def removed(self, case: C, edit: E) -> Parts:
        """What the edit takes away. It may be empty where that cannot be told."""

    def followed(self, case: C, edits: Sequence[E], parts: Parts) -> Mapping[int, Iterable[int]]:
        """What each of the parts has become after the edits."""


class Stage(IntEnum):
    """When a pass runs. A later stage waits until the earlier ones have nothing new to offer."""

    OPENING = 0
    """Wins that are almost free, in the order of the table."""
    MAIN = 1
    """In the order of measured yield."""
    DETOUR = 2
    """Edits that pay only through what they make possible, one at a time."""
    LAST = 3
    """Edits that would stand in the way of others."""
    BLIND = 4
    """Edits without regard to syntax, which seldom succeed, and so wait for a fixed point."""
    ALONG = 5
    """Clean-up. It also rides along in the first batch of each main pass."""


@dataclass(frozen=True)
class Pass(Generic[C, E]):
    """Lists edits to a case, the most rewarding first. It neither tests nor searches."""

    name: str
    edits: Callable[[C], Iterable[E]]
    stage: Stage = Stage.MAIN
    hope: float = 1.0
    """How many edits in a row are expected to succeed, until that has been measured."""
    grows: bool = False
    """Its edits may make the case larger. They are undone unless the clean-up repays that."""
    prepare: Callable[[C], None] | None = None
    """Gets what the pass needs beside the case. Unlike the pass, this may run things."""
    removes: bool = False
    """Its edits put nothing equivalent in the place of what they take away."""
    is_safe: bool = False
    """Its edits seldom fail. Until one has, the test of a later step speaks for them."""
