"""How a type is written, and how it lies in memory."""

from collections.abc import Iterable

from clreduce.syntax.language import ATOMIC_VALUES, SCALAR_SIZES
from clreduce.syntax.types import (
    Array,
    FunctionType,
    Handle,
    Members,
    Pointer,
    Scalar,
    Struct,
    Type,
    Vector,
    Void,
)

_POINTER_SIZE = 8


def spell(type: Type | None, name: str = "") -> str | None:
    """A declaration such as `global int *p[3]`, or without a name the type alone.

    None for a type that has no name, such as a struct with no tag and no typedef.
    """
    while isinstance(type, Pointer | Array | FunctionType):
        if isinstance(type, Pointer):
            name, type = "*" + " ".join(filter(None, (*_words(type), name))), type.target
            continue
        name = f"({name})" if name.startswith("*") else name
        if isinstance(type, Array):
            name, type = f"{name}[{'' if type.length is None else type.length}]", type.element
        elif (parameters := _all(map(spell, type.parameters))) is not None:
            name, type = f"{name}({', '.join(parameters) or 'void'})", type.returns
        else:
            return None
    base = _name(type)
    return " ".join(filter(None, (*_words(type), base, name))) if type and base else None


def _all(texts: Iterable[str | None]) -> list[str] | None:
    found = list(texts)
    return None if None in found else [text for text in found if text]


def _words(type: Type) -> list[str]:
    return [type.space, *sorted(type.qualifiers)]


def _name(type: Type | None) -> str:
    match type:
        case Void():
            return "void"
        case Scalar(name) | Handle(name) if name != "pipe":
            return name
        case Vector():
            return name_of(type)
        case Struct(members):
            return members.spelling
    return ""


def size_of(type: Type | None) -> int | None:
    """The size in bytes on a device with 64-bit addresses. None where we cannot tell."""
    count = 1
    while isinstance(type, Array):
        if type.length is None:
            return None
        count, type = count * type.length, type.element
    size = type.members.size if isinstance(type, Struct) else alignment_of(type)
    return None if size is None else count * size


def alignment_of(type: Type | None) -> int | None:
    while isinstance(type, Array):
        type = type.element
    match type:
        case Scalar(name):
            return SCALAR_SIZES[name]
        case Vector(element, width):
            return SCALAR_SIZES[element.name] * (4 if width == 3 else width)
        case Pointer():
            return _POINTER_SIZE
        case Struct(members):
            return members.alignment
        case Handle(name) if name in ATOMIC_VALUES:
            return SCALAR_SIZES[ATOMIC_VALUES[name]]
    return None


def lay_out(members: Members) -> None:
    """Works out the size and alignment of a struct or union whose fields are all known."""
    end, widest = 0, 1
    for _, type in members.fields:
        size, alignment = size_of(type), alignment_of(type)
        if size is None or alignment is None:
            return
        end = max(end, size) if members.is_union else end + -end % alignment + size
        widest = max(widest, alignment)
    members.size, members.alignment = end + -end % widest, widest


def layout(type: Type | None) -> str | None:
    """The type as the host needs to know it: `int`, `float4`, `{int,float4,char[3],{int,int}}`.

    None for pointers, unions, packed or aligned structs and bool, and for all that holds one.
    """
    lengths = ""
    while isinstance(type, Array) and type.length is not None:
        lengths, type = f"{lengths}[{type.length}]", type.element
    if isinstance(type, Struct) and type.members.size and not type.members.is_union:
        fields = _all(layout(field) for _, field in type.members.fields)
        return f"{{{','.join(fields)}}}{lengths}" if fields else None
    if isinstance(type, Handle) and type.name in ATOMIC_VALUES:
        return ATOMIC_VALUES[type.name] + lengths
    if isinstance(type, Scalar | Vector) and _name(type) != "bool":
        return _name(type) + lengths
    return None


def name_of(type: Scalar | Vector) -> str:
    return type.name if isinstance(type, Scalar) else f"{type.element.name}{type.width}"
