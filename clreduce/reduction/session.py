"""One process's work on an output folder, which it keeps fit to be resumed at any moment."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote
from typing import Any

from clreduce.case.model import Case
from clreduce.case.order import tokens_of
from clreduce.case.storage.store import write_case
from clreduce.engine.backing_up import Trail
from clreduce.oracle.judge import Judge
from clreduce.progress import Progress, Watcher
from clreduce.reduction.result import Cause, Result
from clreduce.reduction.state import State

SAVE_SECONDS = 5.0


class Stopped(Exception):
    """The search cannot go on. The best case so far stands."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause


@dataclass
class Session:
    folder: Path
    state: State
    judge: Judge
    watcher: Watcher
    trail: Trail[Case]
    started: float
    other_runs: int = 0
    """Driver runs that were not made through the judge's lab."""

    def __post_init__(self) -> None:
        self._earlier_runs, self._earlier_seconds = self.state.driver_runs, self.state.seconds
        self._saved = time.monotonic()
        self.activity = "starting"
        self.tokens = tokens_of(self.trail.last)

    def keep(self, case: Case) -> None:
        """Makes the case the best so far."""
        self.store(case)
        if case is not self.trail.last:
            self.trail.add(case)
        self.tokens = tokens_of(case)

    def store(self, case: Case) -> None:
        built_in = [p.spec for p in self.judge.predicates if not p.runs_user_code]
        write_case(replace(case, predicates=tuple(built_in)), self.folder)

    def amend(self, **changes: Any) -> None:
        charge = replace(self.judge.charge, **changes)
        self.judge = Judge(self.judge.lab, self.judge.predicates, charge)
        self.state.job = replace(self.state.job, charge=charge)

    def tick(self, activity: str | None = None) -> None:
        self.activity = activity or self.activity
        if time.monotonic() - self._saved > SAVE_SECONDS:
            self.save()
        self._count()
        state = self.state
        self.watcher.progress(
            Progress(
                self.activity,
                state.job.tokens_before,
                self.tokens,
                state.candidates,
                state.driver_runs,
                state.seconds,
                self.trail.last.programs[0].files[0].text,
            )
        )

    def save(self, *messages: str, cause: Cause | None = None) -> Result:
        result = self.result(*messages, cause=cause)
        # The state goes last, so that a folder which counts as finished has its result.
        result.write()
        self.state.write(self.folder)
        self._saved = time.monotonic()
        return result

    def result(self, *messages: str, cause: Cause | None = None) -> Result:
        self._count()
        return result_of(self.folder, self.state, self.trail.last, *messages, cause=cause)

    def _count(self) -> None:
        self.state.driver_runs = self._earlier_runs + self.other_runs + self.judge.lab.runs
        self.state.seconds = self._earlier_seconds + time.monotonic() - self.started


def result_of(
    folder: Path, state: State, best: Case, *messages: str, cause: Cause | None = None
) -> Result:
    job = state.job
    advice = [f"Go on with: clreduce resume {quote(str(folder))}"] * (not state.finished)
    return Result(
        status="reduced" if state.finished else "interrupted",
        predicate=" and ".join(job.predicates),
        signature=" and ".join(map(str, job.charge.signatures)),
        tokens_before=job.tokens_before,
        tokens_after=tokens_of(best),
        candidates=state.candidates,
        driver_runs=state.driver_runs,
        seconds=round(state.seconds, 2),
        message="\n".join([*messages, *advice]),
        stopped_by=cause,
        device=job.setup.context.platform if job.setup.context else None,
        passes=state.passes,
        out=folder,
        kernel=best.programs[0].files[0].text,
    )
