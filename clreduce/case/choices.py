"""What the specification leaves to the device, and the reference has to choose alike."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from clreduce.case.steps import Launch

Shape = tuple[int, int, int]
Order = Literal["forward", "backward", "rotated", "halves", "interleaved"]


class Lane(NamedTuple):
    """Where a work-item is among the sub-groups of its work-group."""

    sub_group: int
    id: int


@dataclass(frozen=True)
class SubGroups:
    """How the work-groups of one launch are divided."""

    enqueued: Shape
    """The size of a full work-group, which the device chooses if the launch does not."""
    largest: int
    """What `get_max_sub_group_size` gives."""
    lanes: tuple[tuple[Shape, tuple[Lane, ...]], ...]
    """For each size of work-group in the launch, the work-items by their linear local id."""


@dataclass(frozen=True)
class Choices:
    sub_groups: tuple[tuple[Launch, SubGroups], ...] = ()
    """The device's answers."""
    truths: tuple[tuple[str, int], ...] = ()
    """What the device gives for true, from functions that only promise a value other than 0."""
    promotes: bool = False
    """Whether its sub-group functions take a `char` or `short` as an `int`."""
    tells_spaces_apart: bool = False
    """Whether its `to_global` and their kin are known to refuse a pointer to other memory."""
    order: Order = "forward"
    """In which work-items and work-groups run."""
    lean: Literal[-1, 0, 1] = 0
    """Towards which end of their bounds sums of floats move, whose order is open."""
    unusual: bool = False
    """Whether to take the less usual answer where several are allowed."""

    def sub_groups_of(self, launch: Launch) -> SubGroups | None:
        return next((found for asked, found in self.sub_groups if _alike(asked, launch)), None)


def _alike(a: Launch, b: Launch) -> bool:
    return replace(a, arguments=(), device=0) == replace(b, arguments=(), device=0)
