"""Numbers a module's ids as `spirv-as` does: from 1, in the order of their first mention."""

from dataclasses import replace

from clreduce.spirv.instructions import Function
from clreduce.spirv.module import Parts

ASSEMBLER = 7 << 16
"""The generator that `spirv-as` names in a header."""


def _numbers(parts: Parts) -> dict[int, int]:
    mentions = (word for each in parts.instructions for word in (each.type, each.id, *each.ids))
    return {old: new for new, old in enumerate(dict.fromkeys(filter(None, mentions)), 1)}


def is_numbered_in_order(parts: Parts) -> bool:
    return all(old == new for old, new in _numbers(parts).items())


def renumbered(parts: Parts) -> Parts:
    """Unchanged where an instruction may hold ids that we cannot see."""
    if not all(each.is_understood for each in parts.instructions):
        return parts
    numbers = _numbers(parts)
    name = numbers.__getitem__
    return replace(
        parts,
        header=parts.header._replace(bound=len(numbers) + 1),
        declarations=[each.renamed(name) for each in parts.declarations],
        functions=[Function([i.renamed(name) for i in f.instructions]) for f in parts.functions],
    )
