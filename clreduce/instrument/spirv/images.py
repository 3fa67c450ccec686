"""Reads, writes and queries of images."""

from clreduce.instrument.spirv.writer import Untranslatable, Value, Writer, signed
from clreduce.spirv.grammar import code_of
from clreduce.spirv.instructions import Instruction


def image(writer: Writer, each: Instruction) -> Value | None:
    """None if it is no such instruction."""
    words = each.operands
    match each.op:
        case "SampledImage":
            return [writer.scalar(words[0]), writer.scalar(words[1])]
        case "ImageSampleExplicitLod" | "ImageRead":
            lane = _lane(writer, each, writer.type_of(each.id), words[2:])
            arguments = [*writer.lanes(words[0]), _coordinates(writer, words[1])]
            call = f"read_image{_suffix(lane)}({', '.join(arguments)})"
            is_depth = "depth" in writer.type_of(_image_of(writer, words[0]))
            is_cut = len(writer.context.leaf_types(each.type)) == 1 and not is_depth
            return writer.unpacked(each.type, f"{call}.x" if is_cut else call, lane)
        case "ImageWrite":
            lane = _lane(writer, each, writer.type_of(words[2]), words[3:])
            arguments = [
                writer.scalar(words[0]),
                _coordinates(writer, words[1]),
                writer.vector(words[2], lane),
            ]
            writer.emit(f"write_image{_suffix(lane)}({', '.join(arguments)});")
            return []
        case "ImageQuerySize" | "ImageQuerySizeLod":
            kind, count = writer.type_of(words[0]), len(writer.context.leaf_types(each.type))
            queries = [*("width", "height", "depth")[: count - ("array" in kind)], "array_size"]
            calls = (f"get_image_{query}({writer.scalar(words[0])})" for query in queries[:count])
            return writer.shaped(
                each.type, [writer.variable(writer.type_of(each.id), c) for c in calls]
            )
    return None


def _image_of(writer: Writer, value: int) -> int:
    found = writer.definition(value)
    return found.operands[0] if found.op == "SampledImage" else value


def _suffix(lane: str) -> str:
    return {"float": "f", "half": "h", "int": "i", "uint": "ui"}[lane]


def _coordinates(writer: Writer, value: int) -> str:
    return writer.vector(value, signed(writer.type_of(value)))


def _lane(writer: Writer, each: Instruction, lane: str, operands: tuple[int, ...]) -> str:
    mask, *rest = *operands, 0
    lod, sign, zero = (
        code_of("ImageOperands", name) for name in ("Lod", "SignExtend", "ZeroExtend")
    )
    if mask & ~(lod | sign | zero) or (mask & lod and writer.number(rest[0])):
        raise Untranslatable(f"Op{each.op} with such image operands")
    if lane != "uint" or mask & (sign | zero):
        return "int" if mask & sign else lane
    if not writer.context.image_lane:
        raise Untranslatable(f"Op{each.op} among images of both signed and unsigned integers")
    return writer.context.image_lane
