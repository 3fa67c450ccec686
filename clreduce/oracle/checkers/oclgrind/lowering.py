"""Rewrites what Oclgrind cannot run into what it can, and reads what that program then logs."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from clreduce.case.model import Case
from clreduce.case.moves import with_sources
from clreduce.case.steps import Launch, Link
from clreduce.case.units import sources_of, unit_of
from clreduce.driver.observation import Observation
from clreduce.instrument.modern import features
from clreduce.instrument.modern.log import Kind, Log, Site, events_in, without_events
from clreduce.instrument.modern.program import lowered_source
from clreduce.instrument.modern.schedule import is_recursive
from clreduce.instrument.modern.spaces import has_generic_accesses
from clreduce.instrument.modern.sub_groups import Tables, division_of
from clreduce.oracle.checkers.memory_model import races_in
from clreduce.oracle.checkers.oclgrind.faults import Fault
from clreduce.syntax.tree import Opaque
from clreduce.syntax.unit import Unit

_CUT = "\n[...]\n"
"""What stands for the part of a program's output that was too much to keep."""
_UNASKED = "the device's own sub-groups", "it did not say how it forms them"
_TOO_LONG = "data races and divergence", "the kernel makes too many accesses to log"


class Findings(NamedTuple):
    observation: Observation
    """As the user's own program would have left it."""
    faults: tuple[Fault, ...] = ()
    gaps: tuple[tuple[str, str], ...] = ()
    """What was not checked, and why."""


@dataclass(frozen=True)
class Lowered:
    case: Case
    unchecked: str | None = None
    """Why the case must not be run."""
    finds_races: bool = False
    """Whether `read` finds the races, so that Oclgrind's own detector must be off."""
    sites: tuple[Site, ...] = ()
    gaps: tuple[tuple[str, str], ...] = ()

    def read(self, seen: Observation) -> Findings:
        if not self.sites:
            return Findings(seen, gaps=self.gaps)
        log, cut, _ = seen.printed.partition(_CUT)
        events = list(events_in(log, self.sites))
        failed = dict.fromkeys(e.site for e in events if e.site.kind is Kind.FAULT)
        faults = [Fault(site.fault[0], site.file, site.line, site.fault[1]) for site in failed]
        faults += races_in([event for event in events if event.site.kind is not Kind.FAULT])
        gaps = (*self.gaps, _TOO_LONG) if cut else self.gaps
        return Findings(replace(seen, printed=without_events(log)), tuple(faults), gaps)


def lower(case: Case, races: bool) -> Lowered:
    if not features.may_be_modern(case):
        return Lowered(case)
    units = {program.name: unit_of(case, program.name) for program in case.programs}
    is_scheduled = any(map(features.needs_schedule, units.values()))
    if not (is_scheduled or any(map(features.has_generic_pointers, units.values()))):
        return Lowered(case)
    is_linked = any(isinstance(step, Link) and len(step.inputs) > 1 for step in case.steps)
    for unit in units.values():
        if obstacle := _obstacle(unit, is_scheduled, is_linked):
            return Lowered(case, f"there is no reference for {obstacle}")
    sites: list[Site] = []
    sources = {}
    for name, unit in units.items():
        launches = (each for each in case.launches if name in sources_of(case, each.program))
        tables = Tables([(each.kernel, division_of(case, each)) for each in launches])
        log = Log(unit.view, sites, races and is_scheduled)
        sources[name] = lowered_source(
            unit, log, case.choices, tables if is_scheduled else None, is_linked
        )
    gaps = (_UNASKED,) if _lacks_answers(case, units) else ()
    sized = case.with_each(Launch, lambda launch: _sized(case, launch)) if is_scheduled else case
    return Lowered(with_sources(sized, sources), None, is_scheduled, tuple(sites), gaps)


def _obstacle(unit: Unit, is_scheduled: bool, is_linked: bool) -> str | None:
    if what := features.unsupported(unit):
        return what
    if unit.find(Opaque) and (is_scheduled or is_linked or has_generic_accesses(unit)):
        return f"the code at {unit.view.where(unit.find(Opaque)[0].first)}, which did not parse"
    if is_scheduled and is_linked:
        return "C11 atomics, work-group functions and sub-groups in programs that are linked"
    return "recursion" if is_scheduled and is_recursive(unit) else None


def _lacks_answers(case: Case, units: dict[str, Unit]) -> bool:
    return any(
        features.uses_sub_groups(units[name]) and not case.choices.sub_groups_of(launch)
        for launch in case.launches
        for name in sources_of(case, launch.program)
    )


def _sized(case: Case, launch: Launch) -> Launch:
    """The tables are for one size of work-group."""
    enqueued = division_of(case, launch).enqueued
    return replace(launch, local_size=enqueued[: len(launch.global_size)])
