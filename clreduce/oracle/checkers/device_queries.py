"""Asks a device about its sub-groups and other choices, with kernels of our own."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from math import prod
from threading import Event
from weakref import WeakKeyDictionary

import numpy as np

from clreduce.case.choices import Lane, Shape, SubGroups
from clreduce.case.memory import Buffer
from clreduce.case.model import Case, Program
from clreduce.case.moves import built_for
from clreduce.case.steps import Build, Compile, Launch, Link, MemoryArgument, QueryKernel
from clreduce.case.units import options_of, sources_of
from clreduce.driver.pool import Driver
from clreduce.instrument.modern.features import attribute_of, fixed_local_size, shape_of
from clreduce.instrument.modern.sub_groups import in_rows, shapes_in
from clreduce.syntax.options import split_options
from clreduce.syntax.source import Source

_LARGEST_GROUP = 8192
_HEAD = """\
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
{attribute} kernel void ask(global int *out) {{
"""
# Only the first and the last work-group of a dimension can differ in size.
_LANES = """\
  size_t corner = 0, item = 0;
  for (int d = 2; d >= 0; d--) {{
    if (get_group_id(d) != 0 && get_group_id(d) != get_num_groups(d) - 1) return;
    corner = 2 * corner + (get_group_id(d) != 0);
    item = item * get_local_size(d) + get_local_id(d);
  }}
  if (item >= {items}) return;
  out += 6 * (corner * {items} + item);
  for (int d = 0; d < 3; d++) out[d] = get_local_size(d);
  out[3] = get_sub_group_id();
  out[4] = get_sub_group_local_id();
  out[5] = get_max_sub_group_size();
"""
_CASTS = """\
  local int shared;
  int own, *all[] = {out, &shared, &own}, *p = all[get_local_id(0)];
  out[get_local_id(0)] = !!to_global(p) + 2 * !!to_local(p) + 4 * !!to_private(p);
"""
_PREDICATES = ("1", "6", "-8", "get_local_id(0) ? 0 : 6")
_ASKED_ITEMS = 4

_answers: WeakKeyDictionary[Driver, dict[Case, list[int]]] = WeakKeyDictionary()
"""Our kernels are the same from one candidate to the next."""


@dataclass(frozen=True)
class Queries:
    case: Case
    driver: Driver
    timeout: float
    cancel: Event | None

    def sub_groups(self, launch: Launch) -> SubGroups | None:
        """The size is that for the user's own kernel, as compilers choose it by the code."""
        required = attribute_of(self.case, launch, "intel_reqd_sub_group_size")
        usual = self._division(launch, required[0] if required else None)
        if usual is None or required:
            return usual
        size = self._size(launch, usual.enqueued[: len(launch.global_size)])
        # For a small work-group, drivers differ on whether they count its missing work-items.
        if size is None or usual.largest in (size, min(size, prod(usual.enqueued))):
            return usual if size else None
        if size == min(usual.largest, prod(usual.enqueued)):
            return usual
        forced = self._division(launch, size)
        return forced if forced and forced.largest == size else None

    def truths(self, names: list[str]) -> tuple[tuple[str, int], ...]:
        """Each function that gives one and the same number whenever it is true."""
        asked = [(name, _call(name, truth)) for name in names for truth in _PREDICATES]
        lines = (
            f"out[{_ASKED_ITEMS} * {n} + get_local_id(0)] = {c};" for n, (_, c) in enumerate(asked)
        )
        launch = self._group_of(_ASKED_ITEMS)
        numbers = self._ask(launch, "\n".join(lines), _ASKED_ITEMS * len(asked)) if names else []
        seen: dict[str, set[int]] = defaultdict(set)
        for position, number in enumerate(numbers):
            seen[asked[position // _ASKED_ITEMS][0]] |= {number} - {0}
        return tuple((name, each.pop()) for name, each in seen.items() if len(each) == 1)

    def promotes(self) -> bool:
        return self._ask(self._group_of(1), "*out = sizeof sub_group_reduce_add((char)0);", 1) == [
            4
        ]

    def tells_spaces_apart(self) -> bool:
        return self._ask(self._group_of(3), _CASTS, 3) == [1, 2, 4]

    def _group_of(self, items: int) -> Launch:
        return replace(self.case.launches[0], global_size=(items,), local_size=(items,))

    def _size(self, launch: Launch, local_size: tuple[int, ...]) -> int | None:
        builds = (step for step in self.case.steps if isinstance(step, Build | Compile | Link))
        steps = (*builds, QueryKernel(launch.program, launch.kernel, local_size))
        query = built_for(
            Case(self.case.programs, steps, context=self.case.context), [launch.device]
        )
        seen = self.driver.run(query, timeout=self.timeout, cancel=self.cancel)
        return seen.sub_group_sizes[0] if seen.outcome == "ok" and seen.sub_group_sizes else None

    def _division(self, launch: Launch, size: int | None) -> SubGroups | None:
        local = fixed_local_size(self.case, launch)
        extents = zip(launch.global_size, local, strict=False)
        few = tuple(min(whole, part + whole % part) for whole, part in extents)
        items = prod(local) if local else min(prod(launch.global_size), _LARGEST_GROUP)
        asked = replace(launch, global_size=few or launch.global_size, local_size=local)
        attribute = f"__attribute__((intel_reqd_sub_group_size({size})))" if size else ""
        numbers = self._ask(asked, _LANES.format(items=items), 8 * 6 * items, attribute)
        if not numbers or not (numbers[0] and 0 < numbers[5] <= _LARGEST_GROUP):
            return None
        found: dict[Shape, tuple[Lane, ...]] = {}
        for corner in np.reshape(numbers, (8, items, 6)).tolist():
            shape = shape_of(tuple(corner[0][:3]))
            found[shape] = tuple(Lane(*row[3:5]) for row in corner[: prod(shape)])
        enqueued, largest = shape_of(local or tuple(numbers[:3])), numbers[5]
        lanes = tuple((shape, found.get(shape, ())) for shape in shapes_in(launch, enqueued))
        if all(_is_division(each, prod(shape), largest) for shape, each in lanes):
            return SubGroups(enqueued, largest, lanes)
        # No correct driver answers so, and the reference must not repeat its mistake.
        return in_rows(launch, enqueued, largest)

    def _ask(self, launch: Launch, body: str, count: int, attribute: str = "") -> list[int]:
        """What a kernel with this body writes, where the launch would run. Empty if it fails."""
        given = split_options(options_of(self.case, sources_of(self.case, launch.program)[0]))
        options = " ".join(option for option in given if option.startswith("-cl-"))
        source = Source("ask.cl", _HEAD.format(attribute=attribute) + body + "}\n")
        run = replace(
            launch, program="ask", kernel="ask", arguments=(MemoryArgument("out"),), offset=()
        )
        steps = Build("ask", options, (launch.device,)), run
        case = Case(
            (Program("ask", (source,)),), steps, (Buffer("out", "int", count),), self.case.context
        )
        known = _answers.setdefault(self.driver, {})
        if case not in known:
            seen = self.driver.run(case, timeout=self.timeout, outputs=True, cancel=self.cancel)
            if seen.outcome != "ok":
                return []
            known[case] = np.frombuffer(seen.outputs["out"], np.int32).tolist()
        return known[case]


def _call(name: str, truth: str) -> str:
    if name.endswith(("inverse_ballot", "bit_extract")):
        return f"{name}((uint4)(15){', 1' if name.endswith('extract') else ''})"
    return (
        f"{name}({'' if name.endswith('elect') else truth}{', 1' if 'clustered' in name else ''})"
    )


def _is_division(lanes: tuple[Lane, ...], items: int, largest: int) -> bool:
    """Whether sub-groups and their work-items are each numbered from 0, once and without a gap."""
    sizes = Counter(lane.sub_group for lane in lanes)
    numbered = [Lane(n, id) for n in range(len(sizes)) for id in range(sizes[n])]
    return len(lanes) == items and sorted(lanes) == numbered and max(sizes.values()) <= largest
