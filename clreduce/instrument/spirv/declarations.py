"""The constants and variables that are declared outside the functions."""

import math
import struct

from clreduce.instrument.spirv.accesses import storage, target_of
from clreduce.instrument.spirv.writer import Untranslatable, Value, Writer
from clreduce.spirv.effects import origin_of
from clreduce.spirv.grammar import name_of
from clreduce.spirv.instructions import Instruction
from clreduce.spirv.memory import members_at
from clreduce.spirv.signatures import space_of
from clreduce.spirv.types import CHAINS, number_of

_QUERIES = {
    "GlobalInvocationId": "get_global_id({})",
    "LocalInvocationId": "get_local_id({})",
    "WorkgroupId": "get_group_id({})",
    "NumWorkgroups": "get_num_groups({})",
    "WorkgroupSize": "get_local_size({})",
    "GlobalSize": "get_global_size({})",
    "GlobalOffset": "get_global_offset({})",
    "WorkDim": "get_work_dim()",
}
_MODERN_QUERIES = {
    "EnqueuedWorkgroupSize": "get_enqueued_local_size({})",
    "GlobalLinearId": "get_global_linear_id()",
    "LocalInvocationIndex": "get_local_linear_id()",
    "SubgroupSize": "get_sub_group_size()",
    "SubgroupMaxSize": "get_max_sub_group_size()",
    "NumSubgroups": "get_num_sub_groups()",
    "NumEnqueuedSubgroups": "get_enqueued_num_sub_groups()",
    "SubgroupId": "get_sub_group_id()",
    "SubgroupLocalInvocationId": "get_sub_group_local_id()",
}
_ADDRESSING = ("NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT")
_FLOATS = {"half": ("<e", "ushort"), "float": ("<f", "uint"), "double": ("<d", "ulong")}
_MOST_BYTES = 1 << 18


def literal(kind: str, bits: int) -> str:
    if kind == "event_t":
        return "0"
    if kind not in _FLOATS:
        return f"(({kind}){bits}{'UL' if bits >> 32 else 'U'})" if kind != "uint" else f"{bits}U"
    form, whole = _FLOATS[kind]
    (number,) = struct.unpack(form, bits.to_bytes(8, "little")[: struct.calcsize(form)])
    if not math.isfinite(number):
        return f"as_{kind}({literal(whole, bits)})"
    return f"(({kind}){number.hex()}{'' if kind == 'double' else 'f'})"


def declared_value(writer: Writer, each: Instruction) -> Value | None:
    """None unless it is a variable, or a constant that is not made of others."""
    context = writer.context
    match each.op:
        case "Constant" | "ConstantTrue" | "ConstantFalse" | "ConstantNull":
            bits = number_of(writer.parts.declared, each.id) or 0
            return context.tree(each.type, lambda kind, _: literal(context.leaf_type(kind), bits))
        case "ConstantSampler":
            addressing, normalised, linear = each.operands
            flags = (
                f"CLK_ADDRESS_{_ADDRESSING[addressing]} | "
                f"CLK_NORMALIZED_COORDS_{'TRUE' if normalised else 'FALSE'} | "
                f"CLK_FILTER_{'LINEAR' if linear else 'NEAREST'}"
            )
            context.variables[each.id] = f"constant sampler_t g{each.id:d} = {flags};"
            return f"g{each.id:d}"
        case "Variable":
            return _variable(writer, each)
    return None


def _variable(writer: Writer, each: Instruction) -> Value:
    name, space = f"g{each.id:d}", space_of(writer.context.kind(each.type))
    for (code,) in writer.parts.decorations(each.id, "BuiltIn"):
        return _built_in(writer, each, name_of("BuiltIn", code))
    if space not in ("constant", "global") or (space == "constant" and not each.operands[1:]):
        raise Untranslatable(f"the variable {each}")
    if not each.operands[1:] and writer.parts.linkage_name(each.id):
        raise Untranslatable("a variable that is imported")
    writer.context.is_modern |= space == "global"
    if each.id not in writer.context.variables:
        raw = _bytes(writer, each.operands[1]).rstrip(b"\0") if each.operands[1:] else b""
        numbers = ",".join(map(str, raw)) or "0"
        writer.context.variables[each.id] = (
            f"{space} {storage(writer, each.id, name)} = {{{numbers}}};"
        )
    return name


def _built_in(writer: Writer, each: Instruction, name: str) -> Value:
    query = _QUERIES.get(name) or _MODERN_QUERIES.get(name)
    if not query:
        raise Untranslatable(f"the built-in variable {name or each}")
    writer.context.is_modern |= name in _MODERN_QUERIES
    kinds = writer.context.leaf_types(target_of(writer, each.id))
    queries = ", ".join(query.format(axis) for axis in range(len(kinds)))
    writer.variables.append(f"{kinds[0]} g{each.id:d}[] = {{{queries}}};")
    return f"((private uchar *)g{each.id:d})"


def _bytes(writer: Writer, constant: int) -> bytes:
    each = writer.definition(constant)
    size = writer.context.shape(each.type).size
    if each.op in ("ConstantNull", "Undef"):
        return b""
    if size > _MOST_BYTES:
        raise Untranslatable(f"a constant of more than {_MOST_BYTES >> 10} KiB")
    if each.op != "ConstantComposite":
        if (number := number_of(writer.parts.declared, constant)) is None:
            raise Untranslatable(f"Op{each.op} as an initial value")
        return number.to_bytes(8, "little")[:size]
    raw = bytearray(size)
    for (offset, _), member in zip(members_at(writer.parts, each.type), each.operands, strict=True):
        part = _bytes(writer, member)
        raw[offset : offset + len(part)] = part
    return bytes(raw)


def string_at(writer: Writer, pointer: int) -> str:
    """`printf` takes only literals."""
    definitions = {**writer.parts.declared, **writer.function.definitions}
    variable, step = writer.definition(origin_of(pointer, definitions)), writer.definition(pointer)
    while step is not variable and (
        step.op not in CHAINS or not any(map(writer.number, step.operands[1:]))
    ):
        step = writer.definition(step.operands[0])
    if (
        step is not variable
        or variable.op != "Variable"
        or "constant" not in writer.type_of(pointer)
    ):
        raise Untranslatable("printf of a pointer that is not the start of a constant")
    raw = _bytes(writer, variable.operands[1]).partition(b"\0")[0]
    plain = {ord("\n"): "\\n", **{n: chr(n) for n in range(32, 127) if chr(n) not in '"\\?'}}
    return '"' + "".join(plain.get(byte, f"\\{byte:03o}") for byte in raw) + '"'
