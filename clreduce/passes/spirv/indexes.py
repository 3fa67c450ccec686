"""The indexes by which instructions select members of composites."""

from collections.abc import Iterator
from typing import NamedTuple

from clreduce.passes.spirv.graph import Graph
from clreduce.spirv.instructions import Instruction
from clreduce.spirv.types import CHAINS, member_at, number_of, pointee_of

LITERAL_INDEXES = {"CompositeExtract": (0, 1), "CompositeInsert": (1, 2)}
"""The positions of the composite and of the first index."""


class Index(NamedTuple):
    position: int
    into: int
    value: int | None


def indexes_in(graph: Graph, each: Instruction) -> Iterator[Index]:
    if each.op in CHAINS:
        kind, start = pointee_of(graph.declared, graph.type_of(each.operands[0])), CHAINS[each.op]
    elif each.op in LITERAL_INDEXES:
        composite, start = LITERAL_INDEXES[each.op]
        kind = graph.type_of(each.operands[composite])
    else:
        return
    for position, word in enumerate(each.operands[start:], start):
        value = number_of(graph.declared, word) if each.op in CHAINS else word
        yield Index(position, kind, value)
        kind = member_at(graph.declared, kind, value)
