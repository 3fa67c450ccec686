"""What a change does to the failure: the one question that the search for a workaround asks."""

from dataclasses import dataclass, replace
from enum import StrEnum

from clreduce.case.model import Case
from clreduce.engine.repeats import runs_to_see
from clreduce.oracle.compare.comparison import unmet
from clreduce.oracle.oracle import Oracle
from clreduce.oracle.predicates.excess import HANG_FACTOR
from clreduce.oracle.run import Limits, Run
from clreduce.oracle.signature import same_symptom

LEAST_REFERENCE_SECONDS = 20.0
"""A rewrite, such as a copy by byte, can slow the reference down."""


class Effect(StrEnum):
    CURES = "cures it"
    NONE = "still fails"
    OTHER_FAILURE = "fails in another way"
    INVALID = "does not compile"


@dataclass(frozen=True)
class RewriteRunner:
    oracle: Oracle

    @property
    def is_hang(self) -> bool:
        return any(predicate.waits_for_time_limit for predicate in self.oracle.predicates)

    def runs_to_miss(self, chance: float) -> int:
        """The runs in which the failure stays away only with this chance, if it is still there."""
        repeats = self.oracle.criteria.repeats
        # A measured rate may have been lucky, so take half of it.
        needed = 1 if repeats.rate >= 1 else runs_to_see(repeats.rate / 2, chance)
        return max(needed, repeats.fixed or 1)

    def limits(self, quick: bool = False) -> Limits:
        """The quick ones are those of the reduction. For a hang, the others are the user's."""
        criteria = self.oracle.criteria
        call = criteria.limits.call
        if not quick:
            call = max(call, criteria.strict_limits.call / (HANG_FACTOR if self.is_hang else 1))
        reference = max(LEAST_REFERENCE_SECONDS, 4 * criteria.strict_limits.reference)
        return replace(criteria.strict_limits, call=call, reference=reference)

    def run(self, case: Case, limits: Limits | None = None, fresh: bool = False) -> Run:
        return Run(case, self.oracle.runners, limits or self.limits(), True, fresh)

    def failing(self, run: Run) -> Run | None:
        """A run of that case which shows the failure. Without one, any change would cure it."""
        for _ in range(0 if self._could_wedge(run) else 2 + self.runs_to_miss(0.001)):
            shown = self.oracle.showing(run)
            if shown and not any(predicate.excuse(shown) for predicate in self.oracle.predicates):
                return shown
            run = run.again()
        return None

    def _could_wedge(self, run: Run) -> bool:
        """A kernel that never ends can wedge a GPU."""
        is_safe = self.oracle.runners.on_cpu or self.oracle.criteria.policy == "any"
        return bool(run.case.launches) and not is_safe and not run.simulate().ended

    def effect(self, run: Run, once: bool = False) -> Effect:
        """Of the run, and of as many more as a failure that comes and goes needs."""
        if not self.oracle.criteria.validity.compiles(run.case, self.oracle.runners, None):
            return Effect.INVALID
        if self._could_wedge(run):
            return Effect.OTHER_FAILURE
        for _ in range(1 if once else self.runs_to_miss(0.05)):
            if (effect := self.effect_of_one(run)) is not Effect.CURES:
                return effect
            run = run.again()
        return Effect.CURES

    def effect_of_one(self, run: Run) -> Effect:
        predicates = self.oracle.predicates
        found = [signature for p in predicates if (signature := p.match(run))]
        if len(found) == len(predicates) and not any(p.excuse(run) for p in predicates):
            # Stacks are not compared: a driver that uses freed memory dies now here, now there.
            is_alike = all(map(same_symptom, self.oracle.criteria.signatures, found))
            return Effect.NONE if is_alike else Effect.OTHER_FAILURE
        seen = run.observe() if any(p.uses_device for p in predicates) else None
        if seen and (seen.outcome != "ok" or unmet(run.case, seen)):
            return Effect.OTHER_FAILURE
        # Without the reference's answer, a wrong output would look like a right one.
        is_blind = any(p.uses_reference for p in predicates) and run.run_reference() is None
        return Effect.OTHER_FAILURE if is_blind else Effect.CURES
