"""Passes over functions' parameters and results, with the arguments of calls and launches."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from clreduce.case.edit import Change, Edit, Remove
from clreduce.case.layout import dtype_of
from clreduce.case.steps import Launch, Value
from clreduce.passes.spirv.graph import Draft, Graph, Site
from clreduce.spirv.instructions import Instruction
from clreduce.spirv.patching.patch import Patch, Place
from clreduce.spirv.signatures import fits_parameter, spelling_of
from clreduce.spirv.types import NOTHING, lane_of, one_in


def _parameters(graph: Graph) -> Iterator[tuple[int, Site]]:
    for function in graph.parts.functions:
        if not graph.has_fixed_signature(function):
            sites = (s for s in graph.sites_in(function) if s.instruction.op == "FunctionParameter")
            yield from zip(range(len(function.parameters)), sites, strict=False)


def drop_parameters(graph: Graph) -> Iterator[Edit]:
    """Removes a parameter with its arguments. The unused ones go first."""
    found = sorted(_parameters(graph), key=lambda each: bool(graph.users[each[1].instruction.id]))
    for index, site in found:
        launches = graph.launches_of(site.place.function)
        arguments = (Change(("steps", n, "arguments", index), Remove) for n in launches)
        yield graph.edit(site.removed(sweeps=False), *arguments)


def drop_results(graph: Graph) -> Iterator[Patch]:
    """Lets a function return nothing."""
    for site in graph.code("Function"):
        each, draft = site.instruction, Draft()
        is_void = graph.declared.get(each.type, NOTHING).op == "TypeVoid"
        if not (is_void or graph.has_fixed_signature(graph.parts.function[each.id])):
            draft.put(site, each._replace(type=draft.declare(Instruction("TypeVoid"))))
            for note in graph.decorations(each.id, "FuncParamAttr"):
                draft.put(note)
            yield draft.patch(site.name, sweeps=False)


def retype_parameters(graph: Graph) -> Iterator[Patch]:
    """Gives a kernel's pointer the type to which it is cast."""
    for _, site in _parameters(graph):
        parameter, users = site.instruction, graph.users[site.instruction.id]
        casts = {user.instruction.type if user.instruction.op == "Bitcast" else 0 for user in users}
        kind = graph.declared.get(casts.pop(), NOTHING) if len(casts) == 1 else NOTHING
        is_kernels = site.place.function in graph.entries
        are_pointers = kind.op == graph.kind_of(parameter.id).op == "TypePointer"
        if is_kernels and are_pointers and fits_parameter(graph.parts, kind.id):
            draft = Draft()
            draft.put(site, parameter._replace(type=kind.id))
            for user in users:
                draft.alias(user, parameter.id)
            yield draft.patch(site.name)


def make_arguments(graph: Graph) -> Iterator[Edit]:
    """A kernel's result becomes a parameter, which an optimiser cannot fold as it would 0."""
    for site in graph.code():
        each, function = site.instruction, site.place.function
        is_result = site.block and each.type and each.op != "Variable" and graph.users[each.id]
        if not (function in graph.entries and is_result and fits_parameter(graph.parts, each.type)):
            continue
        draft, launches = Draft(), graph.launches_of(function)
        draft.aliases[each.id] = new = draft.new_id()
        draft.put(site, Instruction("FunctionParameter", each.type, new))
        if not launches:
            yield graph.edit(draft.patch(site.name))
            continue
        # The arguments must keep the parameters' order, so a batch adds only one.
        only = {"relies_on": (Place(function, 0),)}
        for number, value in enumerate(_values(graph, each.type)):
            changes = (_with_argument(graph, position, value) for position in launches)
            yield graph.edit(draft.patch(f"{site.name} {number}", **only), *changes)


def _values(graph: Graph, kind: int) -> Iterator[Value]:
    lane = lane_of(graph.declared, kind)
    if lane.op in ("TypeInt", "TypeFloat") and (spelt := spelling_of(graph.parts, kind)):
        width = lane.operands[0] // 8
        # Bits that show most wrong operations, where 1 may not.
        for bits in (one_in(lane), one_in(lane) | 0x2D5B if lane.op == "TypeFloat" else 0x6D5B7):
            raw = (bits % 256**width).to_bytes(width, "little")
            yield Value(spelt, raw * (dtype_of(spelt).itemsize // width))


def _with_argument(graph: Graph, position: int, value: Value) -> Change:
    launch = cast(Launch, graph.case.steps[position])
    return Change(("steps", position), replace(launch, arguments=(*launch.arguments, value)))
