"""Notices a device that has stopped working, so that everything fails on it or nothing does.

Where everything fails, the case melts away within a few steps. So a trivial kernel, the control,
is run whenever the case has shrunk a lot, and a case counts as confirmed once that has passed.
"""

import time
from collections.abc import Callable

from clreduce.case.model import Case
from clreduce.case.order import tokens_of
from clreduce.case.storage.store import write_case
from clreduce.engine.search import INTERESTING
from clreduce.reduction.controls import control, failures, still_fails
from clreduce.reduction.session import Session, Stopped
from clreduce.reduction.state import CONFIRMED

SHRINKAGE, CHECK_SECONDS = 4, 60.0
"""A case that is this many times smaller than the confirmed one, or this much later, is checked."""
UNBROKEN_RUN = 150
"""After this many refusals in a row, we check that the best case still fails."""


class Faded(Exception):
    """The input still fails and the best case does not. It needed what earlier runs left behind."""


class Health:
    def __init__(
        self, session: Session, start: Case, confirmed: Case, audit: Callable[[Case], None]
    ) -> None:
        """`audit` is given a case that fails, whenever it is time to test other machines too."""
        self._audit = audit
        self._session, self._start, self._control = session, start, control(start)
        self.confirmed, self._checked = confirmed, time.monotonic()
        self._refused = 0

    def check(self, case: Case) -> None:
        """Confirms a case that has just failed, or else goes back to the last confirmed one."""
        session = self._session
        if not session.state.job.control_fails and all(failures(self._control, session.judge)):
            session.keep(self.confirmed)
            raise Stopped(
                "device",
                "Now even a trivial kernel fails in this way, so the device or the predicate has "
                "stopped working. The last confirmed case is kept.",
            )
        self._audit(self.confirmed)
        write_case(case, session.folder / CONFIRMED)
        self.confirmed, self._checked = case, time.monotonic()

    def check_if_due(self, case: Case) -> None:
        has_shrunk = SHRINKAGE * tokens_of(case) <= tokens_of(self.confirmed)
        if has_shrunk or time.monotonic() - self._checked > CHECK_SECONDS:
            self.check(case)

    def count(self, verdict: str) -> None:
        self._refused = 0 if verdict == INTERESTING else self._refused + 1
        if self._refused >= UNBROKEN_RUN:
            self._refused = 0
            self._audit(self.confirmed)
            judge = self._session.judge
            if still_fails(self._session.trail.last, judge):
                return
            driver = judge.lab.driver
            if (
                driver
                and driver.is_tuned
                and still_fails(self._session.trail.last, judge.stricter())
            ):
                driver.untune()
                return
            if still_fails(self._start, judge):
                raise Faded
            raise Stopped(
                "device", "The best case so far has stopped failing: has the device changed?"
            )
