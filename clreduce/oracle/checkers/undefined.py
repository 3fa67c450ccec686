"""Looks for undefined behaviour: first on Oclgrind, then with guards for what that misses."""

from dataclasses import replace
from threading import Event

from clreduce.case.model import Case
from clreduce.case.moves import with_large_groups, with_sources
from clreduce.case.units import unit_of
from clreduce.instrument.guards.guarded import guarded
from clreduce.oracle.checkers.device_choices import other_orders
from clreduce.oracle.checkers.oclgrind.faults import Fault
from clreduce.oracle.checkers.oclgrind.runner import Checks, Gap, Oclgrind, Simulation, distinct
from clreduce.oracle.checkers.static import faults_in_text
from clreduce.syntax.tree import Opaque


def static_faults(oclgrind: Oclgrind, case: Case, cancel: Event | None = None) -> tuple[Fault, ...]:
    """What is wrong with the programs whatever the launch. Nothing is run, and no code made."""
    return distinct([*faults_in_text(case), *oclgrind.warnings(case, cancel)])


def simulate(
    oclgrind: Oclgrind, case: Case, timeout: float, cancel: Event | None = None
) -> Simulation:
    """The cheap check, which parses nothing."""
    return oclgrind.run(case, Checks.ALL, timeout, cancel)


def run_guards(
    oclgrind: Oclgrind, case: Case, timeout: float, cancel: Event | None = None
) -> Simulation:
    """The dear check, for what `simulate` misses."""
    grouped = with_large_groups(case)
    # Work-items that are each alone in their group cannot race for local memory.
    for other in (*([grouped] if grouped != case else []), *other_orders(case)):
        if (found := simulate(oclgrind, other, timeout, cancel)).faults:
            return found
    units = {program.name: unit_of(case, program.name) for program in case.programs}
    instrumented = with_sources(grouped, {name: guarded(unit) for name, unit in units.items()})
    found = oclgrind.run(instrumented, Checks.UNINITIALISED, timeout, cancel)
    unread = [
        Gap("the guards in some code", f"{unit.view.where(node.first)} did not parse")
        for unit in units.values()
        for node in unit.find(Opaque)
    ]
    return replace(found, gaps=(*found.gaps, *unread[:1]))


def examine(
    oclgrind: Oclgrind,
    case: Case,
    simulation: Simulation,
    timeout: float,
    cancel: Event | None = None,
) -> Simulation:
    """The case's simulation, with what the guards find and what they could not check."""
    static = static_faults(oclgrind, case, cancel) if simulation.unchecked else faults_in_text(case)
    if static:
        return replace(simulation, faults=distinct([*static, *simulation.faults]))
    if not simulation.clean:
        return simulation
    found = run_guards(oclgrind, case, timeout, cancel)
    gaps = [*simulation.gaps, *found.gaps]
    if not found.faults and not found.clean:
        why = found.unchecked or "it took too long"
        gaps.append(Gap("what Oclgrind misses", f"the run with guards failed: {why}"))
    return replace(simulation, faults=found.faults, gaps=tuple(dict.fromkeys(gaps)))
