"""New ids, and the types and constants that patches ask for."""

from collections.abc import Callable, Mapping

from clreduce.spirv.instructions import Id, Instruction
from clreduce.spirv.types import NOTHING, Declared, lane_of, number_words, one_in


def _key(each: Instruction) -> Instruction:
    is_zero = each.op in ("Constant", "ConstantFalse") and not any(each.operands)
    return Instruction("ConstantNull", each.type) if is_zero else each._replace(id=0)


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
            self._known = {_key(each): each.id for each in reversed(self.declared.values())}
        if (key := _key(wanted)) not in self._known:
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
    if not bits or not lane.op:
        return zero(kind, declare)
    if lane.op == "TypeBool":
        value = declare(Instruction("ConstantTrue", lane.id))
    else:
        value = declare(Instruction("Constant", lane.id, 0, number_words(bits, lane.operands[0])))
    if whole is lane:
        return value
    return declare(Instruction("ConstantComposite", kind, 0, (value,) * min(whole.operands[1], 16)))


def one(kind: int, declared: Declared, declare: Declare) -> Id:
    return constant(kind, one_in(lane_of(declared, kind)), declared, declare)
