"""The search as a tree of decisions, which unfolds on demand and can be walked ahead of time."""

from dataclasses import dataclass, field, replace
from typing import Generic

from clreduce.engine.schedule import Knowledge, Schedule, Turn
from clreduce.engine.space import C, E, Measured, Space, Stage

LONGEST_TURN = 64
"""Candidates, after which the passes are ranked again."""
PATIENCE = 12
"""The same, for a turn that has had no success."""


@dataclass(eq=False)
class Decision(Generic[C, E]):
    """One question to the oracle, and what follows from each answer."""

    turn: Turn[C, E]
    current: Measured[C]
    batch: tuple[E, ...]
    candidate: Measured[C]
    asked: int
    """Candidates so far in this turn."""
    chance: float
    """A guess that the answer is yes. It only decides what is tested ahead of time."""
    following: dict[bool, "Decision[C, E] | None"] = field(default_factory=dict)

    @property
    def is_pointless(self) -> bool:
        """Whether the answer is no without a test, as the candidate is no simpler."""
        if self.turn.chosen.grows:
            return self.candidate.key == self.current.key
        return self.candidate.rank >= self.current.rank


class Decisions(Generic[C, E]):
    def __init__(self, space: Space[C, E], schedule: Schedule[C, E]) -> None:
        self._space = space
        self._schedule = schedule

    def first(self, knowledge: Knowledge[C], chance: float = 0.5) -> Decision[C, E] | None:
        turn = self._schedule.next_turn(knowledge)
        if turn is None:
            return None
        batch = turn.sweep.batch(self._space.compatible)
        return self._decision(turn, turn.knowledge.current, batch, 0, chance)

    def after(
        self, decision: Decision[C, E], verdict: bool, *, may_list: bool = True
    ) -> Decision[C, E] | None:
        """None at the end, and also where passes would have to run but `may_list` is false."""
        if verdict in decision.following:
            return decision.following[verdict]
        turn = replace(decision.turn, sweep=decision.turn.sweep.after(decision.batch, verdict))
        current = decision.candidate if verdict else decision.current
        tested = not decision.is_pointless
        asked = decision.asked + tested
        chance = 0.8 * decision.chance + 0.2 * verdict if tested else decision.chance
        over = self._is_over(turn, asked)
        if batch := () if over else turn.sweep.batch(self._space.compatible):
            following: Decision[C, E] | None = self._decision(turn, current, batch, asked, chance)
        elif may_list:
            following = self.first(self._schedule.learned(turn, current, asked), chance)
        else:
            return None
        decision.following[verdict] = following
        return following

    def _decision(
        self,
        turn: Turn[C, E],
        current: Measured[C],
        batch: tuple[E, ...],
        asked: int,
        chance: float,
    ) -> Decision[C, E]:
        edited = self._space.apply(turn.knowledge.current.case, turn.sweep.accepted + batch)
        return Decision(turn, current, batch, self._space.measure(edited), asked, chance)

    @staticmethod
    def _is_over(turn: Turn[C, E], asked: int) -> bool:
        if turn.sweep.suspects:
            return False
        if turn.chosen.stage == Stage.DETOUR:
            return bool(turn.sweep.accepted)
        return asked >= (LONGEST_TURN if turn.sweep.accepted else PATIENCE)
