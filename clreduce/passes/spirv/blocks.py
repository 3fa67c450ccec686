"""Passes over blocks and the edges between them."""

from collections.abc import Iterator
from itertools import pairwise

from clreduce.passes.spirv.graph import Draft, Graph, Site
from clreduce.spirv.flow import Dominance, reversed_edges
from clreduce.spirv.instructions import BRANCHES, Function, Id, Instruction, targets_of
from clreduce.spirv.patching.patch import Patch, Place
from clreduce.spirv.patching.pool import zero
from clreduce.spirv.types import NOTHING

_EXIT = -1


def _post_dominance(function: Function) -> Dominance:
    edges = {label: targets or [_EXIT] for label, targets in function.edges.items()}
    return Dominance(reversed_edges({**edges, _EXIT: []}), _EXIT)


def _branch(target: int) -> Instruction:
    return Instruction("Branch", operands=(Id(target),))


def _redirected(terminator: Instruction, old: int, new: int) -> Instruction:
    return terminator.renamed(lambda word: new if word == old else word)


def keep_one_edge(graph: Graph) -> Iterator[Patch]:
    """A conditional branch or a switch always goes to one of its targets."""
    for function in graph.parts.functions:
        later = _post_dominance(function)
        for site in graph.terminators(function):
            if site.instruction.op in BRANCHES - {"Branch"}:
                # The edge that passes by most blocks goes first.
                targets = targets_of(site.instruction)
                for target in sorted(targets, key=lambda t: not later.dominates(t, site.block)):
                    if not later.dominates(site.block, target):
                        yield site.becomes(_branch(target), how=target)


def return_early(graph: Graph) -> Iterator[Patch]:
    """A block returns where it branched."""
    for function in graph.parts.functions:
        kind = function.instructions[0].type
        for site in graph.terminators(function):
            if site.instruction.op in (*BRANCHES, "Unreachable"):
                draft = Draft()
                if graph.declared.get(kind, NOTHING).op == "TypeVoid":
                    draft.put(site, Instruction("Return"))
                else:
                    draft.put(
                        site, Instruction("ReturnValue", operands=(zero(kind, draft.declare),))
                    )
                yield draft.patch(site.name)


def run_loops_once(graph: Graph) -> Iterator[Patch]:
    """An edge back to a loop's head goes to the block after the loop."""
    for function in graph.parts.functions:
        later = _post_dominance(function)
        for site in graph.terminators(function):
            for head in targets_of(site.instruction):
                after = later.parent.get(head, _EXIT)
                if graph.dominance(function.id).dominates(head, site.block) and after != _EXIT:
                    yield site.becomes(_redirected(site.instruction, head, after), how=head)


def remove_cases(graph: Graph) -> Iterator[Patch]:
    """Removes one case of a switch."""
    for site in graph.code("Switch"):
        words = site.instruction.operands
        ends = [n + 1 for n, word in enumerate(words) if n > 0 and type(word) is Id]
        for start, end in pairwise(ends):
            fewer = site.instruction.with_operands(*words[:start], *words[end:])
            yield site.becomes(fewer, how=words[start])


def join_blocks(graph: Graph) -> Iterator[Patch]:
    """Joins a block to the only one that leads to it, if that leads nowhere else."""
    for function in graph.parts.functions:
        sources = reversed_edges(function.edges)
        for label, block in function.blocks.items():
            if len(sources[label]) == 1:
                source = function.blocks[sources[label][0]]
                if function.instructions[source.last].op == "Branch":
                    place = Place(function.id, block.start)
                    yield Patch(f"{label:d}", {place: ()}, sweeps=False)


def bypass_blocks(graph: Graph) -> Iterator[Patch]:
    """The edges into a block go straight to where it leads."""
    for function in graph.parts.functions:
        sources = reversed_edges(function.edges)
        exits = {site.block: site for site in graph.terminators(function)}
        for label, block in function.blocks.items():
            if len(block.successors) != 1 or block.successors == [label] or not sources[label]:
                continue
            draft, target = Draft(), block.successors[0]
            for source in sources[label]:
                draft.put(exits[source], _redirected(exits[source].instruction, label, target))
            for phi in graph.users[label]:
                if phi.instruction.op == "Phi":
                    draft.put(phi, _entered_from(phi, label, sources[label]))
            yield draft.patch(f"{label:d}", relies_on=(exits[label].place,))


def _entered_from(phi: Site, old: int, new: list[int]) -> Instruction:
    words = phi.instruction.operands
    values = dict(zip(words[1::2], words[::2], strict=True))
    values = dict.fromkeys(new, values.pop(old)) | values
    return phi.instruction.with_operands(
        *(w for s, value in values.items() for w in (value, Id(s)))
    )


def remove_unreachable_blocks(graph: Graph) -> Iterator[Patch]:
    """Removes the blocks to which no way leads."""
    for function in graph.parts.functions:
        reached = graph.dominance(function.id).parent if function.blocks else {}
        lost = [site for site in graph.terminators(function) if site.block not in reached]
        # Any new edge has them removed.
        for site in lost[:1]:
            entry = next(iter(function.blocks))
            yield Patch(site.name, {site.place: (_branch(entry),)}, sweeps=False)
