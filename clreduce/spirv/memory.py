"""How values lie in memory, which is as in OpenCL C."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from clreduce.spirv.grammar import code_of
from clreduce.spirv.instructions import Instruction
from clreduce.spirv.module import Parts
from clreduce.spirv.types import DEEPEST, NOTHING, members_of, number_of, number_words, types_within

_POINTERS = ("TypePointer", "TypeUntypedPointerKHR")


class Shape(NamedTuple):
    size: int
    """0 for a type that has none, such as an image."""
    alignment: int = 1
    offsets: Sequence[int] = ()
    """Those of its members."""


def pointer_bytes(parts: Parts) -> int:
    models = (each.operands[0] for each in parts.declarations if each.op == "MemoryModel")
    return 4 if next(models) == code_of("AddressingModel", "Physical32") else 8


def shape_of(parts: Parts, kind: int) -> Shape:
    return _Shapes.of(parts).shape(kind, 0)


def alignment_of(parts: Parts, kind: int) -> int:
    return shape_of(parts, kind).alignment


class _Shapes:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._known: dict[int, Shape] = {}

    @staticmethod
    @lru_cache(maxsize=2)
    def of(parts: Parts) -> "_Shapes":
        return _Shapes(parts)

    def shape(self, kind: int, depth: int) -> Shape:
        if kind not in self._known:
            found = self._parts.declared.get(kind, NOTHING) if depth < DEEPEST else NOTHING
            self._known[kind] = self._measured(found, depth + 1)
        return self._known[kind]

    def _measured(self, kind: Instruction, depth: int) -> Shape:
        if kind.op in ("TypeBool", "TypeInt", "TypeFloat", *_POINTERS):
            bits = (
                8 * pointer_bytes(self._parts) if kind.op in _POINTERS else (*kind.operands, 8)[0]
            )
            return Shape(bits // 8, bits // 8) if bits in (8, 16, 32, 64) else Shape(0)
        if kind.op == "TypeStruct":
            return self._struct(kind, [self.shape(member, depth) for member in kind.operands])
        if kind.op not in ("TypeVector", "TypeArray"):
            return Shape(0)
        item, count = self.shape(kind.operands[0], depth), kind.operands[1]
        if kind.op == "TypeArray":
            count = number_of(self._parts.declared, count) or 0
        size = item.size * (4 if (kind.op, count) == ("TypeVector", 3) else count)
        alignment = item.alignment if kind.op == "TypeArray" else size
        return Shape(size, alignment, range(0, item.size * count, item.size)) if size else Shape(0)

    def _struct(self, kind: Instruction, members: list[Shape]) -> Shape:
        is_packed = bool(self._parts.decorations(kind.id, "CPacked"))
        offsets, end = [], 0
        for member in members:
            offsets.append(end if is_packed else end + -end % member.alignment)
            end = offsets[-1] + member.size
        alignment = 1 if is_packed else max((member.alignment for member in members), default=1)
        is_sized = all(member.size for member in members)
        return Shape(end + -end % alignment, alignment, offsets) if is_sized else Shape(0)


def members_at(parts: Parts, kind: int) -> Iterator[tuple[int, int]]:
    """The offset and type of each member of a composite type."""
    found = parts.declared.get(kind, NOTHING)
    for number, offset in enumerate(shape_of(parts, kind).offsets):
        yield offset, found.operands[number if found.op == "TypeStruct" else 0]


def has_padding(parts: Parts, kind: int) -> bool:
    def covered(whole: Instruction) -> int:
        sizes = [shape_of(parts, member).size for member in members_of(whole)]
        return sum(sizes) if whole.op == "TypeStruct" else sizes[0] * whole.operands[1]

    composites = (
        e for e in types_within(parts.declared, kind) if e.op in ("TypeStruct", "TypeVector")
    )
    return any(covered(each) != shape_of(parts, each.id).size for each in composites)


def stated_alignment(access: Instruction) -> int:
    """What a load or a store promises with `Aligned`, or 0."""
    mask, *rest = *access.operands[1 if access.op == "Load" else 2 :], 0
    return rest[0] if mask & code_of("MemoryAccess", "Aligned") else 0


def specialised(parts: Parts, given: Sequence[tuple[int, bytes]]) -> dict[int, Instruction]:
    """The declarations, with plain constants for those that a host may set."""
    declared = {
        id_: each._replace(op=each.op.removeprefix("Spec")) if each.op != "SpecConstantOp" else each
        for id_, each in parts.declared.items()
    }
    for number, raw in given:
        each, value = parts.specialisations.get(number, NOTHING), int.from_bytes(raw, "little")
        if each.op == "SpecConstant":
            words = number_words(value, 32 * len(each.operands))
            declared[each.id] = Instruction("Constant", each.type, each.id, words)
        elif each.op in ("SpecConstantTrue", "SpecConstantFalse"):
            declared[each.id] = each._replace(op=f"Constant{bool(value)}")
    return declared
