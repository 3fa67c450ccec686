"""Instructions, and the functions and blocks that they form."""

import struct
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from clreduce.spirv.flow import is_reducible
from clreduce.spirv.grammar import grammar
from clreduce.text import encoded

LINES = frozenset({"Line", "NoLine"})
BRANCHES = frozenset({"Branch", "BranchConditional", "Switch"})
MERGES = frozenset({"LoopMerge", "SelectionMerge", "LoopControlINTEL"})
"""Hints that stand just before a branch."""
NOTES = frozenset(
    {"Name", "MemberName", "ExecutionMode", "ExecutionModeId", "TypeForwardPointer"}
    | {"Decorate", "DecorateId", "DecorateString", "MemberDecorate", "MemberDecorateString"}
)
"""They say something about their first operand, and are no use of it."""


class Reference(int):
    """A word that may name an id, as any may in an instruction whose layout we do not know."""

    __slots__ = ()


class Id(Reference):
    """A word that names an id."""

    __slots__ = ()


class Instruction(NamedTuple):
    op: str
    """The name without `Op`, or the number where the table lacks the instruction."""
    type: int = 0
    id: int = 0
    """Like `type`, 0 where there is none."""
    operands: tuple[int, ...] = ()

    @property
    def references(self) -> list[int]:
        """The ids that it may use, its type among them."""
        found: list[int] = [word for word in self.operands if isinstance(word, Reference)]
        return [self.type, *found] if self.type else found

    @property
    def ids(self) -> list[int]:
        """The operands that are ids."""
        return [word for word in self.operands if type(word) is Id]

    @property
    def is_understood(self) -> bool:
        return not self.op.isdigit() and all(type(word) is not Reference for word in self.operands)

    @property
    def size(self) -> int:
        """In words."""
        return 1 + bool(self.type) + bool(self.id) + len(self.operands)

    def renamed(self, name: Callable[[int], int]) -> "Instruction":
        """With other ids for all that it uses and defines."""
        type_, id_ = self.type and name(self.type), self.id and name(self.id)
        operands = tuple(Id(name(word)) if type(word) is Id else word for word in self.operands)
        return Instruction(self.op, type_, id_, operands)

    def with_operands(self, *operands: int) -> "Instruction":
        return self._replace(operands=operands)

    def string(self, start: int = 0) -> tuple[str, int]:
        """The string that begins at this operand, and the position of the operand after it."""
        words = self.operands[start:]
        raw = struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0]
        return raw.decode(errors="surrogateescape"), start + len(raw) // 4 + 1

    def __str__(self) -> str:
        words = (f"%{word:d}" if type(word) is Id else f"{word:d}" for word in self.operands)
        result, kind = (
            [f"%{self.id:d} ="] if self.id else [],
            [f"%{self.type:d}"] if self.type else [],
        )
        return " ".join([*result, f"Op{self.op}", *kind, *words])


def string_words(text: str) -> tuple[int, ...]:
    raw = encoded(text)
    return struct.unpack(f"<{len(raw) // 4 + 1}I", raw + bytes(4 - len(raw) % 4))


def words_of(instructions: Iterable[Instruction]) -> "array[int]":
    known, words = grammar().instructions.by_name, array("I")
    for op, type_, id_, operands in instructions:
        results = (type_, id_) if type_ else (id_,) if id_ else ()
        code = known[op].code if op in known else int(op)
        words.append((1 + len(results) + len(operands)) << 16 | code)
        words.extend(results + operands)
    return words


def targets_of(terminator: Instruction) -> list[int]:
    """The blocks that it may branch to, each once."""
    if terminator.op not in BRANCHES:
        return []
    return [*dict.fromkeys(terminator.ids[terminator.op != "Branch" :])]


class Block(NamedTuple):
    label: int
    start: int
    """The position of its label among the function's instructions."""
    last: int
    """That of its terminator."""
    successors: list[int]


@dataclass(frozen=True, eq=False)
class Function:
    """From `OpFunction` up to the next. Modules that differ elsewhere share it, and its caches."""

    instructions: Sequence[Instruction]

    @property
    def id(self) -> int:
        return self.instructions[0].id

    @cached_property
    def parameters(self) -> list[Instruction]:
        return [each for each in self.instructions if each.op == "FunctionParameter"]

    @cached_property
    def blocks(self) -> dict[int, Block]:
        """By their labels, in order. A function that is imported has none."""
        return {block.label: block for block in self._blocks()}

    def _blocks(self) -> Iterator[Block]:
        start = last = 0
        for position, each in enumerate(self.instructions):
            if each.op in ("Label", "FunctionEnd"):
                if start:
                    successors = targets_of(self.instructions[last])
                    yield Block(self.instructions[start].id, start, last, successors)
                start = last = position if each.op == "Label" else 0
            elif each.op not in LINES:
                last = position

    @property
    def edges(self) -> dict[int, list[int]]:
        return {label: block.successors for label, block in self.blocks.items()}

    @cached_property
    def is_reducible(self) -> bool:
        """Whether each loop has one way in. An OpenCL driver need not take any other function."""
        return len(self.blocks) < 3 or is_reducible(self.edges, next(iter(self.blocks)))

    @cached_property
    def definitions(self) -> dict[int, Instruction]:
        return {each.id: each for each in self.instructions if each.id}

    @cached_property
    def needs(self) -> frozenset[int]:
        """The ids from outside that it uses."""
        used = {word for each in self.instructions for word in each.references}
        return frozenset(used - self.definitions.keys())

    @cached_property
    def words(self) -> "array[int]":
        return words_of(self.instructions)
