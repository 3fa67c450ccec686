"""What a rewrite yields: a change at one place, in the tokens of the preprocessed program.

A plan must keep the meaning of every defined program, for all data. Runs check that later, but
only on a few inputs, and on none where the failure needs no launch. When in doubt, yield nothing.
"""

from dataclasses import dataclass
from typing import Literal

from clreduce.passes.support.plan import span
from clreduce.syntax.tree import Node

Side = Literal["before", "instead", "after"]
Part = str | range
"""New text, in which a newline starts an equally indented line, or a copy of some tokens."""


@dataclass(frozen=True)
class Step:
    side: Side
    tokens: range
    parts: tuple[Part, ...]
    indented_like: range | None = None
    """For text that takes the place of a line, and belongs to an outer statement."""


@dataclass(frozen=True)
class Plan:
    anchor: int
    """The token by whose origin this place is found again in the full program."""
    shape: str
    """The same for places that probably trigger the same bug."""
    steps: tuple[Step, ...]
    others: tuple["Plan", ...] = ()
    """What must change along with it in other places, such as each call of a function."""


Where = Node | range | int


def plan(anchor: int, shape: object, *steps: Step) -> Plan:
    return Plan(anchor, str(shape), steps)


def before(where: Where, *parts: str | Node | range) -> Step:
    return Step("before", span(where), _parts(parts))


def instead(where: Where, *parts: str | Node | range) -> Step:
    return Step("instead", span(where), _parts(parts))


def after(where: Where, *parts: str | Node | range) -> Step:
    return Step("after", span(where), _parts(parts))


def _parts(parts: tuple[str | Node | range, ...]) -> tuple[Part, ...]:
    return tuple(part if isinstance(part, str) else span(part) for part in parts)


def fresh(name: str) -> str:
    """Stands for a name that nothing else has. It is chosen once all edits are known."""
    return f"\0{name}\0"
