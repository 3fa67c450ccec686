"""What a pass may ask for. `apply.py` does the rest, such as mending phis and calls."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from clreduce.spirv.instructions import Instruction


class Place(NamedTuple):
    function: int
    """0 among the declarations."""
    position: int


HEADER = Place(0, -1)


@dataclass(frozen=True, eq=False)
class Patch:
    """Negative ids are new, and private to the patch.

    To replace an instruction by none removes it:

    - A result that is gone becomes 0 where it is used, or 1 where it divides. A pointer or an
      image has no harmless value, so its users go too.
    - `OpFunction` takes its function and the calls with it.
    - `OpFunctionParameter` takes the calls' arguments with it.
    - `OpLabel` joins the block to the only one that leads to it.
    """

    name: str
    """Tells the patch from others of its pass, even after the module has changed elsewhere."""
    replaced: Mapping[Place, tuple[Instruction, ...]] = field(default_factory=dict)
    aliases: Mapping[int, int] = field(default_factory=dict)
    """Each use of an id becomes one of another."""
    declared: tuple[Instruction, ...] = ()
    """Decorations, and types and constants that are added unless the module has them."""
    sweeps: bool = True
    """The instructions and functions that lose their last use go too. Types always do."""
    header: Mapping[str, int] = field(default_factory=dict)
    relies_on: tuple[Place, ...] = ()
    """What no other patch may replace or rely on at the same time."""

    @property
    def claims(self) -> Iterator[Place]:
        yield from self.replaced
        yield from self.relies_on
        yield from [HEADER] if self.header else []
