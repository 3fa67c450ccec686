"""Passes over variables and constants."""

from collections.abc import Iterator

from clreduce.case.edit import Change, Edit, Remove
from clreduce.passes.spirv.graph import Draft, Graph, Site
from clreduce.spirv.effects import DIVISIONS, SHIFTS
from clreduce.spirv.grammar import group_of
from clreduce.spirv.instructions import Id, Instruction
from clreduce.spirv.memory import specialised
from clreduce.spirv.patching.patch import Patch
from clreduce.spirv.patching.pool import one, zero
from clreduce.spirv.types import CHAINS, NOTHING, SCALARS, is_data, lane_of, number_of

_TAKING_ANY_VALUE = frozenset({"Store", "Phi", "ReturnValue", "FunctionCall", "CompositeConstruct"})
_SPECIALISED = ("SpecConstant", "SpecConstantTrue", "SpecConstantFalse", "SpecConstantComposite")
_FORWARDED = 64
"""The stores to one pointer that are looked at for a load."""


def forward_stored_values(graph: Graph) -> Iterator[Patch]:
    """A load gives way to the value that was last stored through its pointer."""
    stores: dict[int, list[Site]] = {}
    for site in graph.code("Store"):
        stores.setdefault(site.instruction.operands[0], []).append(site)
    found = []
    for load in graph.code("Load"):
        others = stores.get(load.instruction.operands[0], [])[:_FORWARDED]
        if store := next((s for s in reversed(others) if _precedes(graph, s, load)), None):
            is_sure = len(others) == 1 or store.block == load.block
            found.append((not is_sure, load.gives_way_to(store.instruction.operands[1])))
    return (patch for _, patch in sorted(found, key=lambda each: each[0]))


def _precedes(graph: Graph, earlier: Site, later: Site) -> bool:
    function = later.place.function
    if earlier.place.function != function or earlier.place > later.place:
        return False
    return graph.dominance(function).dominates(earlier.block, later.block)


def remove_global_variables(graph: Graph) -> Iterator[Patch]:
    """Removes a variable outside the functions, with its loads and stores."""
    return (site.removed(sweeps=False) for site in graph.declarations("Variable"))


def zero_constants(graph: Graph) -> Iterator[Patch]:
    """A composite constant, or `OpUndef`, becomes `OpConstantNull`."""
    for site in graph.everything():
        each = site.instruction
        if each.op in ("Undef", "ConstantComposite") and is_data(graph.declared, each.type):
            users = (user.instruction for user in graph.users[each.id])
            if not any(user.op in DIVISIONS and user.operands[1] == each.id for user in users):
                draft = Draft()
                draft.alias(site, zero(each.type, draft.declare))
                yield draft.patch(site.name)


def simplify_constants(graph: Graph) -> Iterator[Patch]:
    """Where any value would do, a constant gives way to another of the module's, 0 or 1."""
    constants = [site.instruction for site in graph.declarations("Constant", "ConstantComposite")]
    firsts = {each.type: each.id for each in reversed(constants)}
    for each in constants:
        if lane_of(graph.declared, each.type).op not in SCALARS:
            continue
        for choice in ("zero", "first", "one"):
            draft = Draft()
            if choice == "first":
                value, number = Id(firsts[each.type]), number_of(graph.declared, firsts[each.type])
            elif number := int(choice == "one"):
                value = one(each.type, graph.declared, draft.declare)
            else:
                value = zero(each.type, draft.declare)
            for user in graph.users[each.id]:
                words = user.instruction.operands
                free = _free_positions(user.instruction, number)
                new = (
                    value if n in free and w == each.id and type(w) is Id else w
                    for n, w in enumerate(words)
                )
                draft.put(user, user.instruction.with_operands(*new))
            if draft.replaced:
                yield draft.patch(f"{each.id:d} {choice}")


def _free_positions(user: Instruction, number: int | None) -> range:
    """The operands that may have this value."""
    if user.op in DIVISIONS or user.op in SHIFTS:
        return range(1 + (number == 1))
    if user.op in CHAINS:
        return range(CHAINS[user.op] if number == 0 else 0)
    groups = ("Arithmetic", "Bit", "Relational_and_Logical", "Conversion")
    is_free = user.op in (*_TAKING_ANY_VALUE, "CompositeInsert") or group_of(user.op) in groups
    return range(len(user.operands) if is_free and not user.op.startswith("BitField") else 0)


def freeze_constants(graph: Graph) -> Iterator[Patch | Edit]:
    """A specialisation constant becomes a plain one with its value, or the host leaves it alone."""
    number, program = next(
        each for each in enumerate(graph.case.programs) if each[1].name == graph.program
    )
    values = specialised(graph.parts, program.constants)
    for site in graph.declarations():
        each = site.instruction
        parts = (graph.declared.get(word, NOTHING).op for word in each.ids)
        if each.op in _SPECIALISED and not any(op.startswith("Spec") for op in parts):
            draft = Draft()
            draft.alias(site, draft.declare(values[each.id]))
            yield draft.patch(site.name, sweeps=False)
    for position in range(len(program.constants)):
        yield Edit.of(Change(("programs", number, "constants", position), Remove))
