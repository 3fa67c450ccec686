"""Passes that remove instructions, or put other values in their place."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from clreduce.passes.spirv.graph import Draft, Graph, Site
from clreduce.spirv.effects import is_pure, needed
from clreduce.spirv.grammar import code_of, group_of
from clreduce.spirv.instructions import Id, Instruction
from clreduce.spirv.patching.patch import Patch
from clreduce.spirv.patching.pool import one
from clreduce.spirv.types import NOTHING, SCALARS, is_data, lane_of, pointee_of

_FARTHEST = 24
"""Definitions that are looked at, on the way back from an instruction."""


def _statements(graph: Graph) -> Iterator[Site]:
    """All within blocks, but for their labels and terminators."""
    for function in graph.parts.functions:
        frame = {n for block in function.blocks.values() for n in (block.start, block.last)}
        yield from (
            s for s in graph.sites_in(function) if s.block and s.place.position not in frame
        )


def _values(graph: Graph) -> list[Site]:
    """The results that are used, from the last, since each takes its operands with it."""
    sites = (site for site in _statements(graph) if site.instruction.type)
    return [site for site in sites if graph.users[site.instruction.id]][::-1]


def remove_effects(graph: Graph) -> Iterator[Patch]:
    """Removes a store, call, barrier or atomic, with what was computed only for it."""
    sites = (s for s in _statements(graph) if not is_pure(s.instruction, graph.parts.imports))
    return (site.removed() for site in reversed([*sites]))


def remove_dead_code(graph: Graph) -> Iterator[Patch]:
    """Removes the instructions on which no effect depends."""
    imports = graph.parts.imports
    live = {id(each) for f in graph.parts.functions for each in needed(f.instructions, imports)}
    sites = (site for site in _statements(graph) if id(site.instruction) not in live)
    return (site.removed(sweeps=False) for site in reversed([*sites]))


def remove_instructions(graph: Graph) -> Iterator[Patch]:
    """Removes an instruction and no other. Its result becomes 0."""
    return (site.removed(sweeps=False) for site in reversed([*_statements(graph)]))


def use_zeros(graph: Graph) -> Iterator[Patch]:
    """A result becomes 0, and what was computed only for it goes."""
    values = (site for site in _values(graph) if is_data(graph.declared, site.instruction.type))
    return (site.removed() for site in values)


def use_ones(graph: Graph) -> Iterator[Patch]:
    """A result becomes 1, or true."""
    for site in _values(graph):
        if lane_of(graph.declared, site.instruction.type).op in SCALARS:
            draft = Draft()
            draft.alias(site, one(site.instruction.type, graph.declared, draft.declare))
            yield draft.patch(site.name)


def use_operands(graph: Graph) -> Iterator[Patch]:
    """A result gives way to a value of its type from which it is computed."""
    for site in _values(graph):
        for value in islice(_ancestors(graph, site), 3):
            yield site.gives_way_to(value)


def _ancestors(graph: Graph, site: Site) -> Iterator[int]:
    """The nearest on each way back."""
    each = site.instruction
    seen, pending = {each.id}, deque(each.ids)
    while pending and len(seen) < _FARTHEST:
        if (value := pending.popleft()) in seen:
            continue
        seen.add(value)
        found = graph.definitions.get(value, NOTHING)
        if found.op in ("Function", "Undef"):
            continue
        if found.type == each.type and graph.is_available(value, site):
            yield value
        elif value in graph.homes:
            pending += found.ids


def use_earlier_values(graph: Graph) -> Iterator[Patch]:
    """A result gives way to the first, or the latest, of its type that is at hand."""
    for function in graph.parts.functions:
        earlier: dict[int, list[int]] = {}
        for site in islice(graph.sites_in(function), 1, None):
            each = site.instruction
            if not each.type or each.op in ("Undef", "SampledImage"):
                continue
            alike = earlier.setdefault(each.type, [])
            if site.block and graph.users[each.id]:
                values = dict.fromkeys([*alike[:1], *alike[-1:]])
                yield from (site.gives_way_to(v) for v in values if graph.is_available(v, site))
            alike.append(each.id)


def store_early(graph: Graph) -> Iterator[Patch]:
    """A launched kernel writes a value to its output at once, and returns."""
    for function in (f for f in graph.parts.functions if graph.launches_of(f.id)):
        space = (code_of("StorageClass", "CrossWorkgroup"),)
        outputs = [p for p in function.parameters if graph.kind_of(p.id).operands[:1] == space]
        for site in graph.sites_in(function):
            each = site.instruction
            is_number = lane_of(graph.declared, each.type).op in ("TypeInt", "TypeFloat")
            is_computed = group_of(each.op) in ("Arithmetic", "Bit") or each.op == "ExtInst"
            for output in outputs[-2:] if is_number and is_computed else ():
                yield _stored(graph, site, output)


def _stored(graph: Graph, site: Site, output: Instruction) -> Patch:
    each, draft, pointer = site.instruction, Draft(), Id(output.id)
    new = [each]
    if pointee_of(graph.declared, output.type) != each.type:
        space = graph.declared[output.type].operands[0]
        kind = draft.declare(Instruction("TypePointer", operands=(space, Id(each.type))))
        new.append(Instruction("Bitcast", kind, draft.new_id(), (pointer,)))
        pointer = Id(new[-1].id)
    store = Instruction("Store", operands=(pointer, Id(each.id)))
    draft.put(site, *new, store, Instruction("Return"), Instruction("Label", id=draft.new_id()))
    return draft.patch(f"{site.name} {output.id:d}")
