"""Instructions that only move values, or the bits of values."""

from clreduce.instrument.guards.hazards import Hazard
from clreduce.instrument.spirv.arithmetic import BITS
from clreduce.instrument.spirv.writer import Untranslatable, Value, Writer, is_unset
from clreduce.spirv.instructions import Instruction
from clreduce.spirv.types import UNDEFINED_LANE

_UNSIGNED = {8: "uchar", 16: "ushort", 32: "uint", 64: "ulong"}


def composite(writer: Writer, each: Instruction) -> Value | None:
    """None if it is no such instruction."""
    words, context = each.operands, writer.context
    match each.op:
        case "Undef":
            return context.tree(each.type, lambda kind, _: writer.unset(context.leaf_type(kind)))
        case "CopyObject" | "CopyLogical" | "ExpectKHR" | "ArithmeticFenceEXT":
            return writer.value(words[0])
        case "CompositeConstruct" | "ConstantComposite":
            return writer.shaped(each.type, [x for word in words for x in writer.lanes(word)])
        case "CompositeExtract":
            value = writer.value(words[0])
            for index in words[1:]:
                value = value[index]
            return value
        case "CompositeInsert":
            return _inserted(writer.value(words[1]), words[2:], writer.value(words[0]))
        case "VectorShuffle":
            lanes, kind = (
                writer.lanes(words[0]) + writer.lanes(words[1]),
                context.leaf_type(each.type),
            )
            chosen: list[Value] = [
                writer.unset(kind) if n == UNDEFINED_LANE else lanes[n] for n in words[2:]
            ]
            return chosen
        case "VectorExtractDynamic" | "VectorInsertDynamic":
            return _dynamic(writer, each)
        case "Select":
            conditions, kinds = writer.lanes(words[0]), context.leaf_types(each.type)
            conditions *= len(kinds) // len(conditions)
            rows = zip(kinds, conditions, *map(writer.lanes, words[1:]), strict=True)
            picked = (
                writer.unset(k) if is_unset(c) else writer.variable(k, f"{c} ? {a} : {b}")
                for k, c, a, b in rows
            )
            return writer.shaped(each.type, picked)
        case "Any" | "All":
            return writer.variable(
                "uchar", (" | " if each.op == "Any" else " & ").join(writer.lanes(words[0]))
            )
        case "Bitcast":
            return _bitcast(writer, each)
    return None


def _inserted(whole: Value, path: tuple[int, ...], part: Value) -> Value:
    if not path:
        return part
    return [_inserted(x, path[1:], part) if n == path[0] else x for n, x in enumerate(whole)]


def _dynamic(writer: Writer, each: Instruction) -> Value:
    lanes, index = writer.lanes(each.operands[0]), writer.scalar(each.operands[-1])
    kind = writer.context.leaf_type(each.type)
    writer.forbid(f"{index} >= {len(lanes)}", Hazard.VECTOR_INDEX)
    if each.op == "VectorExtractDynamic":
        return writer.variable(kind, picked_from(lanes, index))
    new = writer.scalar(each.operands[1])
    return [writer.variable(kind, f"{index} == {n} ? {new} : {x}") for n, x in enumerate(lanes)]


def picked_from(lanes: list[str], index: str) -> str:
    return "".join(f"{index} == {n} ? {x} : " for n, x in enumerate(lanes[:-1])) + lanes[-1]


def _bitcast(writer: Writer, each: Instruction) -> Value:
    """The first lane holds the lowest bits."""
    source, target = writer.type_of(each.operands[0]), writer.context.leaf_type(each.type)
    if source == target:
        return writer.value(each.operands[0])
    if "*" in source and "*" in target:
        raise Untranslatable("a bitcast between address spaces")
    narrow, wide = BITS.get(source, 64), BITS.get(target, 64)
    lanes = writer.lanes(each.operands[0])
    bits = [
        f"(ulong){x if source[0] == 'u' or '*' in source else f'as_{_UNSIGNED[narrow]}({x})'}"
        for x in lanes
    ]
    results = []
    for number in range(len(lanes) * narrow // wide):
        first, shift = divmod(number * wide, narrow)
        taken = range(first, first + max(1, wide // narrow))
        joined = " | ".join(f"{bits[n]} >> {shift} << {(n - first) * narrow}" for n in taken)
        whole = f"({_UNSIGNED[wide]})({joined})"
        cast = (
            whole
            if target[0] == "u"
            else f"({target}){whole}"
            if "*" in target
            else f"as_{target}({whole})"
        )
        is_lost = any(is_unset(lanes[n]) for n in taken)
        results.append(writer.unset(target) if is_lost else writer.variable(target, cast))
    return writer.shaped(each.type, results)
