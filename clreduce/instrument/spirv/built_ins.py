"""The instructions of the set OpenCL.std, as calls of OpenCL C's built-in functions."""

import re

from clreduce.instrument.spirv.accesses import load, space_at, store, target_of
from clreduce.instrument.spirv.arithmetic import lanewise
from clreduce.instrument.spirv.composites import picked_from
from clreduce.instrument.spirv.declarations import string_at
from clreduce.instrument.spirv.writer import Untranslatable, Value, Writer, signed
from clreduce.spirv.grammar import name_of
from clreduce.spirv.instructions import Instruction
from clreduce.spirv.types import lane_of

_RENAMED = {"fclamp": "clamp", "fmax_common": "max", "fmin_common": "min"}
_WITH_SIGNED_OPERAND = ("ldexp", "pown", "rootn")
_WITH_POINTER = ("fract", "frexp", "lgamma_r", "modf", "remquo", "sincos")
_CONVERSION = re.compile(r"%[-+ #.\dvhl]*(.)")
_GEOMETRIC = re.compile(r"dot|cross|(fast_)?(distance|length|normalize)")


def built_in(writer: Writer, each: Instruction, name: str, words: list[int]) -> Value:
    if _GEOMETRIC.fullmatch(name):
        return writer.unpacked(each.type, f"{name}({', '.join(map(writer.vector, words))})")
    if name.startswith(("vload", "vstore")):
        return _vector_access(writer, each, name, words)
    if name in _WITH_POINTER:
        return _with_pointer(writer, each, name, words)
    if name in ("shuffle", "shuffle2"):
        lanes, kind = (
            [x for word in words[:-1] for x in writer.lanes(word)],
            writer.type_of(each.id),
        )
        masks = writer.lanes(words[-1])
        return [writer.variable(kind, picked_from(lanes, f"{x} % {len(lanes)}")) for x in masks]
    if name == "printf":
        return _printed(writer, *words)
    return [] if name == "prefetch" else _lane_by_lane(writer, each, name, words)


def _printed(writer: Writer, form: int, *words: int) -> Value:
    arguments = [string_at(writer, form)]
    verbs = (verb for verb in _CONVERSION.findall(arguments[0]) if verb != "%")
    for word in words:
        kind, verb = writer.type_of(word), next(verbs, "")
        lane = signed(kind) if verb in ("d", "i") else kind
        arguments.append(string_at(writer, word) if "*" in kind else writer.vector(word, lane))
    return writer.variable("uint", f"printf({', '.join(arguments)})")


def _lane_by_lane(writer: Writer, each: Instruction, name: str, words: list[int]) -> Value:
    has_sign = name in _WITH_SIGNED_OPERAND or (name.startswith("s_") and name != "s_upsample")
    kinds = [signed(kind) if has_sign else kind for kind in map(writer.type_of, words)]
    function, result = _RENAMED.get(name, re.sub("^[su]_", "", name)), writer.type_of(each.id)
    writer.context.is_modern |= name == "ctz"
    is_vector = len(writer.lanes(words[0])) > 1

    def lane(*values: str) -> str:
        arguments = [f"({kind}){value}" for kind, value in zip(kinds, values, strict=True)]
        if name == "select" and is_vector:  # The highest bit decides.
            arguments[2] = f"({kinds[2]})(({signed(kinds[2])}){values[2]} < 0)"
        return writer.variable(result, f"{function}({', '.join(arguments)})")

    return lanewise(writer, each, words, lane)


def _with_pointer(writer: Writer, each: Instruction, name: str, words: list[int]) -> Value:
    *operands, pointer = words
    kind, others = target_of(writer, pointer), []
    for _ in writer.context.leaf_types(each.type):
        others.append(writer.variable(signed(writer.context.leaf_type(kind))))
    rows = zip(*map(writer.lanes, operands), (f"&{other}" for other in others), strict=True)
    results = [
        writer.variable(writer.type_of(each.id), f"{name}({', '.join(row)})") for row in rows
    ]
    store(writer, kind, writer.scalar(pointer), space_at(writer, pointer), [*others])
    return writer.shaped(each.type, results)


def _vector_access(writer: Writer, each: Instruction, name: str, words: list[int]) -> Value:
    is_load, (*_, offset, pointer) = name.startswith("vload"), words
    kind = each.type if is_load else writer.definition(words[0]).type
    start, space = writer.scalar(pointer), space_at(writer, pointer)
    count = len(writer.context.leaf_types(kind))
    if "half" not in name:
        size = writer.context.shape(lane_of(writer.parts.declared, kind).id).size
        place = writer.variable(
            f"{space} uchar *", f"{start} + {writer.scalar(offset)} * {count * size}"
        )
        if is_load:
            return load(writer, kind, place, space)
        store(writer, kind, place, space, writer.value(words[0]))
        return []
    function = name.removesuffix("_r").removesuffix("n") + (str(count) if count > 1 else "")
    if function in ("vloada_half", "vstorea_half"):
        raise Untranslatable(f"{name} of one number")
    function += (
        f"_{name_of('FPRoundingMode', each.operands[-1]).lower()}" if name.endswith("_r") else ""
    )
    place = f"{writer.scalar(offset)}, ({space} half *){start}"
    if is_load:
        return writer.unpacked(kind, f"{function}({place})")
    writer.emit(f"{function}({writer.vector(words[0])}, {place});")
    return []
