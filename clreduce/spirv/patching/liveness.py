"""Which declarations and functions a module uses."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from clreduce.spirv.instructions import Function, Instruction
from clreduce.spirv.module import Parts
from clreduce.spirv.patching.declarations import uses_of

Uses = Mapping[int, Iterable[int]]
"""What each declaration or function uses. Under 0 is what the module itself does."""


def uses_in(declarations: Sequence[Instruction], functions: Sequence[Function]) -> Uses:
    uses: dict[int, Iterable[int]] = {each.id: each.references for each in declarations if each.id}
    uses[0] = [word for each in declarations if not each.id for word in uses_of(each)]
    return uses | {each.id: each.needs for each in functions}


def reached(uses: Uses, roots: Iterable[int] = ()) -> set[int]:
    found = {0, *roots} & uses.keys()
    pending = list(found)
    while pending:
        new = [word for word in uses[pending.pop()] if word not in found and word in uses]
        found.update(new)
        pending += new
    return found


@lru_cache(maxsize=2)
def unused_in(parts: Parts) -> frozenset[int]:
    """What nothing uses, and what only uses itself in a circle."""
    uses = uses_in(parts.declarations, parts.functions)
    unused = uses.keys() - {0} - {word for words in uses.values() for word in words}
    return frozenset(unused | uses.keys() - reached(uses, unused))
