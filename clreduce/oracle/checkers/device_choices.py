"""The choices that the reference makes as the device under test does, and those that it varies."""

from collections.abc import Iterator
from dataclasses import replace
from threading import Event

from clreduce.case.choices import Choices, Order
from clreduce.case.model import Case
from clreduce.case.moves import with_large_groups
from clreduce.case.steps import Launch
from clreduce.case.units import sources_of, unit_of
from clreduce.driver.pool import Driver
from clreduce.instrument.modern import features
from clreduce.instrument.roles import element
from clreduce.oracle.checkers.device_queries import Queries
from clreduce.syntax.language import Builtin
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.tree import Call
from clreduce.syntax.unit import Unit

_ORDERS: tuple[Order, ...] = ("backward", "interleaved", "rotated", "halves")


def _units(case: Case) -> list[Unit]:
    programs = case.programs if features.may_be_modern(case) else ()
    return [unit_of(case, program.name) for program in programs]


def _calls(case: Case) -> list[tuple[Builtin, Call]]:
    calls = (call for unit in _units(case) for call in unit.find(Call))
    return [(function, call) for call in calls if (function := called_builtin(call))]


def with_device_choices(
    case: Case, driver: Driver, timeout: float, cancel: Event | None, given: Case | None = None
) -> Case:
    """The case with the device's answers. Its kernels are built, but none is run.

    `given` is what the device gets, where `case` is a translation of it.
    """
    calls = _calls(case) if case.launches else []
    if not calls:
        return case if case.choices == Choices() else replace(case, choices=Choices())
    queries = Queries(given or case, driver, timeout, cancel)
    launches = dict.fromkeys(replace(launch, arguments=()) for launch in case.launches)
    sub_groups = tuple(
        (launch, found)
        for launch in launches
        if any(features.uses_sub_groups(unit_of(case, p)) for p in sources_of(case, launch.program))
        and (found := queries.sub_groups(launch))
    )
    truthful = sorted({function.name for function, _ in calls if features.gives_truth(function)})
    promotes = any(features.may_promote(*call) for call in calls) and queries.promotes()
    casts = any(function.name.startswith("to_") for function, _ in calls)
    tells_apart = casts and queries.tells_spaces_apart()
    choices = Choices(sub_groups, queries.truths(truthful), promotes, tells_apart)
    return replace(case, choices=choices)


def is_scheduled(case: Case) -> bool:
    """Whether the lowering orders the work-items, as it does for C11 atomics and collectives."""
    return any(map(features.needs_schedule, _units(case)))


def _chosen(case: Case, **changes: object) -> Case:
    return replace(case, choices=replace(case.choices, **changes))  # type: ignore[arg-type]


def _in_orders(case: Case, orders: tuple[Order, ...]) -> Iterator[Case]:
    if is_scheduled(case) and any(function.group == "atomic" for function, _ in _calls(case)):
        yield from (_chosen(case, order=order) for order in orders)


def other_orders(case: Case) -> Iterator[Case]:
    """The case with its work-items in other orders, in which other races may show."""
    return _in_orders(case, _ORDERS[:2])


def other_choices(case: Case) -> Iterator[tuple[Case, str, bool]]:
    """The case under each other allowed choice, what that varies, and whether only by degrees."""
    calls = _calls(case)
    if is_scheduled(case) and not all(features.fixed_local_size(case, n) for n in case.launches):
        reason = "the size of work-groups, which the launch leaves open"
        unasked = _chosen(case, sub_groups=())
        yield with_large_groups(unasked), reason, False
        if case.choices.sub_groups:
            yield unasked.with_each(Launch, lambda launch: _halved(case, launch)), reason, False
    for other in _in_orders(case, _ORDERS):
        yield other, "the order of atomic operations", False
    if any(_has_other_answers(case, *call) for call in calls):
        yield _chosen(case, unusual=True), "a result that is left to the device", False
    if any(_rounds_in_any_order(*call) for call in calls):
        for lean in (-1, 1):
            yield _chosen(case, lean=lean), "the order in which floats are combined", True


def _halved(case: Case, launch: Launch) -> Launch:
    """The launch with smaller work-groups than the device chose, if it had the choice."""
    found = case.choices.sub_groups_of(launch)
    if features.fixed_local_size(case, launch) or not found:
        return launch
    sizes = found.enqueued[: len(launch.global_size)]
    return replace(launch, local_size=tuple(1 if n % 2 else n // 2 for n in sizes))


def _on_floats(function: Builtin, call: Call) -> bool:
    scalar = element(call.type)
    return function.group in ("collective", "atomic") and scalar is not None and scalar.is_float


def _has_other_answers(case: Case, function: Builtin, call: Call) -> bool:
    name = function.name.removesuffix("_explicit")
    if features.gives_truth(function):
        return name not in dict(case.choices.truths)
    if name.startswith("to_"):
        return not case.choices.tells_spaces_apart
    on_nan = name.endswith(("_min", "_max")) and _on_floats(function, call)
    return on_nan or name in ("get_fence", "atomic_compare_exchange_weak")


def _rounds_in_any_order(function: Builtin, call: Call) -> bool:
    name = function.name.removesuffix("_explicit")
    return name.endswith(("_add", "_sub", "_mul")) and _on_floats(function, call)
