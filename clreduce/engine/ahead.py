"""Keeps the jobs busy with the candidates that the search is likeliest to need next."""

import heapq
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Generic

from clreduce.engine.answers import Answers
from clreduce.engine.decisions import Answer, Decision, Decisions
from clreduce.engine.space import C, E

_Branch = tuple[float, int, Callable[[], Decision[C, E] | None], bool]
"""Minus its chance, a tie-break, the way to it, and whether its case is known to be interesting."""

LEAST_CHANCE = 0.02
"""A candidate that is less likely than this to be needed is not worth a core."""
GOOD_CHANCE, FEW_JOBS = 0.15, 4
"""Of many jobs, half are kept for such candidates. A needless run holds its job for long."""


class Lookahead(Generic[C, E]):
    def __init__(self, decisions: Decisions[C, E], answers: Answers[C, E], jobs: int) -> None:
        self._decisions, self._answers, self._jobs = decisions, answers, jobs
        self._wanted: set[str] = set()

    def test(self, reached: Decision[C, E] | None, assumed: Sequence[Decision[C, E]]) -> None:
        """Starts and cancels tests, and waits a moment. `assumed` are steps before `reached`."""
        answers, self._wanted = self._answers, set()
        for decision in filter(None, (reached, *assumed)):
            self._want(decision)
        # The search will return to a step that was wrongly assumed.
        wrong = (each for each in assumed if answers.tested(each) not in (None, Answer.YES))
        if (root := next(wrong, reached)) is None or self._explore(root):
            answers.tests.cancel_all_but(self._wanted)
        answers.tests.collect()

    def _want(self, decision: Decision[C, E]) -> None:
        """Only jobs to spare test an assumed step."""
        answers = self._answers
        is_open = answers.tested(decision) is None and not decision.is_pointless
        if is_open and (self._jobs > FEW_JOBS or not answers.is_assumed(decision)):
            self._wanted.add(decision.candidate.key)
            answers.tests.start(decision.candidate)

    def _explore(self, root: Decision[C, E]) -> bool:
        """False if a verdict has come meanwhile, which may make the rest needless."""
        # Making a candidate takes time, so the frontier holds only ways to make them.
        frontier: list[_Branch[C, E]] = [(-1.0, 0, lambda: root, True)]
        order = count(1)
        while frontier and len(self._wanted) < self._jobs:
            if self._answers.tests.has_news():
                return False
            weight, _, unfold, sure = heapq.heappop(frontier)
            is_crowded = len(self._wanted) >= max(FEW_JOBS, self._jobs // 2)
            if -weight < (GOOD_CHANCE if is_crowded else LEAST_CHANCE) or not (ahead := unfold()):
                continue
            self._want(ahead)
            expected = self._expected(ahead)
            for answer, chance in [(expected, 1.0)] if expected else self._chances(ahead):
                # Preparing a pass may run the case, so that must be taken to be interesting.
                known = answer is expected if answer is Answer.YES else sure
                unfold = partial(self._decisions.after, ahead, answer, may_list=known)
                branch: _Branch[C, E] = (weight * chance, next(order), unfold, known)
                heapq.heappush(frontier, branch)
        return True

    def _expected(self, decision: Decision[C, E]) -> Answer | None:
        """Unlike the search, this goes by the test of an assumed step, once there is one."""
        tested = None if decision.is_pointless else self._answers.tested(decision)
        return tested or self._answers.taken(decision)

    def _chances(self, decision: Decision[C, E]) -> list[tuple[Answer, float]]:
        chance = 0.5 if decision.turn.sweep.suspects else decision.record.chance
        refusal = Answer.LOST if self._answers.losses else Answer.UNFIT
        return [(refusal, 1 - chance), (Answer.YES, chance)]
