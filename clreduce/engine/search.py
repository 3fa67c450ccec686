"""Walks the tree of decisions to its end, testing the likeliest next candidates side by side.

Verdicts are taken in the tree's order, and a test that was not needed is never looked at. So
the number of jobs changes the speed and nothing else.
"""

import heapq
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from itertools import count
from threading import Event
from typing import Generic

from clreduce.engine.decisions import Decision, Decisions
from clreduce.engine.schedule import Knowledge, Refusal, Schedule
from clreduce.engine.space import C, E, Measured, Pass, Space

INTERESTING = "interesting"
Test = Callable[[C, Event], str]
"""Gives `INTERESTING`, or why not. Once the event is set, its answer no longer matters."""

_Branch = tuple[float, int, Callable[[], Decision[C, E] | None], bool]
"""Minus its chance, a tie-break, the way to it, and whether its case is known to be interesting."""

LEAST_CHANCE = 0.02
"""A candidate that is less likely than this to be needed is not worth a core."""


@dataclass(frozen=True)
class Outcome(Generic[C]):
    """A verdict that the search has acted on."""

    pass_name: str
    candidate: Measured[C]
    verdict: str
    cached: bool
    is_best: bool
    refusals: Mapping[str, Refusal]


class Search(Generic[C, E]):
    def __init__(
        self,
        space: Space[C, E],
        passes: Sequence[Pass[C, E]],
        test: Test[C],
        on_broken_pass: Callable[[str, Exception], None],
        jobs: int = 1,
        verdicts: Mapping[str, str] | None = None,
    ) -> None:
        self._space = space
        self._decisions = Decisions(space, Schedule(space, passes, on_broken_pass))
        self._test = test
        self._jobs = jobs
        self._verdicts = dict(verdicts or {})
        self._used = set(self._verdicts)
        self._running: dict[Future[str], tuple[str, Event]] = {}

    def outcomes(
        self, case: C, refusals: Mapping[str, Refusal] | None = None
    ) -> Generator[Outcome[C] | None, None, None]:
        """Each verdict in turn, and None now and then while tests run. Close it to stop early.

        The last outcome that `is_best` has the simplest interesting case that the passes lead to.
        """
        best = self._space.measure(case)
        decision = self._decisions.first(Knowledge(best, refusals or {}))
        with ThreadPoolExecutor(self._jobs) as threads:
            try:
                while decision is not None:
                    while self._answer(decision) is None:
                        self._test_ahead(decision, threads)
                        yield None
                    if not decision.is_pointless:
                        yield (outcome := self._outcome(decision, best))
                        best = outcome.candidate if outcome.is_best else best
                    decision = self._decisions.after(decision, bool(self._answer(decision)))
            finally:
                for _, cancel in self._running.values():
                    cancel.set()

    def _answer(self, decision: Decision[C, E]) -> bool | None:
        if decision.is_pointless:
            return False
        verdict = self._verdicts.get(decision.candidate.key)
        return None if verdict is None else verdict == INTERESTING

    def _outcome(self, decision: Decision[C, E], best: Measured[C]) -> Outcome[C]:
        candidate, turn = decision.candidate, decision.turn
        verdict, cached = self._verdicts[candidate.key], candidate.key in self._used
        self._used.add(candidate.key)
        is_best = verdict == INTERESTING and candidate.rank < best.rank
        refusals = turn.knowledge.refusals
        return Outcome(turn.chosen.name, candidate, verdict, cached, is_best, refusals)

    def _test_ahead(self, root: Decision[C, E], threads: ThreadPoolExecutor) -> None:
        wanted: set[str] = set()
        # Making a candidate takes time, so the frontier holds only ways to make them.
        frontier: list[_Branch[C, E]] = [(-1.0, 0, lambda: root, True)]
        order = count(1)
        while frontier and len(wanted) < self._jobs:
            weight, _, unfold, sure = heapq.heappop(frontier)
            if -weight < LEAST_CHANCE or (decision := unfold()) is None:
                continue
            answer = self._answer(decision)
            if answer is None:
                wanted.add(decision.candidate.key)
                self._start(decision.candidate, threads)
            for verdict, chance in self._chances(decision, answer):
                # Preparing a pass may run the case, so that must be known to be interesting.
                known = bool(answer) if verdict else sure
                unfold = partial(self._decisions.after, decision, verdict, may_list=known)
                branch: _Branch[C, E] = (weight * chance, next(order), unfold, known)
                heapq.heappush(frontier, branch)
        for key, cancel in self._running.values():
            if key not in wanted:
                cancel.set()
        self._collect()

    @staticmethod
    def _chances(decision: Decision[C, E], answer: bool | None) -> list[tuple[bool, float]]:
        if answer is not None:
            return [(answer, 1.0)]
        chance = 0.5 if decision.turn.sweep.suspects else decision.record.chance
        return [(False, 1 - chance), (True, chance)]

    def _start(self, candidate: Measured[C], threads: ThreadPoolExecutor) -> None:
        under_way = (key for key, cancel in self._running.values() if not cancel.is_set())
        if len(self._running) < self._jobs and candidate.key not in under_way:
            cancel = Event()
            future = threads.submit(self._test, candidate.case, cancel)
            self._running[future] = candidate.key, cancel

    def _collect(self) -> None:
        done, _ = wait(self._running, timeout=0.2, return_when=FIRST_COMPLETED)
        for future in done:
            key, cancel = self._running.pop(future)
            if not cancel.is_set():
                self._verdicts[key] = future.result()
