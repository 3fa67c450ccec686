"""What clang writes, the `spirv-val` of 2023 refuses, and newer ones accept."""

import re
from dataclasses import replace

from clreduce.spirv.effects import built_in_name
from clreduce.spirv.instructions import Function, Instruction
from clreduce.spirv.module import Module, Parts
from clreduce.spirv.types import NOTHING, pointee_of


def for_old_tools(module: Module, objection: str) -> Module:
    """The module without what the objection is to, so that the rest can be validated."""
    if re.search(r"into a structure must be an OpConstant\. .* OpConstantNull", objection):
        return module.with_parts(_without_null_indexes(module.parts))
    if "printf: expected Format data type to be 8-bit int" in objection:
        return module.with_parts(_without_arrays_as_formats(module.parts))
    return module


def _is_integer(parts: Parts, kind: int, width: int) -> bool:
    found = parts.declared.get(kind, NOTHING)
    return (found.op, found.operands[:1]) == ("TypeInt", (width,))


def _without_null_indexes(parts: Parts) -> Parts:
    def plain(each: Instruction) -> Instruction:
        is_index = each.op == "ConstantNull" and _is_integer(parts, each.type, 32)
        return each._replace(op="Constant", operands=(0,)) if is_index else each

    return replace(parts, declarations=[*map(plain, parts.declarations)])


def _without_arrays_as_formats(parts: Parts) -> Parts:
    def plain(each: Instruction) -> Instruction:
        is_printf = built_in_name(each, parts.imports) == "printf"
        form = parts.declared.get(each.operands[2], NOTHING) if is_printf else NOTHING
        text = parts.declared.get(pointee_of(parts.declared, form.type), NOTHING)
        is_array = text.op == "TypeArray" and _is_integer(parts, text.operands[0], 8)
        return Instruction("Undef", each.type, each.id) if is_array else each

    functions = [Function([*map(plain, each.instructions)]) for each in parts.functions]
    return replace(parts, functions=functions)
