"""Runs the engine on a case, and saves each step."""

import time
from functools import partial
from threading import Event

from clreduce.case.model import Case
from clreduce.case.order import tokens_of
from clreduce.engine.backing_up import search_surely
from clreduce.engine.repeats import Repeats, measure_rate
from clreduce.engine.schedule import Refusal
from clreduce.engine.search import INTERESTING, Outcome, Search, Test
from clreduce.instrument.trace import Trace
from clreduce.oracle.checkers.tracer import trace_of
from clreduce.oracle.lab import Trial
from clreduce.passes.space import CaseSpace
from clreduce.passes.table import PASSES, Entry
from clreduce.reduction.cluster import Crew, Misled
from clreduce.reduction.controls import still_fails
from clreduce.reduction.health import Faded, Health
from clreduce.reduction.session import Session, Stopped
from clreduce.reduction.state import forget_verdicts, read_verdicts, record_verdict
from clreduce.reduction.tidying import tidied

STEADY_RUNS = 6


class _Cleared(Exception):
    """The best case is the first that Oclgrind clears in full, so all later ones must be too."""


class Searcher:
    """The engine's listener."""

    def __init__(self, session: Session, health: Health, crew: Crew, seconds: float | None) -> None:
        self._session, self._health, self._crew = session, health, crew
        self._deadline = time.monotonic() + (seconds or float("inf"))
        self._space = CaseSpace(self._trace)
        self._broken: set[str] = set()
        self._is_first = True
        self._faded: Case | None = None
        self._found = session.trail.last

    def search(self) -> Case:
        """Leaves the smallest case that holds up in a fresh process as the best."""
        trail = self._session.trail
        return search_surely(trail, self._search, self._holds, tokens_of, self._is_flaky)

    def _is_flaky(self, case: Case) -> bool:
        """If a steady input has led to an unsteady result, the input was lucky or the bug faded."""
        session = self._session
        is_dear = session.judge.charge.includes("hang")
        if not (session.judge.charge.repeats.is_flaky or is_dear) and not self._is_steady(case):
            trial = session.judge.trial(session.trail.first)
            failures, runs = measure_rate(partial(self._fails_again, trial), least=STEADY_RUNS)
            session.amend(repeats=Repeats(failures / runs or 1))
            self._faded = None if session.judge.charge.repeats.is_flaky else case
        return session.judge.charge.repeats.is_flaky

    def _is_steady(self, case: Case) -> bool:
        trial = self._session.judge.trial(case)
        return sum(self._fails_again(trial) for _ in range(STEADY_RUNS)) >= STEADY_RUNS - 1

    def _fails_again(self, trial: Trial) -> bool:
        return self._session.judge.showing(trial.again()) is not None

    def _holds(self, case: Case) -> bool:
        self._session.tick("confirming")
        return case is not self._faded and self._session.judge.stricter().accepts(case)

    def _search(self, case: Case, strict: bool) -> Case:
        session, is_first, self._is_first = self._session, self._is_first, False
        test: Test[Case] = self._test_strictly if strict else self._crew.test
        if strict:
            self._back_up_to(case)
        passes = self._space.passes(filter(self._applies, PASSES))
        while True:
            verdicts = read_verdicts(session.folder) if is_first else {}
            refusals = {k: Refusal(*v) for k, v in session.state.refusals.items() if is_first}
            search = Search(self._space, passes, test, self, self._crew.jobs, verdicts)
            try:
                return self._settled(search.run(session.trail.last, refusals), test)
            except _Cleared:
                session.amend(conduct="clean")
            except Misled:
                forget_verdicts(session.folder, session.state)
                if not still_fails(session.trail.last, session.judge):
                    session.keep(self._health.confirmed)
            except Faded:
                if not strict:
                    return session.trail.last  # It will not hold, so the search backs up.
                self._back_up_to(session.trail.back_up(self._holds))

    def _settled(self, found: Case, test: Test[Case]) -> Case:
        session = self._session
        session.tick("tidying")
        fails = partial(_is_interesting, test)
        self._found = tidied(found, fails, rename=not session.state.job.keep_names)
        self._health.check(self._found)
        session.keep(self._found)
        return self._found

    def _back_up_to(self, case: Case) -> None:
        session = self._session
        if not self._holds(case):
            session.keep(self._found)
            raise Stopped(
                "device", "The failure no longer shows in a fresh process, even on the input."
            )
        forget_verdicts(session.folder, session.state)
        session.keep(case)
        session.watcher.say(
            "The smallest case did not hold up in a fresh process. Going on more carefully "
            f"from {session.tokens:,} tokens."
        )

    def _test_strictly(self, case: Case, cancel: Event) -> str:
        verdict = self._crew.test(case, cancel)
        return self._session.judge.stricter()(case, cancel) if verdict == INTERESTING else verdict

    def _applies(self, entry: Entry) -> bool:
        # A script sees only the source, so it would let the rest of the experiment be thrown away.
        unseen = entry.reads == "experiment" and self._session.judge.lab.driver is None
        return not unseen and entry.name not in self._session.state.job.skipped

    def _trace(self, case: Case, program: str) -> Trace | None:
        judge = self._session.judge
        if not case.launches or judge.charge.conduct == "any":
            return None
        return trace_of(judge.lab.oclgrind, case, program, judge.charge.limits.instrumented)

    def decided(self, outcome: Outcome[Case]) -> None:
        session = self._session
        if outcome.is_best:
            self._health.check_if_due(outcome.candidate.case)
            session.keep(outcome.candidate.case)
        if not outcome.cached:
            session.state.count(outcome.pass_name, outcome.verdict)
            if outcome.verdict != INTERESTING:
                record_verdict(session.folder, outcome.candidate.key, outcome.verdict)
            self._health.count(outcome.verdict)
        session.state.refusals = outcome.refusals
        session.activity = outcome.pass_name
        self.waiting()
        if outcome.is_best and self._has_become_clean(outcome.candidate.case):
            raise _Cleared

    def _has_become_clean(self, case: Case) -> bool:
        judge = self._session.judge
        lenient = judge.charge.conduct in ("ends", "clean where checked")
        return lenient and bool(case.launches) and judge.trial(case).examination.clean_in_full

    def waiting(self) -> None:
        self._session.tick()
        if time.monotonic() > self._deadline:
            raise Stopped("max-time", "The time given by --max-time is up.")

    def pass_broke(self, name: str, error: Exception) -> None:
        if name not in self._broken:
            self._broken.add(name)
            self._session.watcher.say(f"The pass {name} raised {error!r} and was skipped.")


def _is_interesting(test: Test[Case], case: Case) -> bool:
    return test(case, Event()) == INTERESTING
