"""The search as a tree of decisions, which unfolds on demand and can be walked ahead of time."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Generic

from clreduce.engine.schedule import Knowledge, Schedule, Turn
from clreduce.engine.space import C, E, Measured, Space, Stage

SHORTEST_TURN, LONGEST_TURN = 8, 96
"""Candidates. Between these, a turn ends when its yield falls well below that of its rival."""


class Answer(Enum):
    YES = auto()
    LOST = auto()
    """The candidate is fit to be tested, and lacks something that the failure needs."""
    UNFIT = auto()


@dataclass(frozen=True)
class Record:
    """How a turn has gone so far."""

    asked: int = 0
    pace: float = 0.0
    """The share of the case that each of the last few candidates removed."""
    chance: float = 0.5
    """A guess that the next answer is yes. It only decides what is tested ahead of time."""

    def after(self, verdict: bool, removed: float) -> "Record":
        weight = max(0.2, 1 / (self.asked + 1))
        pace = self.pace + weight * (max(0, removed) - self.pace)
        return Record(self.asked + 1, pace, 0.8 * self.chance + 0.2 * verdict)


@dataclass(eq=False)
class Decision(Generic[C, E]):
    """One question to the oracle, and what follows from each answer."""

    turn: Turn[C, E]
    current: Measured[C]
    batch: tuple[E, ...]
    candidate: Measured[C]
    record: Record
    following: dict[Answer, "Decision[C, E] | None"] = field(default_factory=dict)

    @property
    def is_pointless(self) -> bool:
        """Whether the answer is no without a test, as the candidate is no simpler."""
        if self.turn.chosen.grows:
            return self.candidate.key == self.current.key
        return self.candidate.rank >= self.current.rank

    @property
    def is_safe(self) -> bool:
        """Whether the answer is taken to be yes, until the check says otherwise."""
        turn, sweep = self.turn, self.turn.sweep
        has_failed = sweep.suspects or sweep.refused or turn.chosen.name in turn.knowledge.fallible
        is_simpler = self.candidate.rank < turn.knowledge.best.rank
        return turn.chosen.is_safe and is_simpler and not has_failed


class Decisions(Generic[C, E]):
    def __init__(self, space: Space[C, E], schedule: Schedule[C, E]) -> None:
        self._space = space
        self._schedule = schedule

    def first(self, knowledge: Knowledge[C], chance: float = 0.5) -> Decision[C, E] | None:
        turn = self._schedule.next_turn(knowledge)
        if turn is None:
            return None
        batch = turn.sweep.batch(self._space.compatible)
        return self._decision(turn, turn.knowledge.current, batch, Record(chance=chance))

    def after(
        self, decision: Decision[C, E], answer: Answer, *, may_list: bool = True
    ) -> Decision[C, E] | None:
        """None at the end, and also where passes would have to run but `may_list` is false."""
        if answer in decision.following:
            return decision.following[answer]
        verdict = answer is Answer.YES
        sweep = decision.turn.sweep.after(decision.batch, verdict, answer is Answer.LOST)
        turn = replace(decision.turn, sweep=sweep)
        if len(sweep.needed) > len(decision.turn.sweep.needed):
            turn = self._schedule.pruned(turn, sweep.needed[-1])
        current, record = decision.candidate if verdict else decision.current, decision.record
        if not decision.is_pointless:
            record = record.after(verdict, 1 - current.size / max(1, decision.current.size))
        following: Decision[C, E] | None
        if batch := () if _is_over(turn, record) else turn.sweep.batch(self._space.compatible):
            following = self._decision(turn, current, batch, record)
        elif may_list:
            following = self.first(
                self._schedule.learned(turn, current, record.pace), record.chance
            )
        else:
            return None
        decision.following[answer] = following
        return following

    def _decision(
        self, turn: Turn[C, E], current: Measured[C], batch: tuple[E, ...], record: Record
    ) -> Decision[C, E]:
        edited = self._space.apply(turn.knowledge.current.case, turn.sweep.accepted + batch)
        return Decision(turn, current, batch, self._space.measure(edited), record)


def _is_over(turn: Turn[C, E], record: Record) -> bool:
    if turn.sweep.suspects:
        return False
    if turn.chosen.stage == Stage.DETOUR:
        return bool(turn.sweep.accepted)
    outdone = record.asked >= SHORTEST_TURN and 2 * record.pace < turn.rival
    return outdone or record.asked >= LONGEST_TURN
