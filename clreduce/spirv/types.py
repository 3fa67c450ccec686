"""Questions about types and constants."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from clreduce.spirv.instructions import Instruction

Declared = Mapping[int, Instruction]
NOTHING = Instruction("")
"""In place of an id that an invalid module does not define."""
SCALARS = frozenset({"TypeBool", "TypeInt", "TypeFloat"})
CHAINS = {
    "AccessChain": 1,
    "InBoundsAccessChain": 1,
    "PtrAccessChain": 2,
    "InBoundsPtrAccessChain": 2,
}
"""The position of the first index that leads into the type."""
CASTS = frozenset({"Bitcast", "PtrCastToGeneric", "GenericCastToPtr", "GenericCastToPtrExplicit"})
UNDEFINED_LANE = 0xFFFFFFFF
_WIDEST = 4096
DEEPEST = 64
"""Types within types. Deeper ones are left alone."""


def lane_of(declared: Declared, kind: int) -> Instruction:
    """A vector's scalar type, or else the type itself."""
    found = declared.get(kind, NOTHING)
    return declared.get(found.operands[0], NOTHING) if found.op == "TypeVector" else found


def pointee_of(declared: Declared, kind: int) -> int:
    found = declared.get(kind, NOTHING)
    return found.operands[1] if found.op == "TypePointer" else 0


def members_of(kind: Instruction) -> Sequence[int]:
    """The types that a composite type is made of."""
    if kind.op == "TypeStruct":
        return kind.operands
    return kind.operands[:1] if kind.op in ("TypeVector", "TypeArray") else ()


def types_within(declared: Declared, kind: int) -> Iterator[Instruction]:
    """Itself and all its members' types, but not what pointers point to."""
    seen, pending = {kind}, [kind]
    while pending:
        yield (found := declared.get(pending.pop(), NOTHING))
        pending += set(members_of(found)) - seen
        seen.update(members_of(found))


def is_data(declared: Declared, kind: int) -> bool:
    """Whether it holds only numbers, so that zero is a harmless value of it."""
    composites = ("TypeVector", "TypeArray", "TypeStruct")
    return all(each.op in SCALARS or each.op in composites for each in types_within(declared, kind))


def number_of(declared: Declared, constant: int) -> int | None:
    """The bits of a scalar constant, or of a vector whose lanes are all alike."""
    found = declared.get(constant, NOTHING)
    if found.op == "Constant":
        return sum(word << 32 * n for n, word in enumerate(found.operands))
    if found.op == "ConstantComposite" and len(set(found.operands)) == 1:
        lane = declared.get(found.operands[0], NOTHING)
        return None if lane.op == "ConstantComposite" else number_of(declared, lane.id)
    return {"ConstantNull": 0, "ConstantFalse": 0, "ConstantTrue": 1}.get(found.op)


def number_words(number: int, width: int) -> tuple[int, ...]:
    width = min(width, _WIDEST)
    number &= (1 << width) - 1
    return tuple(number >> shift & 0xFFFFFFFF for shift in range(0, width, 32))


def one_in(scalar: Instruction) -> int:
    """The bits of the number 1."""
    floats = {16: 0x3C00, 32: 0x3F800000, 64: 0x3FF << 52}
    return floats.get(scalar.operands[0], 1) if scalar.op == "TypeFloat" else 1


def member_at(declared: Declared, kind: int, index: int | None) -> int:
    """The type that an index leads to, or 0. None is an index that is not constant."""
    found = declared.get(kind, NOTHING)
    members = members_of(found)
    position = index if found.op == "TypeStruct" else 0
    return members[position] if position is not None and position < len(members) else 0


def stored_type(value: int, definition: Callable[[int], Instruction]) -> int:
    """Clang stores a vector of three as one of four, whose last lane is undefined."""
    found = definition(value)
    if found.op != "VectorShuffle" or found.operands[2:5] != (0, 1, 2) or len(found.operands) != 6:
        return found.type
    first, second = map(definition, found.operands[:2])
    is_undefined = found.operands[5] == UNDEFINED_LANE or (
        found.operands[5] > 2 and second.op == "Undef"
    )
    return (
        first.type if is_undefined and definition(first.type).operands[1:] == (3,) else found.type
    )
