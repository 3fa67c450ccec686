"""A SPIR-V module: the bytes that a driver gets, and what they say."""

import hashlib
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from clreduce.spirv.decoding import MAGIC, decode
from clreduce.spirv.grammar import code_of
from clreduce.spirv.instructions import Function, Instruction, words_of


class Header(NamedTuple):
    version: int
    generator: int
    bound: int
    schema: int


class EntryPoint(NamedTuple):
    name: str
    function: int
    position: int
    """Among the declarations."""


@dataclass(frozen=True, eq=False)
class Parts:
    header: Header
    declarations: Sequence[Instruction]
    """All that comes before the first function."""
    functions: Sequence[Function]

    @property
    def instructions(self) -> Iterator[Instruction]:
        return chain(self.declarations, *(each.instructions for each in self.functions))

    @property
    def has_code(self) -> bool:
        return bool(self.functions) or any(each.op == "Variable" for each in self.declarations)

    @cached_property
    def declared(self) -> dict[int, Instruction]:
        return {each.id: each for each in self.declarations if each.id}

    @cached_property
    def function(self) -> dict[int, Function]:
        return {each.id: each for each in self.functions}

    @cached_property
    def imports(self) -> dict[int, str]:
        """The names of the extended instruction sets."""
        return {
            each.id: each.string()[0] for each in self.declarations if each.op == "ExtInstImport"
        }

    @cached_property
    def entry_points(self) -> list[EntryPoint]:
        return [
            EntryPoint(each.string(2)[0], each.operands[1], position)
            for position, each in enumerate(self.declarations)
            if each.op == "EntryPoint"
        ]

    def kernel(self, name: str) -> Function | None:
        found = (each.function for each in self.entry_points if each.name == name)
        return self.function.get(next(found, 0))

    @cached_property
    def notes(self) -> dict[int, list[Instruction]]:
        """The names, decorations and execution modes of each id, with those of its groups."""
        notes: dict[int, list[Instruction]] = {}
        for each in self.declarations:
            if each.op in ("Name", "Decorate", "DecorateId", "ExecutionMode"):
                notes.setdefault(each.operands[0], []).append(each)
            elif each.op == "GroupDecorate":
                shared = [note for note in notes.get(each.operands[0], ()) if note.op != "Name"]
                for target in each.operands[1:]:
                    notes.setdefault(target, []).extend(shared)
        return notes

    def decorations(self, target: int, name: str, op: str = "Decorate") -> list[tuple[int, ...]]:
        """The operands of each such decoration, or execution mode."""
        code = code_of("Decoration" if op == "Decorate" else op, name)
        notes = self.notes.get(target, ())
        return [each.operands[2:] for each in notes if each.op == op and each.operands[1] == code]

    def name_of(self, target: int) -> str:
        """From its debug information or its linkage. Empty if neither names it."""
        names = [each.string(1)[0] for each in self.notes.get(target, ()) if each.op == "Name"]
        return next(iter(names), "") or self.linkage_name(target)

    def linkage_name(self, target: int) -> str:
        found = self.decorations(target, "LinkageAttributes")
        return Instruction("", operands=found[0]).string()[0] if found else ""

    @cached_property
    def specialisations(self) -> dict[int, Instruction]:
        """The constants that a host may set, by the numbers that it gives."""
        constants = (each for each in self.declarations if each.op.startswith("SpecConstant"))
        return {n[0]: each for each in constants for n in self.decorations(each.id, "SpecId") if n}

    def reached_from(self, roots: Sequence[int]) -> list[Function]:
        """These functions, and all that they call."""
        reached = {root: self.function[root] for root in roots if root in self.function}
        pending = [*reached.values()]
        while pending:
            for callee in sorted(pending.pop().needs & self.function.keys() - reached.keys()):
                reached[callee] = self.function[callee]
                pending.append(reached[callee])
        return [*reached.values()]


@dataclass(frozen=True, repr=False)
class Module:
    raw: bytes
    name: str = field(default="kernel.spv", compare=False)
    """That of the user's file, which scripts rely on."""
    lines: tuple[int, ...] = field(default=(), compare=False)
    """Those of its instructions in the user's listing, until it is changed."""

    @cached_property
    def parts(self) -> Parts:
        """Raises `Damaged` unless `reading.py` has let the module pass."""
        header, declarations, functions = decode(self.raw)
        return Parts(Header(*header), declarations, functions)

    def with_parts(self, parts: Parts) -> "Module":
        words = array("I", (MAGIC, *parts.header)) + words_of(parts.declarations)
        for function in parts.functions:
            words += function.words
        module = Module(words.tobytes(), self.name)
        vars(module)["parts"] = parts
        return module

    def named(self, name: str, lines: tuple[int, ...] = ()) -> "Module":
        module = Module(self.raw, name, lines)
        vars(module)["parts"] = self.parts
        return module

    @property
    def words(self) -> int:
        return len(self.raw) // 4

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.raw).hexdigest()

    def __repr__(self) -> str:
        return f"Module({self.digest})"

    def __reduce__(self) -> tuple[type["Module"], tuple[bytes, str]]:
        """Workers need only the bytes."""
        return Module, (self.raw, self.name)
