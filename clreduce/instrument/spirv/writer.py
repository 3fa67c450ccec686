"""The text of one translated function, and the values that it has computed.

A value is a tree whose leaves are scalars or pointers of OpenCL C. Integers are unsigned, a
boolean is 0 or 1, and a pointer points to bytes. So no rule of C's about vectors, overflow or
aliasing applies, and what is undefined is what the guards say.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from clreduce.instrument.guards.hazards import Hazard, report
from clreduce.spirv.instructions import Function, Instruction
from clreduce.spirv.memory import Shape, has_padding, members_at, shape_of
from clreduce.spirv.module import Parts
from clreduce.spirv.signatures import handle_name, scalar_name, space_of, spelling_of
from clreduce.spirv.types import NOTHING, lane_of, number_of

Value: TypeAlias = str | list["Value"]
UNSET = "unset_"
"""With a type's name: a variable that is never set, which Oclgrind follows to its uses."""
_MOST_LEAVES = 1024


class Untranslatable(Exception):
    """The message names what has no translation."""


def leaves(value: Value) -> list[str]:
    return [value] if isinstance(value, str) else [x for each in value for x in leaves(each)]


def is_unset(leaf: str) -> bool:
    return leaf.startswith(UNSET)


def signed(name: str) -> str:
    return name.removeprefix("u")


@dataclass
class Context:
    """What the functions of one module share."""

    parts: Parts
    """With its specialisation constants set."""
    image_lane: str = ""
    """`int` or `uint`, if all of the case's images of integers agree."""
    is_modern: bool = False
    """Whether the text needs OpenCL C 2.0."""
    is_relaxed: bool = False
    """Whether any operation has leave to use fast maths."""
    variables: dict[int, str] = field(default_factory=dict)
    """The definitions at program scope."""
    gaps: list[tuple[str, str]] = field(default_factory=list)
    """What a run does not check, and why."""
    padded: set[str] = field(default_factory=set)
    """The types with padding that may be stored in buffers, as a case spells them."""

    def note_output(self, kind: int) -> None:
        self.padded.update([spelling_of(self.parts, kind)] if has_padding(self.parts, kind) else [])

    def kind(self, id_: int) -> Instruction:
        return self.parts.declared.get(id_, NOTHING)

    def shape(self, kind: int) -> Shape:
        if not (shape := shape_of(self.parts, kind)).size:
            raise Untranslatable(f"Op{self.kind(kind).op} in memory")
        return shape

    def leaf_type(self, kind: int) -> str:
        """For a vector, that of its lanes."""
        found = lane_of(self.parts.declared, kind)
        space = space_of(found)
        self.is_modern |= space == "generic"
        name = f"{space} uchar *" if space else scalar_name(found) or handle_name(found)
        if not (name := name or {"TypeEvent": "event_t"}.get(found.op, "")):
            raise Untranslatable(f"the type {found}")
        return name

    def tree(self, kind: int, leaf: Callable[[int, int], str], offset: int = 0) -> Value:
        """A value of this type, whose leaves come from their types and offsets."""
        if self.kind(kind).op not in ("TypeVector", "TypeArray", "TypeStruct"):
            return leaf(kind, offset)
        if self.shape(kind).size > 8 * _MOST_LEAVES or len(self.shape(kind).offsets) > _MOST_LEAVES:
            raise Untranslatable("a very large composite as one value")
        return [self.tree(member, leaf, offset + at) for at, member in members_at(self.parts, kind)]

    def leaf_types(self, kind: int) -> list[str]:
        if self.kind(kind).op == "TypeVoid":
            return []
        return leaves(self.tree(kind, lambda member, _: self.leaf_type(member)))


class Writer:
    def __init__(
        self, context: Context, function: Function, outer: "Callable[[Writer, int], Value]"
    ) -> None:
        """`outer` gives the value of what is declared outside the functions."""
        self.context, self.parts, self.function, self._outer = (
            context,
            context.parts,
            function,
            outer,
        )
        self.values: dict[int, Value] = {}
        self.products: dict[str, str] = {}
        """The variables that hold a product of floats, with its expression."""
        self.variables: list[str] = []
        self.statements: list[str] = []
        self.prologue: list[str] = []

    def definition(self, id_: int) -> Instruction:
        return self.function.definitions.get(id_) or self.context.kind(id_)

    def type_of(self, id_: int) -> str:
        return self.context.leaf_type(self.definition(id_).type)

    def number(self, id_: int) -> int:
        if (found := number_of(self.parts.declared, id_)) is None:
            raise Untranslatable("a scope, order or index that is not constant")
        return found

    def value(self, id_: int) -> Value:
        if id_ not in self.values:
            # What is declared outside may be needed in any block, so the first sets it.
            statements, self.statements = self.statements, self.prologue
            self.values[id_] = self._outer(self, id_)
            self.statements = statements
        return self.values[id_]

    def lanes(self, id_: int) -> list[str]:
        return leaves(self.value(id_))

    def scalar(self, id_: int) -> str:
        (only,) = self.lanes(id_)
        return only

    def vector(self, id_: int, lane: str = "") -> str:
        """As OpenCL C's own vector or scalar."""
        lanes, lane = self.lanes(id_), lane or self.type_of(id_)
        return (
            f"({lane}{len(lanes) if lanes[1:] else ''})({', '.join(f'({lane}){x}' for x in lanes)})"
        )

    def emit(self, statement: str) -> None:
        self.statements.append(statement)

    def variable(self, kind: str, value: str = "") -> str:
        name = f"v{len(self.variables)}"
        self.variables.append(f"{kind} {name};")
        if value:
            self.emit(f"{name} = {value};")
        return name

    def unset(self, kind: str) -> str:
        name = UNSET + kind.replace(" uchar *", "")
        if (declaration := f"{kind} {name};") not in self.variables:
            self.variables.append(declaration)
        return name

    def new(self, kind: int) -> Value:
        """Variables for a value of this type."""
        return self.context.tree(
            kind, lambda member, _: self.variable(self.context.leaf_type(member))
        )

    def shaped(self, kind: int, lanes: Iterator[str] | list[str]) -> Value:
        remaining = iter(lanes)
        return self.context.tree(kind, lambda *_: next(remaining))

    def unpacked(self, kind: int, expression: str, lane: str = "") -> Value:
        """The value of an expression that gives one of OpenCL C's own vectors, or a scalar."""
        own, count = self.context.leaf_type(kind), len(self.context.leaf_types(kind))
        if count == 1:
            return self.variable(own, expression)
        whole = self.variable(f"{lane or own}{count}", expression)
        return [self.variable(own, f"{whole}.s{n:x}") for n in range(count)]

    def assign(self, targets: Value, values: Value) -> None:
        for target, value in zip(leaves(targets), leaves(values), strict=True):
            self.emit(f"{target} = {value};")

    def forbid(self, condition: str, hazard: Hazard) -> None:
        self.emit(f"if ({condition}) {{ {report(hazard)} return; }}")
