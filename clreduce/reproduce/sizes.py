"""Chooses the sizes of an inferred launch, from the ids that the kernel asks for."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import gcd, isqrt, prod
from typing import Literal

from clreduce.options import Options
from clreduce.reproduce.usage import Id, Level
from clreduce.syntax.attributes import required_group
from clreduce.syntax.tree import Declarator, Function
from clreduce.syntax.types import Array
from clreduce.syntax.unit import Unit

Layout = Literal["asked", "one group", "groups of one", "one item", "all ids"]
"""`asked` varies only the ids that the kernel asks for. The others are for kernels that race then,
and `all ids` for failures that need work-items which the kernel does not tell apart."""

_SIDES = {1: 16, 2: 4, 3: 2}
_LARGEST_GROUP = 256


@dataclass(frozen=True)
class Sizes:
    items: tuple[int, ...]
    group: tuple[int, ...]

    def extent(self, ids: set[Id]) -> int:
        """The number of values that these ids take together, along the longest of their axes."""
        axes = {each.axis for each in ids} & {*range(len(self.items))}
        levels = {each.level for each in ids}
        if levels == {"local"}:
            return max((self.group[axis] for axis in axes), default=1)
        if levels == {"group"}:
            return max((-(-self.items[axis] // self.group[axis]) for axis in axes), default=1)
        return max((self.items[axis] for axis in axes), default=1)


def sizes_for(
    unit: Unit, kernel: Function, ids: frozenset[Id], layout: Layout, options: Options, most: int
) -> Iterator[Sizes]:
    """The likeliest first. `most` is the length of the shortest buffer that the user gave."""
    given, required = tuple(options.global_size), required_group(unit, kernel)
    axes = [*(each.axis for each in ids), *(axis for axis, n in enumerate(required) if n > 1)]
    dimensions = len(given or options.local_size) or 1 + max(axes, default=0)
    if layout == "all ids":
        ids = frozenset(Id("global", axis) for axis in range(dimensions))
    levels = [{each.level for each in ids if each.axis == axis} for axis in range(dimensions)]
    fixed = tuple(options.local_size) or required[:dimensions]
    for full in [fixed] if fixed else _groups(kernel, dimensions, most):
        group = fixed or tuple(
            _group_side(side, levels[axis], layout, given[axis] if given else 0)
            for axis, side in enumerate(full)
        )
        # Equal sides suit a kernel whichever of its parameters is the width.
        side = max(group) * (4 if dimensions == 1 else 2) if max(group) > 1 else 4
        if dimensions == 1:
            side = min(side if group[0] > 1 else _SIDES[1], most)
        counts = (
            max(1, side // group[axis])
            if levels[axis] - {"local"} and layout not in ("one group", "one item")
            else 1
            for axis in range(dimensions)
        )
        yield Sizes(given or tuple(map(prod, zip(group, counts, strict=True))), group)


def _group_side(usual: int, levels: set[Level], layout: Layout, given: int) -> int:
    if layout in ("one item", "groups of one") or levels == {"group"}:
        return 1
    if not given:
        return usual if levels else 1
    return given if levels == {"local"} and given <= _LARGEST_GROUP else gcd(given, usual)


def _groups(kernel: Function, dimensions: int, most: int) -> list[tuple[int, ...]]:
    """Those that the first local array hints at, then a usual one."""
    arrays = (d.type for d in kernel.find(Declarator) if isinstance(d.type, Array))
    hints = (_hinted(array, dimensions) for array in arrays if array.space == "local")
    usual = (_SIDES[dimensions],) * dimensions
    short = [(most,)] if dimensions == 1 and 1 < most < usual[0] else []
    return [*dict.fromkeys([*next(filter(None, hints), []), *short, usual])]


def _hinted(array: Array, dimensions: int) -> list[tuple[int, ...]]:
    """A tile is as large as the work-group, or has a margin, as in `tile[16][16 + 1]`."""
    lengths = [array.length or 1]
    while isinstance(array.element, Array):
        array = array.element
        lengths.insert(0, array.length or 1)
    if len(lengths) == 1 and dimensions == 2:
        lengths = [isqrt(lengths[0])] * 2
    if len(lengths) < dimensions:
        return []
    whole = tuple(lengths[:dimensions])
    inner = tuple(1 << length.bit_length() - 1 for length in whole)
    has_margin = all(outer - side <= side // 2 for outer, side in zip(whole, inner, strict=True))
    groups = [inner, whole] if has_margin else [whole]
    return [group for group in groups if 1 < prod(group) <= _LARGEST_GROUP]
