"""What one probed run showed about a program."""

from collections.abc import Mapping
from dataclasses import dataclass

from clreduce.syntax.tree import Expression, Node, Statement


@dataclass(frozen=True)
class Values:
    """What an expression came to, over all work-items. A vector has a number for each lane."""

    first: tuple[int | float, ...]
    last: tuple[int | float, ...]
    varies: bool


@dataclass(frozen=True)
class Trace:
    """Its nodes are those of the unit that was probed. Of any other node nothing is known."""

    idle: frozenset[Node]
    """The statements that never began, and the arms of `?:`, `&&` and `||` never evaluated."""
    values: Mapping[Expression, Values]
    """The scalar and vector expressions that were evaluated for their value."""
    once: frozenset[Statement]
    """The loop bodies that never began twice in one go of their loop."""
