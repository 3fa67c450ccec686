"""A module as passes see it: its definitions and uses, and the host's claims on it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from clreduce.case.edit import Change, Edit, Rewrite
from clreduce.case.model import Case
from clreduce.case.steps import Launch, Link
from clreduce.case.units import KernelStep, sources_of
from clreduce.spirv.flow import Dominance
from clreduce.spirv.grammar import code_of
from clreduce.spirv.instructions import Function, Id, Instruction
from clreduce.spirv.patching.patch import Patch, Place
from clreduce.spirv.types import NOTHING


class Site(NamedTuple):
    """An instruction, and where it stands."""

    place: Place
    instruction: Instruction
    block: int = 0

    @property
    def name(self) -> str:
        """Ids last, while positions change with each edit."""
        each = self.instruction
        return f"{each.id:d}" if each.id else f"{self.block:d} {each.op} {each.operands[:3]}"

    def removed(self, sweeps: bool = True) -> Patch:
        return Patch(self.name, {self.place: ()}, sweeps=sweeps)

    def becomes(self, *new: Instruction, how: object = "") -> Patch:
        return Patch(f"{self.name} {how}", {self.place: new})

    def gives_way_to(self, value: int) -> Patch:
        return Patch(f"{self.name} {value:d}", {self.place: ()}, {self.instruction.id: value})


class Draft:
    """A patch in the making."""

    def __init__(self) -> None:
        self.replaced: dict[Place, tuple[Instruction, ...]] = {}
        self.aliases: dict[int, int] = {}
        self.declared: list[Instruction] = []
        self._count = 0

    def new_id(self) -> Id:
        self._count += 1
        return Id(-self._count)

    def declare(self, wanted: Instruction) -> Id:
        self.declared.append(wanted._replace(id=(new := self.new_id())))
        return new

    def put(self, site: Site, *new: Instruction) -> None:
        if new != (site.instruction,):
            self.replaced[site.place] = new

    def alias(self, site: Site, value: int) -> None:
        self.replaced[site.place], self.aliases[site.instruction.id] = (), value

    def patch(self, name: str, **more: Any) -> Patch:
        return Patch(name, self.replaced, self.aliases, tuple(self.declared), **more)


class Graph:
    def __init__(self, case: Case, program: str) -> None:
        module = case.program(program).module
        assert module
        self.case, self.program, self.parts = case, program, module.parts
        self.declared = self.parts.declared
        self._dominance: dict[int, Dominance] = {}

    def edit(self, patch: Patch, *changes: Change) -> Edit:
        return Edit.of(Rewrite(self.program, patch), *changes)

    def declarations(self, *ops: str) -> Iterator[Site]:
        for position, each in enumerate(self.parts.declarations):
            if not ops or each.op in ops:
                yield Site(Place(0, position), each)

    def sites_in(self, function: Function) -> Iterator[Site]:
        block = 0
        for position, each in enumerate(function.instructions):
            block = each.id if each.op == "Label" else 0 if each.op == "FunctionEnd" else block
            yield Site(Place(function.id, position), each, block)

    def code(self, *ops: str) -> Iterator[Site]:
        """The instructions of all functions."""
        sites = (site for function in self.parts.functions for site in self.sites_in(function))
        return (site for site in sites if site.instruction.op in ops) if ops else sites

    @cached_property
    def _decorations(self) -> dict[tuple[int, ...], list[Site]]:
        found = defaultdict(list)
        for site in self.declarations("Decorate"):
            found[site.instruction.operands[:2]].append(site)
        return found

    def decorations(self, target: int, name: str) -> list[Site]:
        return self._decorations[target, code_of("Decoration", name)]

    def everything(self) -> Iterator[Site]:
        yield from self.declarations()
        yield from self.code()

    def terminators(self, function: Function) -> Iterator[Site]:
        for block in function.blocks.values():
            yield Site(
                Place(function.id, block.last), function.instructions[block.last], block.label
            )

    @cached_property
    def definitions(self) -> dict[int, Instruction]:
        return {each.id: each for each in self.parts.instructions if each.id}

    def type_of(self, value: int) -> int:
        return self.definitions.get(value, NOTHING).type

    def kind_of(self, value: int) -> Instruction:
        """The declaration of its type."""
        return self.declared.get(self.type_of(value), NOTHING)

    @cached_property
    def users(self) -> dict[int, list[Site]]:
        """Those within functions."""
        users = defaultdict(list)
        for site in self.code():
            for word in dict.fromkeys(site.instruction.references):
                users[word].append(site)
        return users

    @cached_property
    def homes(self) -> dict[int, Site]:
        """Where each result within a function is defined."""
        return {site.instruction.id: site for site in self.code() if site.instruction.id}

    def dominance(self, function: int) -> Dominance:
        if function not in self._dominance:
            edges = self.parts.function[function].edges
            self._dominance[function] = Dominance(edges, next(iter(edges)))
        return self._dominance[function]

    def is_available(self, value: int, site: Site) -> bool:
        """Whether each way to the site passes the value's definition."""
        home = self.homes.get(value)
        if home is None or home.place.function != site.place.function:
            return value in self.declared
        if home.block in (0, site.block):
            return home.place < site.place
        return self.dominance(site.place.function).dominates(home.block, site.block)

    @cached_property
    def entries(self) -> set[int]:
        return {entry.function for entry in self.parts.entry_points}

    @cached_property
    def named_kernels(self) -> set[str]:
        """Those that the host asks for."""
        steps = [step for step in self.case.steps if isinstance(step, KernelStep)]
        return {s.kernel for s in steps if self.program in sources_of(self.case, s.program)}

    def launches_of(self, function: int) -> list[int]:
        """The positions of their steps."""
        names = {entry.name for entry in self.parts.entry_points if entry.function == function}
        return [
            position
            for position, step in enumerate(self.case.steps if names else ())
            if isinstance(step, Launch) and step.kernel in names
            if self.program in sources_of(self.case, step.program)
        ]

    def has_fixed_signature(self, function: Function) -> bool:
        """Whether anything but this module's calls and the host's launches relies on it."""
        is_linked = any(isinstance(step, Link) and step.inputs[1:] for step in self.case.steps)
        return (
            not function.blocks
            or (is_linked and bool(self.parts.linkage_name(function.id)))
            or function.id in self._taken_functions
        )

    @cached_property
    def _taken_functions(self) -> set[int]:
        """Those that are used other than by a call, as by `OpEnqueueKernel` or a pointer."""
        functions = self.parts.function
        uses = (
            e for e in self.parts.instructions if e.id and e.op not in ("FunctionCall", "ExtInst")
        )
        return {word for each in uses for word in each.references if word in functions}
