"""The whole search: rounds until no edit is left, then a check in a fresh process."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from clreduce.case.model import Case
from clreduce.case.order import size_in_words, tokens_of
from clreduce.engine.history import search_surely
from clreduce.engine.repeats import Repeats, measure_rate
from clreduce.oracle.controls import still_fails
from clreduce.oracle.criteria import Criteria
from clreduce.oracle.failure import Rate
from clreduce.oracle.oracle import Oracle
from clreduce.oracle.other_crashes import OtherCrashes
from clreduce.oracle.predicates import Predicate
from clreduce.oracle.predicates.predicate import jobs_for
from clreduce.oracle.runners import Runners
from clreduce.passes.listing import passes_for
from clreduce.reduction.checkpoints import Checkpoints
from clreduce.reduction.cluster.pool import WorkerPool
from clreduce.reduction.health import Health, Trouble
from clreduce.reduction.rounds import Rounds
from clreduce.result import Stop
from clreduce.system.threads import in_background, side_by_side

STEADY_RUNS = 6
_EVERYTHING_FAILS = (
    "Now even a trivial kernel fails in this way, so the device or the predicate has stopped "
    "working. The last confirmed case is kept."
)
_NOTHING_FAILS = "The best case so far has stopped failing: has the device changed?"
_BLIND = "The way of running candidates had stopped showing the failure. Going on in a slower one."
_NOT_WHEN_FRESH = "The failure no longer shows in a fresh process, even on the input."


class CaseSearch:
    def __init__(
        self,
        runners: Runners,
        predicates: Sequence[Predicate],
        pool: WorkerPool,
        health: Health,
        checkpoints: Checkpoints,
        seconds: float | None,
    ) -> None:
        self._runners, self._predicates = runners, predicates
        self._health, self._checkpoints = health, checkpoints
        # A script sees only the source, so it would let the rest of the experiment be thrown away.
        passes = [
            entry
            for entry in passes_for(checkpoints.best, checkpoints.state.job.keep_names)
            if entry.name not in checkpoints.state.job.skipped
            and (entry.reads != "experiment" or runners.target_of(checkpoints.best))
        ]
        deadline = time.monotonic() + (seconds or float("inf"))
        self._rounds = Rounds(passes, pool, health, checkpoints, deadline, self._report_broken_pass)
        self._broken: set[str] = set()
        self._smallest: Case | None = None
        """Where the last search ended."""
        self._faded: Case | None = None
        self.rate: tuple[Case, Rate] | None = None
        """How often the case failed on which a search ended."""
        self._confirming: tuple[Case, Criteria, Future[bool]] | None = None

    def run(self, meanwhile: Callable[[], object]) -> Case | Stop:
        """The smallest case that holds up in a fresh process. It is also the best one saved.

        `meanwhile` is called while a case that has seemed steady is being confirmed.
        """
        holds = partial(self._holds, meanwhile=meanwhile)
        history = self._checkpoints.history
        return search_surely(history, self._search, holds, tokens_of, self._is_flaky)

    @property
    def _oracle(self) -> Oracle:
        return Oracle(self._runners, self._predicates, self._checkpoints.state.job.criteria)

    def _search(self, case: Case, strict: bool) -> Case | Stop:
        checkpoints = self._checkpoints
        checkpoints.timing.begin("search")
        ending: Criteria | Trouble | Stop | None = self._back_up_to(case) if strict else None
        others = None if strict else OtherCrashes()
        while not isinstance(ending, Stop):
            oracle = replace(self._oracle, other_crashes=others)
            ending = self._rounds.run(oracle, strict, remember=self._smallest is None)
            match ending:
                case Criteria():
                    checkpoints.revise(ending)
                case Trouble.EVERYTHING_FAILS:
                    checkpoints.keep(self._health.confirmed)
                    ending = Stop("device", _EVERYTHING_FAILS)
                case Trouble.NOTHING_FAILS:
                    ending = Stop("device", _NOTHING_FAILS)
                case Trouble.BLIND:
                    checkpoints.forget_verdicts()
                    checkpoints.say(_BLIND)
                case Trouble.STRAYED:
                    checkpoints.forget_verdicts()
                    others = others and OtherCrashes(others.known, may_pass=False)
                case Trouble.BAD_WORKER:
                    checkpoints.forget_verdicts()
                    if not still_fails(checkpoints.best, self._oracle):
                        checkpoints.keep(self._health.confirmed)
                case Trouble.FADED if strict:
                    ending = self._back_up_to(checkpoints.history.back_up(self._holds))
                # A case that has faded will not hold, so the search backs up from it.
                case None | Trouble.FADED:
                    checkpoints.timing.begin("confirming")
                    self._smallest = checkpoints.best
                    if ending is None and not strict:
                        self._start_confirming(self._smallest)
                    return self._smallest
        return ending

    def _back_up_to(self, case: Case) -> Stop | None:
        checkpoints = self._checkpoints
        if not self._holds(case):
            checkpoints.keep(self._smallest or case)
            return Stop("device", _NOT_WHEN_FRESH)
        checkpoints.forget_verdicts()
        checkpoints.keep(case)
        checkpoints.say(
            "The smallest case did not hold up in a fresh process. Going on more carefully "
            f"from {size_in_words(tokens_of(case), case)}."
        )
        return None

    def _start_confirming(self, case: Case) -> None:
        oracle = self._oracle
        if jobs_for(oracle.predicates, oracle.runners.jobs) > 1:
            answer = in_background(partial(oracle.stricter().accepts, case))
            self._confirming = case, oracle.criteria, answer

    def _holds(self, case: Case, meanwhile: Callable[[], object] = lambda: None) -> bool:
        self._checkpoints.tick("confirming")
        oracle, started, self._confirming = self._oracle, self._confirming, None
        if case is self._faded:
            return False
        if started is None or started[:2] != (case, oracle.criteria):
            return oracle.stricter().accepts(case)
        if not (started[2].done() or oracle.criteria.repeats.is_flaky):
            meanwhile()
        return started[2].result()

    def _is_flaky(self, case: Case) -> bool:
        """If a steady input has led to an unsteady result, the input was lucky or the bug faded."""
        oracle = self._oracle
        is_slow = any(predicate.waits_for_time_limit for predicate in oracle.predicates)
        if oracle.criteria.repeats.is_flaky or is_slow:
            return oracle.criteria.repeats.is_flaky
        rate, other_deaths = _rate(case, oracle)
        self.rate = case, rate
        if rate.failures + other_deaths < rate.runs - 1 or rate.failures < other_deaths:
            run = oracle.new_run(self._checkpoints.history.first)
            failures, runs = measure_rate(lambda: bool(oracle.showing(run.again())), STEADY_RUNS)
            repeats = Repeats(failures / runs or 1)
            self._checkpoints.revise(replace(oracle.criteria, repeats=repeats))
            self._faded = None if repeats.is_flaky else case
        return self._oracle.criteria.repeats.is_flaky

    def _report_broken_pass(self, name: str, error: Exception) -> None:
        if name not in self._broken:
            self._broken.add(name)
            self._checkpoints.say(f"The pass {name} raised {error!r} and was skipped.")


def _rate(case: Case, oracle: Oracle) -> tuple[Rate, int]:
    """Also the runs that died by another signal."""
    first = oracle.new_run(case)
    runs = [first.again() for _ in range(STEADY_RUNS)]
    jobs = jobs_for(oracle.predicates, oracle.runners.jobs)
    shown = side_by_side((partial(oracle.showing, run) for run in runs), jobs)
    return Rate(sum(map(bool, shown)), STEADY_RUNS), sum(map(oracle.dies_otherwise, runs))
