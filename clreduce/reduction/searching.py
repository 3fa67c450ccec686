"""Runs the engine on a case, saves each step, and watches over the device meanwhile."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from clreduce.case.model import Case
from clreduce.case.order import tokens_of
from clreduce.case.store import write_case
from clreduce.engine.backing_up import Trail, search_surely
from clreduce.engine.repeats import Repeats, measure_rate
from clreduce.engine.schedule import Refusal
from clreduce.engine.search import INTERESTING, Outcome, Search, Test
from clreduce.instrument.trace import Trace
from clreduce.oracle.judge import BEHAVES, Judge
from clreduce.passes.space import CaseSpace
from clreduce.passes.table import PASSES, Entry
from clreduce.reduction.hearing import examined
from clreduce.reduction.progress import Progress, Watcher
from clreduce.reduction.state import State, read_verdicts, record_verdict
from clreduce.reduction.tidying import tidied

SAVE_SECONDS = 5.0
UNBROKEN_RUN = 150
"""After this many refusals by the device in a row, we check that the best case still fails."""


class Stopped(Exception):
    """The search cannot go on. The best case so far stands."""


class _Cleared(Exception):
    """The best case is the first that Oclgrind clears in full, so all later ones must be too."""


@dataclass
class Session:
    """One process's work on an output folder."""

    folder: Path
    state: State
    judge: Judge
    watcher: Watcher
    trail: Trail[Case]
    started: float
    deadline: float
    other_runs: int = 0
    """Driver runs that were not made through the judge's lab."""

    def __post_init__(self) -> None:
        self._earlier_runs, self._earlier_seconds = self.state.driver_runs, self.state.seconds
        self._saved = 0.0
        self.activity = "starting"
        self.tokens = tokens_of(self.trail.last)

    def keep(self, case: Case) -> None:
        """Makes the case the best so far."""
        if case is not self.trail.last:
            self.trail.add(case)
        self.tokens = tokens_of(case)
        self.store(case)

    def store(self, case: Case) -> None:
        built_in = [p.spec for p in self.judge.predicates if not p.runs_user_code]
        write_case(replace(case, predicates=tuple(built_in)), self.folder)

    def amend(self, **changes: Any) -> None:
        charge = replace(self.judge.charge, **changes)
        self.judge = Judge(self.judge.lab, self.judge.predicates, charge)
        self.state.job = replace(self.state.job, charge=charge)

    def tick(self, activity: str | None = None, save: bool = False) -> None:
        state, now = self.state, time.monotonic()
        self.activity = activity or self.activity
        state.driver_runs = self._earlier_runs + self.other_runs + self.judge.lab.runs
        state.seconds = self._earlier_seconds + now - self.started
        if save or now - self._saved > SAVE_SECONDS:
            state.write(self.folder)
            self._saved = now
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


class Searcher:
    """The engine's listener."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._space = CaseSpace(self._trace)
        self._broken: set[str] = set()
        self._refused = 0
        self._is_first = True

    def search(self) -> Case:
        """Leaves the smallest case that holds up in a fresh process as the best."""
        trail = self._session.trail
        return search_surely(trail, self._search, self._holds, tokens_of, self._is_flaky)

    def _is_flaky(self, case: Case) -> bool:
        judge = self._session.judge
        is_dear = any(signature.kind == "hang" for signature in judge.charge.signatures)
        if not (judge.charge.repeats.is_flaky or is_dear):
            trial = judge.trial(case)
            failures, runs = measure_rate(lambda: bool(judge.showing(trial.again())), least=6)
            self._session.amend(repeats=Repeats(max(failures, 1) / runs))
        return self._session.judge.charge.repeats.is_flaky

    def _holds(self, case: Case) -> bool:
        self._session.tick("confirming")
        return self._session.judge.stricter().accepts(case)

    def _search(self, case: Case, strict: bool) -> Case:
        session, is_first, self._is_first = self._session, self._is_first, False
        test: Test[Case] = self._test
        if strict:
            session.keep(case)
            if not self._holds(case):
                raise Stopped("The failure no longer shows in a fresh process, even on the input.")
            session.watcher.say(
                "The smallest case did not hold up in a fresh process. Going on more carefully "
                f"from {session.tokens:,} tokens."
            )
            test = self._test_strictly
        passes = self._space.passes(filter(self._applies, PASSES))
        while True:
            verdicts = read_verdicts(session.folder) if is_first else {}
            refusals = {k: Refusal(*v) for k, v in session.state.refusals.items() if is_first}
            search = Search(self._space, passes, test, self, session.judge.lab.jobs, verdicts)
            with suppress(_Cleared):
                found = search.run(session.trail.last, refusals)
                break
            session.amend(conduct="clean")
        session.tick("tidying")
        fails = partial(_is_interesting, test)
        session.keep(tidied(found, fails, rename=not session.state.job.keep_names))
        return session.trail.last

    def _test(self, case: Case, cancel: Event) -> str:
        return self._session.judge(case, cancel)

    def _test_strictly(self, case: Case, cancel: Event) -> str:
        verdict = self._session.judge(case, cancel)
        return self._session.judge.stricter()(case, cancel) if verdict == INTERESTING else verdict

    def _applies(self, entry: Entry) -> bool:
        # A script sees only the source, so it would let the rest of the experiment be thrown away.
        unseen = entry.reads == "experiment" and self._session.judge.lab.driver is None
        return not unseen and entry.name not in self._session.state.job.skipped

    def _trace(self, case: Case, program: str) -> Trace | None:
        judge = self._session.judge
        if not case.launches or judge.charge.conduct == "any":
            return None
        return judge.lab.simulator.trace(case, program, judge.charge.limits.instrumented)

    def decided(self, outcome: Outcome[Case]) -> None:
        session = self._session
        if outcome.is_best:
            session.keep(outcome.candidate.case)
        if not outcome.cached:
            session.state.count(outcome.pass_name, outcome.verdict)
            if outcome.verdict != INTERESTING:
                record_verdict(session.folder, outcome.candidate.key, outcome.verdict)
            self._watch_device(outcome.verdict)
        session.state.refusals = outcome.refusals
        session.activity = outcome.pass_name
        self.waiting()
        if outcome.is_best and self._has_become_clean(outcome.candidate.case):
            raise _Cleared

    def _has_become_clean(self, case: Case) -> bool:
        judge = self._session.judge
        lenient = judge.charge.conduct in ("ends", "clean where checked")
        return lenient and bool(case.launches) and examined(judge.trial(case))[1]

    def _watch_device(self, verdict: str) -> None:
        self._refused = 0 if verdict == INTERESTING else self._refused + (verdict == BEHAVES)
        if self._refused >= UNBROKEN_RUN:
            self._refused = 0
            session = self._session
            if not any(session.judge.accepts(session.trail.last) for _ in range(3)):
                raise Stopped("The best case so far has stopped failing: has the device changed?")

    def waiting(self) -> None:
        self._session.tick()
        if time.monotonic() > self._session.deadline:
            raise Stopped("The time given by --max-time is up.")

    def pass_broke(self, name: str, error: Exception) -> None:
        if name not in self._broken:
            self._broken.add(name)
            self._session.watcher.say(f"The pass {name} raised {error!r} and was skipped.")


def _is_interesting(test: Test[Case], case: Case) -> bool:
    return test(case, Event()) == INTERESTING
