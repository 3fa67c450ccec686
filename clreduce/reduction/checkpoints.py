"""Saves a reduction as it goes, so that it can be resumed at any moment, and reports progress."""

import time
from collections.abc import Callable
from dataclasses import replace

from clreduce.case.model import Case
from clreduce.case.order import tokens_of
from clreduce.engine.history import History
from clreduce.oracle.criteria import Criteria
from clreduce.progress import Progress, Watcher
from clreduce.result import Cause, Result
from clreduce.spirv.summary import beginning_of
from clreduce.system.timing import Timing
from clreduce.workdir.folder import Workdir
from clreduce.workdir.state import State, result_of

SAVE_SECONDS = 5.0


class Checkpoints:
    def __init__(
        self,
        workdir: Workdir,
        state: State,
        start: Case,
        watcher: Watcher,
        count_runs: Callable[[], int],
        timing: Timing,
    ) -> None:
        """The driver runs and the time of `timing` come on top of those in `state`."""
        self.workdir, self.state, self.history = workdir, state, History(start)
        self._watcher, self._count_runs, self.timing = watcher, count_runs, timing
        self._earlier_runs, self._began = state.driver_runs, timing.started - state.seconds
        self._saved, self._activity = time.monotonic(), "starting"

    @property
    def best(self) -> Case:
        return self.history.last

    def keep(self, case: Case) -> None:
        """Makes the case the best so far."""
        self.workdir.save_case(case, self.state.job)
        if case is not self.best:
            self.history.add(case)

    def revise(self, criteria: Criteria) -> None:
        self.state.job = replace(self.state.job, criteria=criteria)

    def forget_verdicts(self) -> None:
        """For those of a machine that was out of order, which would bar good edits for ever."""
        self.state.refusals = {}
        self.workdir.forget_verdicts()

    def say(self, message: str) -> None:
        self._watcher.say(message)

    def tick(self, activity: str | None = None) -> None:
        self._activity = activity or self._activity
        if time.monotonic() - self._saved > SAVE_SECONDS:
            self.save()
        self._count()
        state, first = self.state, self.best.programs[0]
        kernel = beginning_of(first.module) if first.module else first.text()
        sizes = state.job.tokens_before, tokens_of(self.best)
        counts = state.candidates, state.driver_runs
        now = Progress(
            self._activity, *sizes, *counts, state.seconds, kernel, self.best.is_all_spirv
        )
        self._watcher.progress(now)

    def save(self, *messages: str, cause: Cause | None = None) -> Result:
        result = self.result(*messages, cause=cause)
        # The state goes last, so that a folder which counts as finished has its result.
        self.workdir.save_result(result)
        self.workdir.save_state(self.state)
        self._saved = time.monotonic()
        return result

    def result(self, *messages: str, cause: Cause | None = None) -> Result:
        self._count()
        result = result_of(self.workdir.path, self.state, self.best, *messages, cause=cause)
        return replace(result, time=self.timing.seconds(), busy=round(self.timing.busy, 2))

    def _count(self) -> None:
        self.state.driver_runs = self._earlier_runs + self._count_runs()
        self.state.seconds = time.monotonic() - self._began
