"""Walks the tree of decisions to its end, testing the likeliest next candidates side by side.

Verdicts are taken in the tree's order, and a test that was not needed is never looked at. So
the number of jobs changes the speed and nothing else.

A test may put off its costly part, the check. The walk then goes on as if that had passed, and
only the last of a stretch of steps is checked. If it fails, the walk returns to the first step
that does. A step that is nearly sure puts off its whole test in this way. No case is reported
as the best before it has been checked.
"""

from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Generic, NamedTuple

from clreduce.engine.ahead import FEW_JOBS, Lookahead
from clreduce.engine.answers import Answers
from clreduce.engine.decisions import Answer, Decision, Decisions
from clreduce.engine.schedule import LARGE_CASE, Knowledge, Refusal, Schedule
from clreduce.engine.space import C, E, Measured, Pass, Space
from clreduce.engine.testing import INTERESTING as INTERESTING
from clreduce.engine.testing import Test, Tests

MOST_UNCHECKED, LONGEST_STRETCH = 8, 48
"""The best cases and the steps in a stretch. After a failed check, stretches start short again."""


@dataclass(frozen=True)
class Outcome(Generic[C]):
    """A verdict that the search has acted on."""

    pass_name: str
    candidate: Measured[C]
    verdict: str
    cached: bool
    is_best: bool
    refusals: Mapping[str, Refusal]


class _Step(NamedTuple, Generic[C, E]):
    decision: Decision[C, E]
    verdict: str
    improves: bool
    is_assumed: bool

    @property
    def candidate(self) -> Measured[C]:
        return self.decision.candidate


class Search(Generic[C, E]):
    def __init__(
        self,
        space: Space[C, E],
        passes: Sequence[Pass[C, E]],
        test: Test[C],
        on_broken_pass: Callable[[str, Exception], None],
        jobs: int = 1,
        verdicts: Mapping[str, str] | None = None,
        losses: Collection[str] = (),
    ) -> None:
        """`losses` are the verdicts that mean `Answer.LOST`."""
        self._space, self._jobs = space, jobs
        self._decisions = Decisions(space, Schedule(space, passes, on_broken_pass))
        self._tests = Tests(test, jobs, verdicts or {})
        self._used = set(verdicts or ())
        self._answers: Answers[C, E] = Answers(self._tests, losses, set(self._used))
        self._ahead = Lookahead(self._decisions, self._answers, jobs)
        self._assumed: list[Decision[C, E]] = []
        """The assumed steps that have been taken and not yet reported."""
        self._reached: Decision[C, E] | None = None

    def outcomes(
        self, case: C, refusals: Mapping[str, Refusal] | None = None
    ) -> Generator[Outcome[C] | None, None, None]:
        """Each verdict in turn, and None now and then while tests run. Close it to stop early.

        The last outcome that `is_best` has the simplest interesting case that the passes lead to.
        """
        self._best = self._space.measure(case)
        decision = self._decisions.first(Knowledge(self._best, refusals or {}))
        # A large case costs most to check, and its first step seldom makes it smaller.
        stride = 2 if self._best.size >= LARGE_CASE else 1
        with closing(self._tests):
            while found := (yield from self._until_refused(decision, stride)):
                refused, stride = found
                decision = self._decisions.after(
                    refused, self._answers.taken(refused) or Answer.UNFIT
                )
                stride = 1 if self._tests.needs_check(refused.candidate.key) else stride

    def _until_refused(
        self, decision: Decision[C, E] | None, stride: int
    ) -> Generator[Outcome[C] | None, None, tuple[Decision[C, E], int] | None]:
        """Walks on while earlier stretches are checked. Returns the step to take back.

        `stride` is the number of tested successes in a stretch. That of the step's comes with it.
        """
        checking: deque[tuple[list[_Step[C, E]], int]] = deque()
        stretch: list[_Step[C, E]] = []
        most_waiting, self._assumed = 1 + self._jobs // FEW_JOBS, []
        for step in self._steps(decision):
            stretch += [step] if step else []
            is_full = step is not None and self._is_full(stretch, stride)
            if is_full or not (checking or any(each.improves for each in stretch)):
                checking.append((stretch, stride))
                stretch, stride = [], min(2 * stride, MOST_UNCHECKED) if is_full else stride
            are_checked = deque(self._is_checked(steps) for steps, _ in checking)
            while checking and (are_checked.popleft() or len(checking) > most_waiting):
                steps, its_stride = checking.popleft()
                if refused := (yield from self._settle(steps)):
                    return refused, its_stride
            if step is None:
                yield None
        for steps, its_stride in (*checking, (stretch, stride)):
            if refused := (yield from self._settle(steps)):
                return refused, its_stride
        return None

    def _is_full(self, stretch: Sequence[_Step[C, E]], stride: int) -> bool:
        places = [n for n, step in enumerate(stretch) if step.improves]
        if not places:
            return False
        last = stretch[places[-1]]
        is_doubted = last.is_assumed and stretch[-1].verdict in self._answers.losses
        return (
            sum(not stretch[n].is_assumed for n in places) >= stride
            or (is_doubted and self._tests.tested(last.candidate) != INTERESTING)
            or len(stretch) - places[0] >= LONGEST_STRETCH
            or not (last.is_assumed or self._tests.needs_check(last.candidate.key))
        )

    def _is_checked(self, stretch: Sequence[_Step[C, E]]) -> bool:
        """It starts the check if need be."""
        last = next((step for step in reversed(stretch) if step.improves), None)
        return last is None or self._tests.checked(last.candidate) is not None

    def _settle(
        self, stretch: Sequence[_Step[C, E]]
    ) -> Generator[Outcome[C] | None, None, Decision[C, E] | None]:
        """Reports the steps up to one that fails its check, and returns that one."""
        places = [n for n, step in enumerate(stretch) if step.improves]
        bad, verdict = len(places), ""
        for ask in (self._tests.tested, self._tests.checked):
            candidates = [stretch[place].candidate for place in places[:bad]]
            bad, refusal = yield from self._first_refused(candidates, ask)
            verdict = refusal or verdict
        for place, step in enumerate(stretch[: places[bad]] if verdict else stretch):
            yield self._outcome(step, is_best=bad > 0 and place == places[bad - 1])
        if not verdict:
            return None
        refused = stretch[places[bad]]
        self._tests.verdicts[refused.candidate.key] = verdict
        self._answers.refused.add(refused.candidate.key)
        yield self._outcome(refused._replace(verdict=verdict), is_best=False)
        return refused.decision

    def _first_refused(
        self, candidates: Sequence[Measured[C]], ask: Callable[[Measured[C]], str | None]
    ) -> Generator[None, None, tuple[int, str]]:
        """Its place and verdict, by bisection. If the last one passes, that speaks for all."""
        good, bad, verdict = -1, len(candidates), ""
        while bad - good > 1:
            middle = (good + bad) // 2 if verdict else bad - 1
            while (answer := ask(candidates[middle])) is None:
                self._ahead.test(None if verdict else self._reached, self._assumed)
                yield None
            if answer == INTERESTING:
                good = middle
            else:
                bad, verdict = middle, answer
        return bad, verdict

    def _outcome(self, step: _Step[C, E], is_best: bool) -> Outcome[C]:
        candidate, turn = step.candidate, step.decision.turn
        cached, refusals = candidate.key in self._used, turn.knowledge.refusals
        self._used.add(candidate.key)
        self._assumed = [each for each in self._assumed if each is not step.decision]
        self._best = candidate if is_best else self._best
        return Outcome(turn.chosen.name, candidate, step.verdict, cached, is_best, refusals)

    def _steps(self, decision: Decision[C, E] | None) -> Iterator[_Step[C, E] | None]:
        best, is_tested = self._best, True
        while decision is not None:
            self._reached = decision
            # What follows a step that was wrongly assumed is refused, and would be wasted.
            while (answer := self._answers.taken(decision)) is None or (
                answer is Answer.LOST and not (is_tested or self._tests.tested(best))
            ):
                self._ahead.test(decision, self._assumed)
                yield None
            if not decision.is_pointless:
                candidate, is_assumed = decision.candidate, self._answers.is_assumed(decision)
                if improves := answer is Answer.YES and candidate.rank < best.rank:
                    best, is_tested = candidate, not is_assumed
                self._assumed += [decision] if is_assumed else []
                verdict = INTERESTING if is_assumed else self._tests.verdicts[candidate.key]
                yield _Step(decision, verdict, improves, is_assumed)
            decision = self._decisions.after(decision, answer)
        self._reached = None
