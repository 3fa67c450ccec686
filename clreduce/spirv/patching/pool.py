"""New ids, and the types and constants that patches ask for."""

from collections.abc import Callable, Iterator, Mapping

from clreduce.spirv.instructions import Id, Instruction
from clreduce.spirv.types import NOTHING, Declared, lane_of, number_words, one_in


def _keys(each: Instruction) -> Iterator[Instruction]:
    """The requests that it meets. Where a number is asked for, null would not always do."""
    yield each._replace(id=0)
    if each.op in ("Constant", "ConstantFalse") and not any(each.operands):
        yield Instruction("ConstantNull", each.type)


class Pool:
    def __init__(self, declared: Mapping[int, Instruction], bound: int) -> None:
        self.declared = dict(declared)
        self.bound = bound
        self.added: list[Instruction] = []
        self._known: dict[Instruction, int] | None = None

    def new_id(self) -> Id:
        self.bound += 1
        return Id(self.bound - 1)

    def start_again(self, declared: Declared) -> None:
        """Once the declarations have changed."""
        self.declared, self.added, self._known = dict(declared), [], None

    def declare(self, wanted: Instruction) -> Id:
        """The id of such a type or constant."""
        if self._known is None:
            self._known = {key: e.id for e in reversed(self.declared.values()) for key in _keys(e)}
        if (key := wanted._replace(id=0)) not in self._known:
            self._known[key] = new = self.new_id()
            self.declared[new] = wanted._replace(id=new)
            self.added.append(self.declared[new])
        return Id(self._known[key])


Declare = Callable[[Instruction], Id]


def zero(kind: int, declare: Declare) -> Id:
    return declare(Instruction("ConstantNull", kind))


def constant(kind: int, bits: int, declared: Declared, declare: Declare) -> Id:
    """A scalar, or a vector with it in each lane."""
    lane, whole = lane_of(declared, kind), declared.get(kind, NOTHING)
    if not lane.op:
        return zero(kind, declare)
    if lane.op == "TypeBool":
        value = declare(Instruction(f"Constant{bool(bits)}", lane.id))
    else:
        value = declare(Instruction("Constant", lane.id, 0, number_words(bits, lane.operands[0])))
    if whole is lane:
        return value
    return declare(Instruction("ConstantComposite", kind, 0, (value,) * min(whole.operands[1], 16)))


def one(kind: int, declared: Declared, declare: Declare) -> Id:
    return constant(kind, one_in(lane_of(declared, kind)), declared, declare)
