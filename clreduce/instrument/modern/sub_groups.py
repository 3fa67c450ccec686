"""The division of each launch's work-groups into sub-groups, as tables for the lowered program."""

from collections import Counter
from itertools import product
from math import prod

from clreduce.case.choices import Lane, Shape, SubGroups
from clreduce.case.model import Case
from clreduce.case.steps import Launch
from clreduce.instrument.modern.features import attribute_of, fixed_local_size, shape_of

_USUAL_SIZE = 8


def shapes_in(launch: Launch, enqueued: Shape) -> list[Shape]:
    """The last work-group of a dimension is smaller where the sizes do not divide."""
    extents = zip(shape_of(launch.global_size), enqueued, strict=True)
    sizes = (sorted({min(whole, part), whole % part} - {0}) for whole, part in extents)
    return [shape_of(shape) for shape in product(*sizes)]


def in_rows(launch: Launch, enqueued: Shape, largest: int) -> SubGroups:
    """Sub-groups of consecutive linear ids."""
    lanes = (
        (shape, tuple(Lane(*divmod(item, largest)) for item in range(prod(shape))))
        for shape in shapes_in(launch, enqueued)
    )
    return SubGroups(enqueued, largest, tuple(lanes))


def division_of(case: Case, launch: Launch) -> SubGroups:
    """The device's own division if it has been asked, and else a usual one."""
    required = attribute_of(case, launch, "intel_reqd_sub_group_size")
    enqueued = shape_of(fixed_local_size(case, launch))
    usual = in_rows(launch, enqueued, max(required[0], 1) if required else _USUAL_SIZE)
    return case.choices.sub_groups_of(launch) or usual


class Tables:
    """For each size of work-group in each launch, an array in the layout of `schedule.h`."""

    def __init__(self, divisions: list[tuple[str, SubGroups]]) -> None:
        self._arrays: dict[str, str] = {}
        self._tests: dict[str, dict[str, str]] = {}
        self.items = self.teams = self.seats = 1
        for kernel, division in divisions:
            self._add(kernel, division)

    def _add(self, kernel: str, division: SubGroups) -> None:
        counts = {shape: len({lane.sub_group for lane in each}) for shape, each in division.lanes}
        full = counts.get(division.enqueued, -(-prod(division.enqueued) // division.largest))
        for shape, lanes in division.lanes:
            sizes = Counter(lane.sub_group for lane in lanes)
            rows = (n for lane in lanes for n in (*lane, sizes[lane.sub_group]))
            numbers = ",".join(map(str, (division.largest, counts[shape], full, *rows)))
            name = self._arrays.setdefault(numbers, f"__cl2_table{len(self._arrays)}")
            test = "__HAS_SHAPE({}, {}, {}, {}, {}, {})".format(*division.enqueued, *shape)
            self._tests.setdefault(kernel, {})[test] = name
            self.items = max(self.items, len(lanes))
            self.teams = max(self.teams, counts[shape])
            self.seats = max(self.seats, counts[shape] * division.largest)

    def definitions(self) -> str:
        return "".join(
            f"static constant ushort {name}[] = {{{numbers}}};\n"
            for numbers, name in self._arrays.items()
        )

    def choice(self, kernel: str) -> str:
        """An expression for the table of the running work-group."""
        tests = self._tests.get(kernel, {})
        return "".join(f"{test} ? (ulong){name} : " for test, name in tests.items()) + "0"
