"""Passes that narrow vectors, and give numbers the usual width."""

import struct
from collections.abc import Iterator

from clreduce.passes.spirv.graph import Draft, Graph, Site
from clreduce.passes.spirv.indexes import indexes_in
from clreduce.spirv.effects import SHIFTS, built_in_name
from clreduce.spirv.grammar import group_of
from clreduce.spirv.instructions import Instruction
from clreduce.spirv.patching.patch import HEADER, Patch
from clreduce.spirv.types import (
    CHAINS,
    NOTHING,
    UNDEFINED_LANE,
    lane_of,
    members_of,
    number_of,
    pointee_of,
)

_ANY_TYPE = frozenset(
    {"Load", "Store", "Phi", "Undef", "ConstantNull", "CopyObject", "ReturnValue", "Variable"}
    | {"Function", "FunctionCall", "FunctionParameter"}
)
_LANEWISE_GROUPS = ("Arithmetic", "Bit", "Relational_and_Logical", "Conversion")
_ACROSS_LANES = ("Any", "All", "Dot", "VectorTimesScalar")
_WITH_FIXED_TYPES = (
    *("vload", "vstore", "shuffle", "cross", "printf", "prefetch", "select", "nan", "half_"),
    *("s_upsample", "u_upsample", "ilogb", "ldexp", "pown", "rootn", "frexp", "remquo", "lgamma_r"),
    *("length", "distance", "fast_"),
)


def fixed_types(graph: Graph, behind_pointers: bool) -> set[int]:
    """Those that the host or the driver relies on, or an instruction that we do not know."""
    parts, declared = graph.parts, graph.declared
    pending = [v.type for v in declared.values() if parts.decorations(v.id, "BuiltIn")]
    for function in parts.functions:
        if graph.has_fixed_signature(function):
            pending += (each.type for each in (function.instructions[0], *function.parameters))
        elif graph.launches_of(function.id):
            pending += (
                each.type
                for each in function.parameters
                if behind_pointers
                or not pointee_of(declared, each.type)
                or parts.notes.get(each.id)
            )
    for each in parts.instructions:
        if not each.is_understood or each.op in ("SpecConstantOp", "SpecConstant"):
            pending += (kind for word in each.references for kind in (word, graph.type_of(word)))
    fixed: set[int] = set()
    while pending:
        if (kind := pending.pop()) not in fixed:
            fixed.add(kind)
            pending += [*members_of(declared.get(kind, NOTHING)), pointee_of(declared, kind)]
    return fixed


def one_at_a_time(draft: Draft, name: str) -> Patch:
    """A patch to a type reads the other types as they are."""
    return draft.patch(name, sweeps=False, relies_on=(HEADER,))


def _types_of(graph: Graph, each: Instruction) -> list[int]:
    return [kind for kind in (each.type, *map(graph.type_of, each.ids)) if kind]


def _is_lanewise(graph: Graph, each: Instruction) -> bool:
    if name := built_in_name(each, graph.parts.imports):
        return not name.startswith(_WITH_FIXED_TYPES)
    return each.op != "Bitcast" and group_of(each.op) in _LANEWISE_GROUPS


def narrow_vector_types(graph: Graph) -> Iterator[Patch]:
    """All vectors of one length become scalars, or vectors of two."""
    vectors = list(graph.declarations("TypeVector"))
    fixed = fixed_types(graph, behind_pointers=False) if vectors else set()
    for length in sorted({site.instruction.operands[1] for site in vectors}, reverse=True):
        chosen = {s.instruction.id: s for s in vectors if s.instruction.operands[1] == length}
        for new in (n for n in (1, 2) if n < length and fixed.isdisjoint(chosen)):
            draft = Draft()
            for site in chosen.values():
                lane = site.instruction.operands[0]
                if new == 1:
                    draft.alias(site, lane)
                else:
                    draft.put(site, site.instruction.with_operands(lane, new))
            if all(_narrowed(graph, site, set(chosen), new, draft) for site in graph.everything()):
                yield one_at_a_time(draft, f"{length} {new}")


def _narrowed(graph: Graph, site: Site, chosen: set[int], new: int, draft: Draft) -> bool:
    """Adds what the instruction needs, or says that it cannot be narrowed."""
    each, words = site.instruction, site.instruction.operands
    if each.op in CHAINS or each.op in ("CompositeExtract", "CompositeInsert"):
        return _narrowed_index(graph, site, chosen, new, draft)
    if chosen.isdisjoint(_types_of(graph, each)) or each.op in _ANY_TYPE:
        return True
    if each.op in ("ConstantComposite", "CompositeConstruct"):
        if each.type not in chosen:
            return graph.declared.get(each.type, NOTHING).op != "TypeVector"
        if new == 1:
            draft.alias(site, words[0])
        else:
            draft.put(site, each.with_operands(*words[:new]))
        return len(words) == graph.declared[each.type].operands[1]
    if each.op == "VectorShuffle" and chosen.issuperset(_types_of(graph, each)):
        length = len(words) - 2
        lanes = [0 if n == UNDEFINED_LANE else n // length * new + n % new for n in words[2:]]
        if new == 1:
            draft.alias(site, words[lanes[0]])
        else:
            draft.put(site, each.with_operands(*words[:2], *lanes[:new]))
        return True
    return _is_lanewise(graph, each) and (new > 1 or each.op not in _ACROSS_LANES)


def _narrowed_index(graph: Graph, site: Site, chosen: set[int], new: int, draft: Draft) -> bool:
    each, words = site.instruction, site.instruction.operands
    last = next(reversed([*indexes_in(graph, each)]), None)
    if last is None or last.into not in chosen:
        return True
    if each.op in CHAINS:
        return last.value is not None and last.value < new > 1
    if new > 1:
        draft.put(site, each.with_operands(*words[:-1], words[-1] % new))
    elif len(words) == len(each.ids) + 1:
        draft.alias(site, words[0])
    else:
        draft.put(site, each.with_operands(*words[:-1]))
    return True


def use_32_bits(graph: Graph) -> Iterator[Patch]:
    """An integer or floating-point type gets 32 bits, which need no capability."""
    sites = [
        s for s in graph.declarations("TypeInt", "TypeFloat") if s.instruction.operands[0] != 32
    ]
    fixed = fixed_types(graph, behind_pointers=True) if sites else set()
    for site in sites:
        kind, draft = site.instruction, Draft()
        draft.put(site, kind.with_operands(32, *kind.operands[1:]))
        if kind.id not in fixed and all(
            _resized(graph, s, kind, draft) for s in graph.everything()
        ):
            yield one_at_a_time(draft, site.name)


def _resized(graph: Graph, site: Site, kind: Instruction, draft: Draft) -> bool:
    each = site.instruction
    lanes = [lane_of(graph.declared, found) for found in _types_of(graph, each)]
    if each.op == "ExtInst" and any(pointee_of(graph.declared, lane.id) for lane in lanes):
        return False
    if kind not in lanes or each.op in _ANY_TYPE or each.op in CHAINS:
        return True
    if each.op == "Constant":
        draft.put(
            site, each.with_operands(_as_32_bits(kind, number_of(graph.declared, each.id) or 0))
        )
    elif each.op in ("UConvert", "SConvert", "FConvert"):
        if all(lane is kind or lane.operands[0] == 32 for lane in lanes):
            draft.alias(site, each.operands[0])
    elif each.op in SHIFTS:
        return (number_of(graph.declared, each.operands[1]) or 0) < 32
    elif each.op not in ("ConstantComposite", "TypeArray") and group_of(each.op) != "Composite":
        return _is_lanewise(graph, each)
    return True


def _as_32_bits(kind: Instruction, bits: int) -> int:
    if kind.op == "TypeInt":
        return bits & 0xFFFFFFFF or int(bool(bits))
    width = kind.operands[0] // 8
    value = struct.unpack(
        "<d" if width == 8 else "<e", (bits % 256**width).to_bytes(width, "little")
    )[0]
    return int.from_bytes(struct.pack("<f", max(-1e38, min(1e38, value))), "little")
