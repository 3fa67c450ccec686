"""What a case's launches pass to the parameters of one program's kernels."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations
from math import prod

from clreduce.case.contents import size_of
from clreduce.case.memory import Buffer, Memory, SubBuffer
from clreduce.case.model import Case
from clreduce.case.steps import Link, LocalMemory, MemoryArgument
from clreduce.case.units import sources_of
from clreduce.syntax.tree import Function, Symbol
from clreduce.syntax.unit import Unit

_MAX_GROUP = 8192


@dataclass(frozen=True)
class Bindings:
    memory: dict[Symbol, list[Memory]] = field(default_factory=lambda: defaultdict(list))
    overlaps: list[tuple[Symbol, Symbol]] = field(default_factory=list)
    """The parameters that get the same bytes in some launch."""
    local_sizes: dict[Symbol, int] = field(default_factory=dict)
    """The least that each gets."""
    largest_group: int = 1
    is_linked: bool = False
    """Whether other programs' code runs with this one's."""

    def extents(self, parameter: Symbol) -> set[tuple[int, int]]:
        """The offset and size of each thing that it gets. Empty if it never gets a sub-buffer."""
        memory = self.memory.get(parameter, [])
        if not any(isinstance(each, SubBuffer) for each in memory):
            return set()
        return {_extent(each)[1:] for each in memory}

    def has_spelt_fields(self, parameter: Symbol) -> bool:
        memory = self.memory.get(parameter, [])
        return all(isinstance(each, Buffer) and each.type.startswith("{") for each in memory)


def parameters_of(function: Function) -> list[Symbol]:
    return [d.symbol for each in function.parameters for d in each.declarators if d.symbol]


def bindings_of(case: Case, program: str, unit: Unit) -> Bindings:
    wholes = (sources_of(case, step.program) for step in case.steps if isinstance(step, Link))
    groups = (prod(launch.local_size or launch.global_size) for launch in case.launches)
    bindings = Bindings(
        largest_group=min(max(groups, default=1), _MAX_GROUP),
        is_linked=any(program in whole and len(whole) > 1 for whole in wholes),
    )
    kernels = {kernel.name: kernel for kernel in unit.kernels}
    for launch in case.launches:
        if launch.kernel not in kernels or program not in sources_of(case, launch.program):
            continue
        passed: dict[Symbol, Memory] = {}
        parameters = parameters_of(kernels[launch.kernel])
        for symbol, argument in zip(parameters, launch.arguments, strict=False):
            if isinstance(argument, MemoryArgument) and argument.name:
                passed[symbol] = case.memory_object(argument.name)
                bindings.memory[symbol].append(passed[symbol])
            elif isinstance(argument, LocalMemory):
                least = min(argument.size, bindings.local_sizes.get(symbol, argument.size))
                bindings.local_sizes[symbol] = least
        pairs = combinations(passed, 2)
        bindings.overlaps.extend((a, b) for a, b in pairs if _overlap(passed[a], passed[b]))
    return bindings


def _extent(memory: Memory) -> tuple[str, int, int]:
    if isinstance(memory, SubBuffer):
        return memory.parent, memory.offset, memory.size
    return memory.name, 0, size_of(memory)


def _overlap(one: Memory, other: Memory) -> bool:
    (whole, start, size), (other_whole, other_start, other_size) = _extent(one), _extent(other)
    return whole == other_whole and start < other_start + other_size and other_start < start + size
