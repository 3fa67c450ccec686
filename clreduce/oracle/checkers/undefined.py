"""Looks for undefined behaviour: first on Oclgrind, then with guards for what that misses."""

from bisect import bisect_left
from dataclasses import replace
from threading import Event

from clreduce.case.model import Case
from clreduce.case.moves import with_large_groups, with_sources
from clreduce.case.units import unit_of
from clreduce.instrument.guards.bindings import bindings_of
from clreduce.instrument.guards.guarded import guarded, misleads_oclgrind
from clreduce.instrument.guards.hazards import UNINITIALISED
from clreduce.instrument.guards.indeterminate import beginnings
from clreduce.oracle.checkers.device_choices import other_orders
from clreduce.oracle.checkers.oclgrind.faults import Fault
from clreduce.oracle.checkers.oclgrind.reading import reading_gaps
from clreduce.oracle.checkers.oclgrind.runner import Checks, Gap, Oclgrind, Simulation, distinct
from clreduce.oracle.checkers.static import faults_in_text
from clreduce.syntax.tree import Declarator, Node
from clreduce.syntax.unit import Unit

_SLOWDOWN = 10
"""Of a run with guards."""


def static_faults(oclgrind: Oclgrind, case: Case, cancel: Event | None = None) -> tuple[Fault, ...]:
    """What is wrong with the programs whatever the launch. Nothing is run, and no code made."""
    return distinct([*faults_in_text(case), *oclgrind.warnings(case, cancel)])


def simulate(
    oclgrind: Oclgrind, case: Case, timeout: float, cancel: Event | None = None
) -> Simulation:
    """The cheap check. Only a report of unset values that may be false needs a second run."""
    found = oclgrind.run(case, Checks.ALL, timeout, cancel)
    if not _are_unset(found.faults) or not any(map(misleads_oclgrind, _units(case).values())):
        return found
    exact = _run_guarded(oclgrind, case, _units(case), _SLOWDOWN * timeout, cancel)
    return replace(found, faults=exact.faults) if exact.faults or exact.clean else found


def run_guards(
    oclgrind: Oclgrind, case: Case, timeout: float, cancel: Event | None = None
) -> Simulation:
    """The costly check, for what `simulate` misses."""
    grouped = with_large_groups(case)
    gaps: list[Gap] = []
    # Work-items that are each alone in their group cannot race for local memory.
    for other in (*([grouped] if grouped != case else []), *other_orders(case)):
        if (found := simulate(oclgrind, other, timeout, cancel)).faults:
            return found
        gaps += _gaps_of(found, "other groupings of the work-items", "a run with one")
    found = _run_guarded(oclgrind, grouped, _units(case), timeout, cancel)
    return replace(found, gaps=tuple(dict.fromkeys([*found.gaps, *gaps])))


def examine(
    oclgrind: Oclgrind,
    case: Case,
    simulation: Simulation,
    timeout: float,
    cancel: Event | None = None,
    origins: bool = True,
) -> Simulation:
    """The case's simulation, with what the guards find and what they could not check.

    With `origins`, a few more runs find where an unset value began.
    """
    static = static_faults(oclgrind, case, cancel) if simulation.unchecked else faults_in_text(case)
    if static:
        return replace(simulation, faults=distinct([*static, *simulation.faults]))
    if simulation.clean:
        found = run_guards(oclgrind, case, timeout, cancel)
        gaps = [*simulation.gaps, *_gaps_of(found, "what Oclgrind misses", "the run with guards")]
        gaps += (Gap(*gap) for gap in reading_gaps(case))
        simulation = replace(simulation, faults=found.faults, gaps=tuple(dict.fromkeys(gaps)))
    elif simulation.unchecked and not case.modules:
        # A guard may speak up before Oclgrind stops, as it does at an image of the wrong format.
        faults = _run_guarded(oclgrind, case, _units(case), timeout, cancel).faults
        simulation = replace(simulation, faults=faults, unchecked=None) if faults else simulation
    if not (origins and _are_unset(simulation.faults)) or _translated(case):
        return simulation
    first, *rest = simulation.faults
    return replace(simulation, faults=(_with_origin(oclgrind, case, first, timeout, cancel), *rest))


def _gaps_of(run: Simulation, what: str, name: str) -> list[Gap]:
    """Its own, and all that it was to check if it did not get through."""
    if run.faults or run.clean:
        return [*run.gaps]
    return [*run.gaps, Gap(what, f"{name} failed: {run.unchecked or 'it took too long'}")]


def _units(case: Case) -> dict[str, Unit]:
    return {program.name: unit_of(case, program.name) for program in case.programs}


def _translated(case: Case) -> list[str]:
    return [program.name for program in case.programs if program.translated is not None]


def _are_unset(faults: tuple[Fault, ...]) -> bool:
    return bool(faults) and all(fault.kind == UNINITIALISED for fault in faults)


def _recurs(fault: Fault, run: Simulation) -> bool:
    return any(replace(other, message=fault.message) == fault for other in run.faults)


def _run_guarded(
    oclgrind: Oclgrind,
    case: Case,
    units: dict[str, Unit],
    timeout: float,
    cancel: Event | None,
    zeroed: frozenset[Node] = frozenset(),
) -> Simulation:
    programs = {
        n: guarded(unit, bindings_of(case, n, unit), zeroed, n in _translated(case))
        for n, unit in units.items()
    }
    instrumented = with_sources(case, {name: each.source for name, each in programs.items()})
    found = oclgrind.run(instrumented, Checks.UNINITIALISED, timeout, cancel)
    gaps = [Gap(*gap) for each in programs.values() for gap in each.gaps]
    gaps += (Gap(*gap) for each in case.programs for gap in each.translated or ())
    return replace(found, gaps=(*found.gaps, *gaps))


def _with_origin(
    oclgrind: Oclgrind, case: Case, fault: Fault, timeout: float, cancel: Event | None
) -> Fault:
    """Bisects the places where unset values begin. A zero there changes nothing else, as unset
    memory holds zeros on Oclgrind."""
    units, grouped = _units(case), with_large_groups(case)
    places = [
        (unit, node)
        for name, unit in units.items()
        for node in beginnings(unit, bindings_of(case, name, unit))
    ]

    def shows_with(count: int) -> bool:
        zeroed = frozenset(node for _, node in places[count:])
        return _recurs(fault, _run_guarded(oclgrind, grouped, units, timeout, cancel, zeroed))

    needed = bisect_left(range(len(places) + 1), True, key=shows_with)
    if not 0 < needed <= len(places):
        return fault
    unit, node = places[needed - 1]
    name = node.symbol.name if isinstance(node, Declarator) and node.symbol else unit.text(node)
    origin = f"it began in '{name.replace(' ', '')}' at {unit.view.where(node.first)}"
    return replace(fault, message=f"{fault.message}; {origin}")
