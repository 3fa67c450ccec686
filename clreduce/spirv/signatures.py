"""A kernel's parameters, in the words of OpenCL C."""

import re
from itertools import count
from typing import NamedTuple

from clreduce.spirv.grammar import code_of, name_of
from clreduce.spirv.instructions import Function, Instruction
from clreduce.spirv.memory import shape_of
from clreduce.spirv.module import Parts
from clreduce.spirv.types import NOTHING, lane_of, number_of, pointee_of, types_within
from clreduce.spirv.usage import Usage

SPACES = {
    "CrossWorkgroup": "global",
    "UniformConstant": "constant",
    "Workgroup": "local",
    "Function": "private",
    "Input": "private",
    "Generic": "generic",
}
_SCALARS = {
    ("TypeBool", 8): "uchar",
    ("TypeInt", 8): "uchar",
    ("TypeInt", 16): "ushort",
    ("TypeInt", 32): "uint",
    ("TypeInt", 64): "ulong",
    ("TypeFloat", 16): "half",
    ("TypeFloat", 32): "float",
    ("TypeFloat", 64): "double",
}
_IMAGES = {"1D": "image1d", "2D": "image2d", "3D": "image3d", "Buffer": "image1d_buffer"}
_ACCESS = ("read_only", "write_only", "read_write")
_MOST_TYPES, _LONGEST_SPELLING = 24, 4000


class Parameter(NamedTuple):
    """With no `space`, it is passed by value, or is an image or a sampler."""

    element: str
    """As a case spells types, or else the name of a type of OpenCL C."""
    space: str = ""
    is_restrict: bool = False

    def declaration(self, name: str, typedef: str) -> tuple[str, str]:
        """The definition of `typedef`, if it is needed, and the parameter."""
        is_struct = self.element.startswith("{")
        definition = f"typedef {_struct(self.element)} {typedef};\n" if is_struct else ""
        kind = typedef if is_struct else self.element
        pointer = f"{self.space} {kind} *{'restrict ' if self.is_restrict else ''}"
        return definition, pointer + name if self.space else f"{kind} {name}"


def _struct(element: str) -> str:
    numbers = count()

    def named(end: re.Match[str]) -> str:
        return f" m{next(numbers)}{end[1] or ''}; {end[2].strip(',')}"

    return re.sub(r"(\[\d+\])?([,}])", named, element.replace("{", "struct { "))


def scalar_name(kind: Instruction) -> str:
    """Integers have no sign in a module. Empty for what is no scalar of OpenCL C."""
    is_plain = kind.op != "TypeFloat" or len(kind.operands) == 1
    return _SCALARS.get((kind.op, (*kind.operands, 8)[0]), "") if is_plain else ""


def space_of(pointer: Instruction) -> str:
    is_pointer = pointer.op in ("TypePointer", "TypeUntypedPointerKHR")
    name = name_of("StorageClass", pointer.operands[0]) if is_pointer else ""
    return "global" if name.endswith("OnlyINTEL") or "OnlyALTERA" in name else SPACES.get(name, "")


def spelling_of(parts: Parts, kind: int) -> str:
    """As a case spells types: `float4`, `{uint,uchar[3]}`. Empty if it has no size."""
    size = shape_of(parts, kind).size
    within = list(types_within(parts.declared, kind))
    if not 0 < size < 1 << 28:
        return ""
    is_plain = not any(parts.decorations(each.id, "CPacked") for each in within)
    is_short = is_plain and len(within) <= _MOST_TYPES and size < 1 << 16
    spelt = _spelt(parts, kind) if is_short or (len(within) <= 2 and is_plain) else ""
    if not spelt or len(spelt) > _LONGEST_SPELLING or "?" in spelt:
        return f"{{uchar[{size}]}}"
    return f"{{{spelt}}}" if spelt.endswith("]") else spelt


def _spelt(parts: Parts, kind: int) -> str:
    found, length = parts.declared[kind], 1
    if found.op == "TypeArray":
        while found.op == "TypeArray":
            length *= number_of(parts.declared, found.operands[1]) or 0
            found = parts.declared[found.operands[0]]
        return f"{_spelt(parts, found.id)}[{length}]"
    if found.op == "TypeStruct":
        return "{" + ",".join(_spelt(parts, member) for member in found.operands) + "}"
    if found.op == "TypeVector":
        lane = scalar_name(lane_of(parts.declared, kind))
        return (
            f"{lane}{found.operands[1]}" if lane and found.operands[1] in (2, 3, 4, 8, 16) else "?"
        )
    pointer = "ulong" if shape_of(parts, kind).size == 8 else "uint"
    return pointer if space_of(found) else scalar_name(found) or "?"


def handle_name(kind: Instruction) -> str:
    """That of an image's or a sampler's type, and empty for any other."""
    if kind.op != "TypeImage":
        return "sampler_t" if kind.op == "TypeSampler" else ""
    _, dimensions, depth, is_array, is_multisampled, _, _, access, *_ = *kind.operands, 0
    name = _IMAGES.get(name_of("Dim", dimensions))
    if not name or is_multisampled or access >= len(_ACCESS):
        return ""
    return (
        f"{_ACCESS[access]} {name}{'_array' if is_array else ''}{'_depth' if depth == 1 else ''}_t"
    )


def has_attribute(parts: Parts, parameter: int, name: str) -> bool:
    code = code_of("FunctionParameterAttribute", name)
    return (code,) in parts.decorations(parameter, "FuncParamAttr")


def is_restrict(parts: Parts, parameter: int) -> bool:
    return has_attribute(parts, parameter, "NoAlias") or bool(
        parts.decorations(parameter, "Restrict")
    )


def parameter_of(parts: Parts, kernel: Function, position: int, usage: Usage) -> Parameter | None:
    """None if a case cannot pass it."""
    each = kernel.parameters[position]
    kind, target = parts.declared.get(each.type, NOTHING), pointee_of(parts.declared, each.type)
    space = space_of(kind)
    if space in ("", "private"):
        by_value = target if has_attribute(parts, each.id, "ByVal") else 0 if space else each.type
        element = handle_name(kind) or spelling_of(parts, by_value)
        return Parameter(element) if element else None
    element = _element(parts, target, usage.usual_type(position), usage.strides[position])
    return None if space == "generic" else Parameter(element, space, is_restrict(parts, each.id))


def _element(parts: Parts, declared: int, accessed: int, strides: set[int]) -> str:
    """Compilers that have lost a pointer's type make it point to bytes, or to its first field."""
    widest = max([declared, *sorted(strides)], key=lambda kind: shape_of(parts, kind).size)
    element, used = spelling_of(parts, widest), spelling_of(parts, accessed)
    size, width = shape_of(parts, widest).size, shape_of(parts, accessed).size
    if element and not re.fullmatch(r"uchar|\{uchar\[\d+\]\}", element):
        return used if size == width and used.endswith("3") else element
    if not used or size <= width or size % width:
        return used if used and size <= width else element or "uchar"
    return f"{{{used}[{size // width}]}}"


def fits_parameter(parts: Parts, kind: int) -> bool:
    """Whether a kernel may have a parameter of this type."""
    found = parts.declared.get(kind, NOTHING)
    if space := space_of(found):
        return space in ("global", "local", "constant")
    is_number = lane_of(parts.declared, kind).op in ("TypeInt", "TypeFloat")
    return bool(handle_name(found)) or (is_number)


def fits_kernel(parts: Parts, function: Function) -> bool:
    is_void = parts.declared.get(function.instructions[0].type, NOTHING).op == "TypeVoid"
    return is_void and all(fits_parameter(parts, each.type) for each in function.parameters)


def attributes_of(parts: Parts, kernel: Function) -> str:
    """Those of its execution modes that bind a launch."""
    modes = {"LocalSize": "reqd_work_group_size", "SubgroupSize": "intel_reqd_sub_group_size"}
    return "".join(
        f"__attribute__(({name}({', '.join(map(str, numbers))}))) "
        for mode, name in modes.items()
        for numbers in parts.decorations(kernel.id, mode, "ExecutionMode")[:1]
    )
