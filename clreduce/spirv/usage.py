"""What a kernel does with its ids and parameters, whatever the order of its instructions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from clreduce.spirv.effects import built_in_name, is_pure, origin_of
from clreduce.spirv.grammar import name_of
from clreduce.spirv.instructions import Function, Instruction
from clreduce.spirv.module import Parts
from clreduce.spirv.types import CHAINS, NOTHING, lane_of, number_of, pointee_of, stored_type

_OPERATORS = {"IEqual": "==", "INotEqual": "==", "BitwiseAnd": "&", "IMul": "*"} | {
    f"{sign}{name}{equal}": symbol + ("=" if equal else "")
    for sign in "US"
    for name, symbol in (("LessThan", "<"), ("GreaterThan", ">"))
    for equal in ("", "Equal")
}
_ROUNDS = 4
"""Each carries values through one more loop or return."""


class WorkId(NamedTuple):
    function: str
    axis: int | None = None
    """None for the vector of all three."""


_IDS = {
    "GlobalInvocationId": WorkId("get_global_id"),
    "LocalInvocationId": WorkId("get_local_id"),
    "WorkgroupId": WorkId("get_group_id"),
    "GlobalLinearId": WorkId("get_global_id", 0),
    "LocalInvocationIndex": WorkId("get_local_id", 0),
    "SubgroupId": WorkId("get_local_id", 0),
    "SubgroupLocalInvocationId": WorkId("get_local_id", 0),
}
LOOP = WorkId("")
"""In place of an id, for a value that changes from one turn of a loop to the next."""
Origin = WorkId | int
"""A number is a parameter's position."""


@dataclass
class Usage:
    ids: set[WorkId] = field(default_factory=set)
    operations: set[tuple[int, str, Origin]] = field(default_factory=set)
    """A parameter, an operator, and an id or a constant, as in `n > get_global_id(0)`."""
    accessed: dict[int, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    """For each pointer or image among the parameters, the types that go through it."""
    read: set[int] = field(default_factory=set)
    written: set[int] = field(default_factory=set)

    strides: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """For each pointer, the types in whose steps it is indexed."""

    def usual_type(self, parameter: int) -> int:
        return next((kind for kind, _ in self.accessed[parameter].most_common(1)), 0)


def usage_of(parts: Parts, kernel: Function) -> Usage:
    functions = parts.reached_from([kernel.id])
    flow = _Flow(parts, functions)
    for position, parameter in enumerate(kernel.parameters):
        flow.origins[parameter.id].add(position)
    for _ in range(_ROUNDS):
        for function in functions:
            for each in function.instructions:
                flow.follow(each, function)
    for each in (each for function in functions for each in function.instructions):
        flow.note(each)
    return flow.usage


class _Flow:
    def __init__(self, parts: Parts, functions: list[Function]) -> None:
        self._parts = parts
        self._definitions = {k: v for each in functions for k, v in each.definitions.items()}
        self.usage = Usage()
        self.origins: dict[int, set[Origin]] = defaultdict(set)
        self._held: dict[int, set[Origin]] = defaultdict(set)
        """What was stored in each variable, or returned by each function."""
        for variable in {word for each in functions for word in each.needs}:
            for code, *_ in parts.decorations(variable, "BuiltIn"):
                name = name_of("BuiltIn", code)
                self._held[variable].update([_IDS[name]] if name in _IDS else [])

    def _definition(self, value: int) -> Instruction:
        return self._definitions.get(value) or self._parts.declared.get(value, NOTHING)

    def follow(self, each: Instruction, function: Function) -> None:
        origins, words = self.origins, each.operands
        if each.op == "Store":
            self._held[origin_of(words[0], self._definitions)] |= origins[words[1]]
        elif each.op == "ReturnValue":
            self._held[function.id] |= origins[words[0]]
        elif each.op == "FunctionCall":
            origins[each.id] |= self._held[words[0]]
            for parameter, word in zip(
                self._parts.function[words[0]].parameters, words[1:], strict=False
            ):
                origins[parameter.id] |= origins[word]
        elif each.op == "Load":
            source = origin_of(words[0], self._definitions)
            found = self._definition(source)
            held = self._held[source] if found.op == "Variable" else set()
            is_vector = self._parts.declared.get(each.type, NOTHING).op == "TypeVector"
            origins[each.id] |= held if is_vector else _lanes(held, self._lane_at(words[0]))
        elif each.op in ("CompositeExtract", "VectorExtractDynamic"):
            lane = words[-1] if each.op == "CompositeExtract" else self._number(words[1])
            origins[each.id] |= _lanes(origins[words[0]], lane)
        elif each.op in CHAINS or each.op == "SampledImage":
            origins[each.id] |= origins[words[0]]
        elif is_pure(each, self._parts.imports) and not self._hides_origins(each):
            origins[each.id].update(*(origins[word] for word in each.ids))
            origins[each.id].update([LOOP] if each.op == "Phi" else [])

    def _hides_origins(self, each: Instruction) -> bool:
        return "Image" in each.op or lane_of(self._parts.declared, each.type).op == "TypeBool"

    def _number(self, value: int) -> int:
        return number_of(self._parts.declared, value) or 0

    def _lane_at(self, pointer: int) -> int:
        found = self._definitions.get(pointer, NOTHING)
        found = (
            self._definitions.get(found.operands[0], NOTHING) if found.op == "Bitcast" else found
        )
        index = self._number(found.operands[-1]) if found.op in CHAINS else 0
        return index // 8 if index >= 8 else index  # It may count bytes.

    def note(self, each: Instruction) -> None:
        usage, words = self.usage, each.ids
        found = self.origins[each.id]
        usage.ids.update(o for o in found if isinstance(o, WorkId) and o.axis is not None)
        if each.op in _OPERATORS:
            usage.operations.update(self._operations(_OPERATORS[each.op], *words[:2]))
        if CHAINS.get(each.op) == 2:
            stride = pointee_of(self._parts.declared, self._definition(words[0]).type)
            for parameter in (o for o in self.origins[words[0]] if isinstance(o, int)):
                usage.strides[parameter].add(stride)
        if _writes(each):
            usage.written.update(o for o in self.origins[words[0]] if isinstance(o, int))
        name = built_in_name(each, self._parts.imports)
        if each.op in ("Store", "ImageWrite") or name.startswith("vstore"):
            pointer, value = (
                (words[-1], words[1]) if name else (words[0], words[1 + (each.op != "Store")])
            )
            kind, is_read = stored_type(value, self._definition), False
        elif name.startswith("vload") or each.op.startswith(("Load", "Atomic", "Image")):
            pointer, kind, is_read = words[-1 if name else 0], each.type, True
        else:
            copies = each.op.startswith(("CopyMemory", "GroupAsyncCopy"))
            usage.read.update(
                o for w in words if copies for o in self.origins[w] if isinstance(o, int)
            )
            return
        kind = lane_of(self._parts.declared, kind).id if name else kind
        for parameter in (o for o in self.origins[pointer] if isinstance(o, int)):
            if "half" not in name and "Query" not in each.op:
                usage.accessed[parameter][kind] += 1 if is_read else 100  # Outputs are compared.
            (usage.read if is_read else usage.written).add(parameter)

    def _operations(
        self, operator: str, left: int, right: int
    ) -> Iterator[tuple[int, str, Origin]]:
        mirrored = operator.translate(str.maketrans("<>", "><"))
        for one, symbol, other in ((left, operator, right), (right, mirrored, left)):
            parameters = [o for o in self.origins[one] if isinstance(o, int)]
            others: list[Origin] = [o for o in self.origins[other] if isinstance(o, WorkId)]
            if (number := number_of(self._parts.declared, other)) is not None and number < 1 << 31:
                others.append(number)
            if len(parameters) == len(self.origins[one]):
                yield from (
                    (parameter, symbol, each) for parameter in parameters for each in others
                )


def _writes(each: Instruction) -> bool:
    return each.op.startswith(("CopyMemory", "Atomic")) and each.op != "AtomicLoad"


def _lanes(origins: set[Origin], lane: int) -> set[Origin]:
    return {
        o._replace(axis=min(lane, 2))
        if isinstance(o, WorkId) and o.function and o.axis is None
        else o
        for o in origins
    }
