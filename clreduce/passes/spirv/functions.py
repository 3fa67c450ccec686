"""Passes over entry points, functions and calls."""

from collections import Counter
from collections.abc import Iterator

from clreduce.passes.spirv.graph import Draft, Graph, Site
from clreduce.spirv.instructions import LINES, MERGES, Function, Id, Instruction
from clreduce.spirv.patching.patch import Patch, Place
from clreduce.spirv.signatures import fits_kernel

_SHORT = 40
"""Instructions. A longer function is copied into a caller only if it has no other."""


def _head(function: Function) -> Site:
    return Site(Place(function.id, 0), function.instructions[0])


def remove_uncalled_functions(graph: Graph) -> Iterator[Patch]:
    """Removes the functions that no entry point reaches."""
    reached = set(graph.parts.reached_from([*graph.entries]))
    spare = [function for function in graph.parts.functions if function not in reached]
    # A library keeps one, or it would hold no code.
    return (_head(function).removed(sweeps=False) for function in spare[not reached :])


def remove_entry_points(graph: Graph) -> Iterator[Patch]:
    """Removes a kernel that the host does not name, with all that only it uses."""
    sites = graph.declarations("EntryPoint")
    for site, entry in zip(sites, graph.parts.entry_points, strict=True):
        if entry.name not in graph.named_kernels and len(graph.parts.entry_points) > 1:
            yield Patch(entry.name, {site.place: ()})


def remove_callees(graph: Graph) -> Iterator[Patch]:
    """Removes a function with its calls, whose results become 0."""
    functions = graph.parts.functions
    for function in sorted(functions, key=lambda each: -len(each.instructions).bit_length()):
        if function.id not in graph.entries and len(functions) > 1:
            yield _head(function).removed(sweeps=bool(graph.case.launches))


def promote_to_entry_point(graph: Graph) -> Iterator[Patch]:
    """Makes a function that nothing calls the kernel, where none is launched."""
    parts = graph.parts
    if len(parts.entry_points) != 1 or graph.case.launches:
        return
    site = next(graph.declarations("EntryPoint"))
    model, _, *rest = site.instruction.operands[: site.instruction.string(2)[1]]
    variables = [Id(each.instruction.id) for each in graph.declarations("Variable")]
    for function in parts.functions:
        is_free = function.id not in graph.entries and not graph.users[function.id]
        if is_free and function.blocks and fits_kernel(parts, function):
            draft = Draft()
            draft.put(
                site, site.instruction.with_operands(model, Id(function.id), *rest, *variables)
            )
            for note in graph.decorations(function.id, "LinkageAttributes"):
                draft.put(note)
            yield draft.patch(f"{function.id:d}")


def inline_single_calls(graph: Graph) -> Iterator[Patch]:
    """Puts a function's body in the place of its only call."""
    return _inlined(graph, single=True)


def inline_short_functions(graph: Graph) -> Iterator[Patch]:
    """Puts a short function's body in the place of one of its calls."""
    return _inlined(graph, single=False)


def _inlined(graph: Graph, single: bool) -> Iterator[Patch]:
    calls = list(graph.code("FunctionCall"))
    counts = Counter(call.instruction.operands[0] for call in calls)
    for call in calls:
        callee = graph.parts.function[call.instruction.operands[0]]
        is_wanted = (counts[callee.id] == 1) == single and (
            single or len(callee.instructions) < _SHORT
        )
        in_loop_header = any(
            each.op in MERGES
            for each in _rest_of_block(graph.parts.function[call.place.function], call)
        )
        if not (is_wanted and callee.blocks) or callee.id == call.place.function:
            continue
        if (len(callee.blocks) == 1 or not in_loop_header) and all(
            each.is_understood for each in callee.instructions
        ):
            yield _inline(graph, call, callee)


def _rest_of_block(function: Function, site: Site) -> list[Instruction]:
    last = function.blocks[site.block].last if site.block else 0
    return [*function.instructions[max(last - 1, site.place.position) : last]]


def _inline(graph: Graph, call: Site, callee: Function) -> Patch:
    draft, result = Draft(), call.instruction
    names: dict[int, int] = {old: draft.new_id() for old in callee.definitions if old != callee.id}
    inner = dict(names)
    names.update(zip((each.id for each in callee.parameters), result.operands[1:], strict=False))
    after, label = draft.new_id(), 0
    body: list[Instruction] = []
    returned: list[int] = []
    for block in callee.blocks.values():
        for old in callee.instructions[block.start : block.last + 1]:
            each = old.renamed(lambda word: names.get(word, word))
            label = each.id if each.op == "Label" else label
            if each.op in ("Return", "ReturnValue"):
                returned += [*each.operands, Id(label)] if each.operands else []
                each = Instruction("Branch", operands=(after,))
            body += [] if each.op in LINES else [each]
            decorations = (n for n in graph.parts.notes.get(old.id, ()) if n.op == "Decorate")
            draft.declared += (
                n.with_operands(Id(inner[old.id]), *n.operands[1:]) for n in decorations
            )
    if len(callee.blocks) == 1:
        body = body[1:-1]
    else:
        start = Instruction("Branch", operands=(Id(body[0].id),))
        body = [start, *body, Instruction("Label", id=after)]
    if len(returned) == 2:
        draft.aliases[result.id] = returned[0]
    elif returned:
        body.append(Instruction("Phi", result.type, result.id, tuple(returned)))
    draft.put(call, *body)
    return draft.patch(call.name)
