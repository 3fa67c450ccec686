"""Mends what comes before the functions."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from clreduce.spirv.grammar import code_of, group_of, version_word
from clreduce.spirv.instructions import NOTES, Instruction
from clreduce.spirv.patching.body import Changes
from clreduce.spirv.types import Declared

GROUPS = ("GroupDecorate", "GroupMemberDecorate")
_ALL_IN_INTERFACE = version_word("1.4")
_SAME_IF_ALIKE = frozenset({"TypeInt", "TypeFloat", "TypeVector", "TypePointer", "TypeFunction"})


def uses_of(each: Instruction) -> list[int]:
    """The ids without which it cannot stay. What it only names may go before it."""
    if each.op in NOTES:
        return each.references[1:] if len(each.operands) > 2 else []
    if each.op == "EntryPoint" or each.op in GROUPS:
        return each.references[:1]
    return each.references


def with_aliases(declarations: Iterable[Instruction], changes: Changes) -> list[Instruction]:
    """Also merges the types that have become alike, since two such would not be valid."""
    result, known = [], dict[Instruction, int]()
    for each in in_order(list(declarations), changes):
        if each.op not in NOTES and not changes.aliases.keys().isdisjoint(each.references):
            each = each.renamed(changes.resolved)._replace(id=each.id)
        if each.op in _SAME_IF_ALIKE:
            first = known.setdefault(each._replace(id=0), each.id)
            if first != each.id:
                changes.aliases[each.id], changes.gone[each.id] = first, 0
                continue
        result.append(each)
    return result


def in_order(declarations: Sequence[Instruction], changes: Changes) -> Iterator[Instruction]:
    """Each type and constant after those that it uses."""
    waiting = {each.id: each for each in declarations if each.id}
    forward = {each.operands[0] for each in declarations if each.op == "TypeForwardPointer"}
    for first in declarations:
        stack = [first] if not first.id or first.id in waiting else []
        waiting.pop(first.id, None)
        while stack:
            uses = map(changes.resolved, stack[-1].references) if _is_ordered(stack[-1]) else ()
            early = next((n for n in uses if n in waiting and n not in forward), None)
            if early is None:
                yield stack.pop()
            else:
                stack.append(waiting.pop(early))


def _is_ordered(each: Instruction) -> bool:
    return bool(each.id) and each.op != "ExtInst"


def without_dependants(declarations: list[Instruction], changes: Changes) -> list[Instruction]:
    """Takes away those that use what is gone. Debug information may use what comes after it."""
    gone, count = changes.gone, 0
    while count != len(gone):
        count, kept = len(gone), []
        for each in declarations:
            if gone.keys().isdisjoint(uses_of(each)):
                kept.append(each)
            elif each.id:
                gone[each.id] = 0 if each.op == "Variable" else each.type
        declarations = kept
    return declarations


def with_notes(declarations: list[Instruction], notes: list[Instruction]) -> list[Instruction]:
    """Decorations stand before the first type."""
    kinds = (group_of(each.op) for each in declarations)
    first = next((n for n, kind in enumerate(kinds) if kind == "Type-Declaration"), 0)
    return [*declarations[:first], *notes, *declarations[first:]]


def without_mentions(
    declarations: Sequence[Instruction], lost: Collection[int], declared: Declared, version: int
) -> Iterator[Instruction]:
    """Takes away what is lost, and the names and decorations of it."""
    entries = {each.operands[1] for each in declarations if each.op == "EntryPoint"}
    for each in declarations:
        if each.op in NOTES:
            is_stray = each.op.startswith("ExecutionMode") and each.operands[0] not in entries
            yield from () if is_stray or each.operands[0] in lost else (each,)
        elif each.op == "EntryPoint":
            start = each.string(2)[1]
            interface = (n for n in each.operands[start:] if n not in lost)
            if version < _ALL_IN_INTERFACE:
                inputs = (code_of("StorageClass", "Input"),)
                interface = (
                    n for n in interface if n not in declared or declared[n].operands[:1] == inputs
                )
            yield each.with_operands(*each.operands[:start], *dict.fromkeys(interface))
        elif each.op in GROUPS:
            step = 1 + GROUPS.index(each.op)
            targets = [each.operands[n : n + step] for n in range(1, len(each.operands), step)]
            if kept := [word for target in targets if target[0] not in lost for word in target]:
                yield each.with_operands(each.operands[0], *kept)
        elif each.id not in lost:
            yield each
