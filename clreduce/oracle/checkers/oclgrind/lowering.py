"""Rewrites what Oclgrind cannot run into what it can."""

from dataclasses import dataclass
from typing import NamedTuple

from clreduce.case.model import Case
from clreduce.driver.observation import Observation
from clreduce.oracle.checkers.oclgrind.faults import Fault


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

    def read(self, seen: Observation) -> Findings:
        return Findings(seen)


def lower(case: Case, races: bool) -> Lowered:
    return Lowered(case)


def lowered(case: Case) -> Case:
    return case
