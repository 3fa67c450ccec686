"""Passes that remove what a module says about itself: names, hints and requirements."""

from collections.abc import Iterator

from clreduce.passes.spirv.graph import Graph, Site
from clreduce.spirv.effects import debug_sets
from clreduce.spirv.grammar import code_of, group_of, name_of
from clreduce.spirv.instructions import MERGES, Instruction, string_words
from clreduce.spirv.memory import alignment_of, stated_alignment
from clreduce.spirv.patching.liveness import reached, uses_in
from clreduce.spirv.patching.patch import Patch
from clreduce.spirv.requirements import Requirements

_NAMES = ("Name", "MemberName")
_NEEDED_OPERANDS = {
    "Load": 1,
    "Store": 2,
    "CopyMemory": 2,
    "CopyMemorySized": 3,
    "BranchConditional": 3,
}


def _debug_information(graph: Graph) -> list[Site]:
    sets = debug_sets(graph.parts.imports)

    def is_debug(each: Instruction) -> bool:
        if each.op.startswith("ExtInst"):
            return (each.id if each.op == "ExtInstImport" else each.operands[0]) in sets
        return group_of(each.op) == "Debug" and each.op not in _NAMES

    return [site for site in graph.everything() if is_debug(site.instruction)]


def remove_all_debug_information(graph: Graph) -> Iterator[Patch]:
    """Removes all lines, source text and extended debug instructions of a module at once."""
    if sites := _debug_information(graph):
        yield Patch("all", {site.place: () for site in sites}, sweeps=False)


def remove_debug_information(graph: Graph) -> Iterator[Patch]:
    """Removes a line, a source text or an extended debug instruction."""
    return (site.removed(sweeps=False) for site in reversed(_debug_information(graph)))


def remove_names(graph: Graph) -> Iterator[Patch]:
    """Removes `OpName` and `OpMemberName`."""
    return (site.removed(sweeps=False) for site in graph.declarations(*_NAMES))


def empty_strings(graph: Graph) -> Iterator[Patch]:
    """Debug information that must stay loses its names, paths and source text."""
    for site in graph.declarations("String", "Source"):
        each = site.instruction
        short = string_words("") if each.op == "String" else each.operands[:2]
        if len(short) < len(each.operands):
            yield site.becomes(each.with_operands(*short))


def remove_unused_declarations(graph: Graph) -> Iterator[Patch]:
    """Removes the types, constants, variables and imports that no function needs."""
    live = reached(uses_in(graph.parts.declarations, graph.parts.functions), graph.parts.function)
    for site in reversed([*graph.declarations()]):
        if site.instruction.id and site.instruction.id not in live:
            yield site.removed(sweeps=False)


def remove_decorations(graph: Graph) -> Iterator[Patch]:
    """Removes a decoration or an execution mode, unless the module cannot do without it."""
    for site in graph.declarations():
        each = site.instruction
        is_mode = each.op.startswith("ExecutionMode")
        is_decoration = group_of(each.op) == "Annotation" and not each.id
        if is_mode or (is_decoration and not _is_essential(each, graph)):
            yield site.removed(sweeps=False)


def _is_essential(each: Instruction, graph: Graph) -> bool:
    if each.op != "Decorate":
        return False
    name = name_of("Decoration", each.operands[1])
    if name == "LinkageAttributes":
        return each.operands[-1] == code_of("LinkageType", "Import")
    if name == "FuncParamAttr":
        home = graph.homes.get(each.operands[0])
        is_kernels = home is not None and home.place.function in graph.entries
        return is_kernels and each.operands[2] == code_of("FunctionParameterAttribute", "ByVal")
    return name == "BuiltIn"


def remove_hints(graph: Graph) -> Iterator[Patch]:
    """Removes memory operands, branch weights, and hints to inline or unroll."""
    for site in graph.code():
        each = site.instruction
        needed = each.operands[: _NEEDED_OPERANDS.get(each.op)]
        if each.op in MERGES:
            yield site.removed(sweeps=False)
        elif each.op == "Function" and each.operands[0]:
            yield site.becomes(each.with_operands(0, each.operands[1]))
        elif needed != each.operands and not _is_unaligned(each, graph):
            yield site.becomes(each.with_operands(*needed))


def _is_unaligned(access: Instruction, graph: Graph) -> bool:
    """Without its operand, it would promise the alignment of its type."""
    if access.op not in ("Load", "Store") or not (stated := stated_alignment(access)):
        return False
    return stated < alignment_of(graph.parts, access.type or graph.type_of(access.operands[1]))


def remove_capabilities(graph: Graph) -> Iterator[Patch]:
    """Removes a capability that no instruction needs, or that another implies."""
    needs, sites = Requirements.of(graph.parts), list(graph.declarations("Capability"))
    kept, spare = list(needs.capabilities), []
    for site, name in reversed([*zip(sites, needs.capabilities, strict=True)]):
        others = list(kept)
        others.remove(name)
        is_needed = name in ("Kernel", "Addresses") or (name == "Linkage" and not graph.entries)
        if needs.are_known and (name in others or (not is_needed and needs.are_met_by(others))):
            kept = others
            spare.append(site)
    return (site.removed(sweeps=False) for site in spare)


def remove_extensions(graph: Graph) -> Iterator[Patch]:
    """Removes an extension that no instruction or capability comes from."""
    needs, version = Requirements.of(graph.parts), graph.parts.header.version
    for site in (
        graph.declarations("Extension") if needs.are_known and all(needs.capabilities) else ()
    ):
        if not needs.needs_extension(site.instruction.string()[0], version):
            yield site.removed(sweeps=False)


def lower_version(graph: Graph) -> Iterator[Patch]:
    """Claims the oldest version of SPIR-V that has all of the module."""
    parts, needs = graph.parts, Requirements.of(graph.parts)
    extensions = (site.instruction.string()[0] for site in graph.declarations("Extension"))
    lowest = needs.lowest_version(extensions)
    if needs.are_known and lowest < parts.header.version:
        yield Patch("version", header={"version": lowest}, sweeps=False)
