"""The rules for OpenCL's modules that `spirv-val` leaves out, or checks only in newer versions."""

from collections.abc import Iterator
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

from clreduce.spirv.grammar import code_of
from clreduce.spirv.instructions import Instruction
from clreduce.spirv.memory import pointer_bytes, shape_of
from clreduce.spirv.module import Parts
from clreduce.spirv.types import NOTHING


@lru_cache(maxsize=2)
def broken_rule(parts: Parts) -> tuple[int, str] | None:
    """The position of the first instruction that breaks one, counted from 1, and a clause."""
    for culprit, clause in _broken_rules(parts):
        return next(n for n, each in enumerate(parts.instructions, 1) if each is culprit), clause
    return None


def _broken_rules(parts: Parts) -> Iterator[tuple[Instruction, str]]:
    for each in parts.declarations:
        if each.op == "MemoryModel" and each.operands[1] != code_of("MemoryModel", "OpenCL"):
            yield each, "the memory model is not OpenCL"
        if each.op == "EntryPoint" and each.operands[0] != code_of("ExecutionModel", "Kernel"):
            yield each, "an entry point is not a Kernel"
    calls: dict[int, list[int]] = {}
    for function in parts.reached_from([entry.function for entry in parts.entry_points]):
        for each in function.instructions:
            if each.op == "FunctionCall":
                calls.setdefault(function.id, []).append(each.operands[0])
            for word in each.operands[3:5] if each.op == "GroupAsyncCopy" else ():
                number = function.definitions.get(word) or parts.declared.get(word, NOTHING)
                if shape_of(parts, number.type).size != pointer_bytes(parts):
                    yield each, "the length or stride of OpGroupAsyncCopy is not a size_t"
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        yield parts.function[error.args[1][0]].instructions[0], "a function calls itself"
