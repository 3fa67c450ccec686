"""What the verdicts so far say about a decision."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Generic

from clreduce.engine.decisions import Answer, Decision
from clreduce.engine.space import C, E
from clreduce.engine.testing import INTERESTING, Tests


@dataclass(frozen=True)
class Answers(Generic[C, E]):
    tests: Tests[C]
    losses: Collection[str]
    """The verdicts that mean `Answer.LOST`."""
    refused: set[str]
    """Keys. Unlike the verdicts, these do not depend on what was tested ahead of time."""

    def tested(self, decision: Decision[C, E]) -> Answer | None:
        verdict = self.tests.verdicts.get(decision.candidate.key)
        if verdict in (None, INTERESTING):
            return Answer.YES if verdict else None
        return Answer.LOST if verdict in self.losses else Answer.UNFIT

    def is_assumed(self, decision: Decision[C, E]) -> bool:
        return decision.is_safe and decision.candidate.key not in self.refused

    def taken(self, decision: Decision[C, E]) -> Answer | None:
        """The one that the search goes by."""
        if decision.is_pointless:
            return Answer.UNFIT
        return Answer.YES if self.is_assumed(decision) else self.tested(decision)
