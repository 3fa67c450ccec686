"""Which instructions do more than give a result."""

from collections.abc import Collection, Iterable, Mapping

from clreduce.spirv.grammar import grammar, group_of
from clreduce.spirv.instructions import Instruction
from clreduce.spirv.types import CASTS, CHAINS, NOTHING

DIVISIONS = frozenset({"UDiv", "SDiv", "UMod", "SRem", "SMod"})
SHIFTS = frozenset({"ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"})
WRITES = frozenset({"Store", "CopyMemory", "CopyMemorySized", "LifetimeStart", "LifetimeStop"})
"""Their only effect is on what their first operand points to."""
_DEBUG_SETS = ("OpenCL.DebugInfo", "NonSemantic.", "SPIRV.debug", "DebugInfo")
_PURE_GROUPS = frozenset({"Arithmetic", "Bit", "Composite", "Conversion", "Relational_and_Logical"})
_PURE = frozenset(
    {"Load", "Phi", "Variable", "Undef", "PtrEqual", "PtrNotEqual", "PtrDiff", *CHAINS}
)
_WITH_EFFECT = (
    "vstore",
    "printf",
    "prefetch",
    "fract",
    "frexp",
    "lgamma_r",
    "modf",
    "remquo",
    "sincos",
)


def built_in_name(each: Instruction, imports: Mapping[int, str]) -> str:
    """That of an instruction of the set OpenCL.std, and empty for any other."""
    if each.op != "ExtInst" or imports.get(each.operands[0]) != "OpenCL.std":
        return ""
    item = grammar().sets["OpenCL.std"].by_code.get(each.operands[1])
    return item.name if item else ""


def debug_sets(imports: Mapping[int, str]) -> set[int]:
    """The extended instruction sets that do not change what a module does."""
    return {id_ for id_, name in imports.items() if name.startswith(_DEBUG_SETS)}


def is_pure(each: Instruction, imports: Mapping[int, str]) -> bool:
    if name := built_in_name(each, imports):
        return not name.startswith(_WITH_EFFECT)
    return bool(each.id) and (each.op in _PURE or group_of(each.op) in (*_PURE_GROUPS, "Image"))


def origin_of(
    pointer: int, definitions: Mapping[int, Instruction], steps: Collection[str] = (*CASTS, *CHAINS)
) -> int:
    """The pointer from which it is derived by casts and indexes."""
    for _ in definitions:  # An invalid module may go round in a circle.
        each = definitions.get(pointer, NOTHING)
        if each.op not in steps:
            break
        pointer = each.operands[0]
    return pointer


def needed(
    body: Iterable[Instruction], imports: Mapping[int, str], roots: Iterable[int] = ()
) -> list[Instruction]:
    """Those that have an effect outside the function or are roots, and what these use."""
    instructions = list(body)
    definitions = {each.id: each for each in instructions if each.id}
    writes: dict[int, list[Instruction]] = {}
    pending = [definitions[root] for root in roots if root in definitions]
    for each in instructions:
        target = origin_of(each.operands[0], definitions) if each.op in WRITES else 0
        if definitions.get(target, NOTHING).op == "Variable":
            writes.setdefault(target, []).append(each)
        elif not is_pure(each, imports):
            pending.append(each)
    kept = set()
    while pending:
        if id(each := pending.pop()) not in kept:
            kept.add(id(each))
            pending += (definitions[word] for word in each.references if word in definitions)
            pending += writes.pop(each.id, ())
    return [each for each in instructions if id(each) in kept]
