"""Notices a device that has stopped working, so that everything fails on it or nothing does.

Where everything fails, the case shrinks to nothing within a few steps. So a trivial kernel, the
control, is run whenever the case has shrunk a lot, and a case is confirmed once that has passed.
"""

import time
from collections.abc import Callable
from enum import Enum, auto

from clreduce.case.model import Case
from clreduce.case.order import tokens_of
from clreduce.engine.search import INTERESTING
from clreduce.oracle.controls import failures, still_fails
from clreduce.oracle.oracle import BEHAVES, Oracle
from clreduce.reduction.modes import slow_down
from clreduce.workdir.folder import Workdir

SHRINKAGE, CHECK_SECONDS = 4, 60.0
"""A case that is this many times smaller than the confirmed one, or this much later, is checked."""
UNBROKEN_RUN = 150
"""After this many refusals in a row, we check that the best case still fails."""
SHARED_STATE_RUN = 16
"""The same where a worker takes one case after another, and what they leave could hide the bug."""


class Trouble(Enum):
    EVERYTHING_FAILS = auto()
    NOTHING_FAILS = auto()
    BAD_WORKER = auto()
    """A worker of the cluster was dismissed, and its recent verdicts may be wrong."""
    BLIND = auto()
    """The execution mode hid the failure, and has been changed. Recent refusals may be wrong."""
    STRAYED = auto()
    """The search has ended on a case that only crashes in another way than the input."""
    FADED = auto()
    """The input still fails and the best case does not. It needed what earlier runs left behind."""


class Health:
    def __init__(
        self,
        start: Case,
        confirmed: Case,
        control: Case | None,
        workdir: Workdir,
        check_workers: Callable[[Case, Oracle], bool],
    ) -> None:
        """`check_workers` is given a case that fails, and says if other machines all show that."""
        self._start, self.confirmed, self._control = start, confirmed, control
        self._workdir, self._check_workers = workdir, check_workers
        self._checked, self._refused = time.monotonic(), 0
        self._shown: Case | None = None

    def confirm(self, case: Case, oracle: Oracle) -> Trouble | None:
        """For a case that has just failed."""
        if self._control and all(failures(self._control, oracle)):
            return Trouble.EVERYTHING_FAILS
        if not self._check_workers(self.confirmed, oracle):
            return Trouble.BAD_WORKER
        self._workdir.save_confirmed(case)
        self.confirmed, self._checked = case, time.monotonic()
        return None

    def confirm_if_due(self, case: Case, oracle: Oracle) -> Trouble | None:
        has_shrunk = SHRINKAGE * tokens_of(case) <= tokens_of(self.confirmed)
        is_due = has_shrunk or time.monotonic() - self._checked > CHECK_SECONDS
        return self.confirm(case, oracle) if is_due else None

    def count(
        self, verdict: str, keeps_meaning: bool, best: Case, oracle: Oracle
    ) -> Trouble | None:
        """Where refusals are suspicious, it tests the best case as if that were a candidate."""
        self._refused = 0 if verdict == INTERESTING else self._refused + 1
        is_odd = keeps_meaning or (self._refused >= SHARED_STATE_RUN and oracle.needs_fresh_runs())
        is_odd = is_odd and verdict == BEHAVES and not oracle.criteria.repeats.is_flaky
        if self._refused < UNBROKEN_RUN and not is_odd:
            return None
        self._refused = 0
        if not self._check_workers(self.confirmed, oracle):
            return Trouble.BAD_WORKER
        run = oracle.new_run(best)
        if oracle.failing(run) or oracle.dies_otherwise(run) or still_fails(best, oracle):
            is_fragile = keeps_meaning and any(p.compares_values for p in oracle.predicates)
            return (
                Trouble.FADED if is_fragile and not self._shows_when_fresh(best, oracle) else None
            )
        if slow_down(best, oracle):
            return Trouble.BLIND
        return Trouble.FADED if still_fails(self._start, oracle) else Trouble.NOTHING_FAILS

    def _shows_when_fresh(self, case: Case, oracle: Oracle) -> bool:
        if case is not self._shown and any(failures(case, oracle.stricter())):
            self._shown = case
        return case is self._shown
