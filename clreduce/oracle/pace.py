"""Shorter time limits for the quick test of a candidate, from what its forerunners took."""

from collections import deque
from dataclasses import replace
from statistics import median

from clreduce.case.order import tokens_of
from clreduce.oracle.criteria import Criteria
from clreduce.oracle.run import Limits, Run

SLOWER = 6
"""A candidate may take this many times as long as the slowest of the last few."""
SHORTEST_CALL, SHORTEST_SIMULATION = 0.4, 0.08
QUICK_TO_BUILD, SHORTEST_HANG = 500, 0.15
"""In tokens and seconds. Until it is checked, such a case hangs after thrice the usual time."""


class Pace:
    def __init__(self) -> None:
        self._calls: deque[float] = deque(maxlen=8)
        self._simulations: deque[float] = deque(maxlen=8)

    def note(self, run: Run) -> None:
        if run.observation and run.observation.outcome != "hang":
            self._calls.append(max(run.observation.step_seconds, default=0))
        if (simulation := run.simulation) and simulation.ended and not simulation.unchecked:
            self._simulations.append(simulation.observation.seconds)

    def limits_for(self, run: Run, criteria: Criteria, is_hang: bool) -> Limits:
        limits, driver = run.limits, run.runners.driver
        # Otherwise the user or the predicate has set the limit.
        may_hurry = criteria.limits.call < criteria.strict_limits.call
        if is_hang and tokens_of(run.case) <= QUICK_TO_BUILD and run.runners.on_cpu:
            usual = 3 * median(self._calls.copy() or [limits.call / 12])
            limits = replace(limits, call=min(limits.call, max(SHORTEST_HANG, usual)))
        elif may_hurry and not is_hang and driver and driver.mode.fork:
            limits = replace(limits, call=_paced(limits.call, self._calls, SHORTEST_CALL))
        if run.runners.reference:
            return limits
        return replace(
            limits, reference=_paced(limits.reference, self._simulations, SHORTEST_SIMULATION)
        )


def _paced(limit: float, recent: deque[float], least: float) -> float:
    return min(limit, max(least, SLOWER * max(recent.copy(), default=limit)))
