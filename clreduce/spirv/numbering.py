"""Numbers a module's ids as `spirv-as` does: from 1, in the order of their first mention."""

from collections.abc import Iterator
from dataclasses import replace

from clreduce.spirv.instructions import Function
from clreduce.spirv.module import Parts

ASSEMBLER = 7 << 16
"""The generator that `spirv-as` names in a header."""


def _mentions(parts: Parts) -> Iterator[int]:
    return filter(None, (n for each in parts.instructions for n in (each.type, each.id, *each.ids)))


def is_numbered_in_order(parts: Parts) -> bool:
    highest = 0
    for word in _mentions(parts):
        if word > highest + 1:
            return False
        highest = max(highest, word)
    return True


def renumbered(parts: Parts) -> Parts:
    """Unchanged where an instruction may hold ids that we cannot see."""
    if not all(each.is_understood for each in parts.instructions):
        return parts
    numbers = {old: new for new, old in enumerate(dict.fromkeys(_mentions(parts)), 1)}
    name = numbers.__getitem__
    return replace(
        parts,
        header=parts.header._replace(bound=len(numbers) + 1),
        declarations=[each.renamed(name) for each in parts.declarations],
        functions=[Function([i.renamed(name) for i in f.instructions]) for f in parts.functions],
    )
