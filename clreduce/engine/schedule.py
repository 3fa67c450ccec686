"""Chooses the pass to sweep next, from what the sweeps so far have taught.

Everything here is a function of the verdicts alone, so a search repeats exactly.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial
from itertools import pairwise
from typing import Generic, NamedTuple

from clreduce.engine.needs import Need, Needs, Parts
from clreduce.engine.space import C, E, Measured, Pass, Space, Stage
from clreduce.engine.sweep import Sweep

UNTRIED_YIELD = 0.004
"""A pass is repeated before a new one is tried while a candidate removes this share of the case."""
MANY_OFFERS, LARGE_CASE = 256, 10_000
"""With this many in such a case, a pass that hopes for several edits at once starts with half."""


SIMILAR = 1.5
"""An edit that was likely to fail, and did, waits until the case is this many times smaller."""


class Phase(IntEnum):
    """Each begins when the one before has no edit left."""

    HASTY = 0
    """No edit is tried that takes away something needed."""
    THOROUGH = 1
    BLIND = 2
    """The blind passes join in."""


class Refusal(NamedTuple):
    """The case on which an edit proved necessary to leave alone."""

    size: int
    key: str
    """Empty once the edit is due to be tried again."""


@dataclass(frozen=True)
class Knowledge(Generic[C]):
    """Where the search stands between two sweeps."""

    current: Measured[C]
    refusals: Mapping[str, Refusal] = field(default_factory=dict)
    yields: Mapping[str, float] = field(default_factory=dict)
    outlooks: Mapping[str, float] = field(default_factory=dict)
    fallback: "Knowledge[C] | None" = None
    """Where to return to, while a step that grew the case has not been repaid."""
    needs: Needs = field(default_factory=Needs)
    phase: Phase = Phase.HASTY
    fallible: frozenset[str] = frozenset()
    """The passes of which an edit has been refused."""

    @property
    def best(self) -> Measured[C]:
        return self.fallback.current if self.fallback else self.current

    def doubts(self, identity: str) -> bool:
        """Whether the edit failed on a case that was much like the current one."""
        refusal = self.refusals.get(identity)
        return bool(refusal and refusal.key and 2 * self.current.size >= refusal.size)

    def skips(self, identity: str, removed: Parts, is_blind: bool) -> bool:
        """Whether an edit that takes these parts away would most likely lose the failure."""
        needs, size = list(self.needs.within(removed)), self.current.size
        if self.phase == Phase.HASTY:
            return any(need.parts < removed or 2 * size >= need.size for need in needs)
        # Needs go stale, and an edit that takes away hardly more is as good a test of one.
        spare = 0 if is_blind else 1
        smaller = [need.parts for need in needs if len(need.parts) + spare < len(removed)]
        refusal = self.refusals.get(identity)
        if is_blind or (refusal and SIMILAR * size >= refusal.size):
            return bool(smaller)
        return any(one.isdisjoint(other) for one in smaller for other in smaller)


@dataclass(frozen=True)
class Turn(Generic[C, E]):
    """A pass's sweep, and the knowledge from which it started."""

    knowledge: Knowledge[C]
    chosen: Pass[C, E]
    sweep: Sweep[E]
    identities: Mapping[int, str]
    """By the `id` of each edit."""
    rival: float
    """The yield of the pass that is next in line."""
    removed: Mapping[int, Parts]
    """By the `id` of each edit of a pass that removes."""


class Schedule(Generic[C, E]):
    def __init__(
        self,
        space: Space[C, E],
        passes: Sequence[Pass[C, E]],
        on_broken_pass: Callable[[str, Exception], None],
    ) -> None:
        self._space = space
        self._passes = passes
        self._blind = {each.name for each in passes if each.stage == Stage.BLIND}
        self._on_broken_pass = on_broken_pass
        self._listed_case: Measured[C] | None = None
        self._listed: dict[str, list[tuple[str, E]]] = {}
        self._removed: dict[int, Parts] = {}

    def next_turn(self, knowledge: Knowledge[C]) -> Turn[C, E] | None:
        """None at the fixed point, where each edit of each pass has failed on this very case."""
        while True:
            for chosen, rival in pairwise([*self._in_order(knowledge), None]):
                if chosen and (turn := self._turn(knowledge, chosen, rival)):
                    return turn
            if knowledge.fallback:
                knowledge = knowledge.fallback
                continue
            stale = {
                name: refusal._replace(key="")
                for name, refusal in knowledge.refusals.items()
                if refusal.key not in ("", knowledge.current.key)
            }
            # The blind passes seldom gain from a second try, so theirs waits for all others.
            due = {
                n: r for n, r in stale.items() if n.partition(" ")[0] not in self._blind
            } or stale
            if knowledge.phase == Phase.BLIND and not due:
                return None
            due = {} if knowledge.phase == Phase.THOROUGH else due
            phase = Phase(min(knowledge.phase + 1, Phase.BLIND))
            knowledge = replace(knowledge, refusals={**knowledge.refusals, **due}, phase=phase)

    def learned(self, turn: Turn[C, E], reached: Measured[C], pace: float) -> Knowledge[C]:
        """The knowledge after a turn that got to `reached`, and ended with the yield `pace`."""
        before, name = turn.knowledge, turn.chosen.name
        # What failed before the sweep's last success has not been tried on `reached`.
        refusal = Refusal(reached.size, before.current.key)
        case, accepted = before.current.case, turn.sweep.accepted
        lost = (self._space.removed(case, edit) for edit in turn.sweep.needed)
        needs = before.needs.adding(Need(parts, *refusal) for parts in lost)
        after = Knowledge(
            reached,
            {**before.refusals, **{turn.identities[id(e)]: refusal for e in turn.sweep.refused}},
            {**before.yields, name: pace},
            {**before.outlooks, name: turn.sweep.outlook},
            before.fallback,
            needs.moved(partial(self._space.followed, case, accepted)) if accepted else needs,
            before.phase,
            before.fallible | {name} if turn.sweep.refused else before.fallible,
        )
        if reached.rank < before.best.rank:
            return replace(after, fallback=None)
        if turn.chosen.grows and turn.sweep.accepted:
            tried = Refusal(before.current.size, before.current.key)
            spent = {turn.identities[id(edit)]: tried for edit in turn.sweep.accepted}
            fallback = replace(
                after,
                current=before.current,
                refusals={**after.refusals, **spent},
                needs=needs,
            )
            return replace(after, fallback=fallback)
        return after

    def pruned(self, turn: Turn[C, E], needed: E) -> Turn[C, E]:
        """The turn without the edits that take away all that this one did."""
        known, case = turn.knowledge, turn.knowledge.current.case
        parts = self._space.removed(case, needed)
        if not (parts and turn.chosen.removes and known.phase == Phase.HASTY):
            return turn
        pending = (e for e in turn.sweep.pending if not parts <= turn.removed.get(id(e), Parts()))
        return replace(turn, sweep=replace(turn.sweep, pending=tuple(pending)))

    def _in_order(self, knowledge: Knowledge[C]) -> Iterator[Pass[C, E]]:
        def priority(candidate: Pass[C, E]) -> tuple[float, ...]:
            if candidate.stage == Stage.OPENING:
                return (Stage.OPENING,)
            if candidate.stage == Stage.ALONG:
                return (Stage.MAIN, 1)
            return (candidate.stage, -knowledge.yields.get(candidate.name, UNTRIED_YIELD))

        for candidate in sorted(self._passes, key=priority):
            if candidate.stage == Stage.BLIND and knowledge.phase != Phase.BLIND:
                continue
            if not (
                knowledge.fallback
                and (candidate.grows or candidate.stage in (Stage.LAST, Stage.BLIND))
            ):
                yield candidate

    def _turn(
        self, knowledge: Knowledge[C], chosen: Pass[C, E], rival: Pass[C, E] | None
    ) -> Turn[C, E] | None:
        offers = self._offers(knowledge, chosen)
        if not offers:
            return None
        riders = [
            offer
            for rider in self._passes
            if rider.stage == Stage.ALONG and chosen.stage == Stage.MAIN
            for offer in self._offers(knowledge, rider)
        ]
        is_vast = len(offers) >= MANY_OFFERS and knowledge.current.size >= LARGE_CASE
        hope = max(chosen.hope, len(offers) / 2) if is_vast and chosen.hope > 1 else chosen.hope
        typical = min(knowledge.outlooks.get(chosen.name, hope), len(offers))
        sweep = Sweep(tuple(edit for _, edit in riders + offers), typical, len(riders))
        identities = {id(edit): name for name, edit in riders + offers}
        competes = rival is not None and chosen.stage == rival.stage == Stage.MAIN
        bar = knowledge.yields.get(rival.name, UNTRIED_YIELD) if rival and competes else 0
        return Turn(knowledge, chosen, sweep, identities, bar, self._removed)

    def _offers(self, knowledge: Knowledge[C], chosen: Pass[C, E]) -> list[tuple[str, E]]:
        offers = [o for o in self._list(knowledge.current, chosen) if not knowledge.doubts(o[0])]
        if chosen.removes:
            is_blind, removed = chosen.stage == Stage.BLIND, self._removed
            offers = [o for o in offers if not knowledge.skips(o[0], removed[id(o[1])], is_blind)]
        # What has failed once will probably fail again, and would spoil the batches of the rest.
        return sorted(offers, key=lambda offer: offer[0] in knowledge.refusals)

    def _list(self, current: Measured[C], chosen: Pass[C, E]) -> list[tuple[str, E]]:
        if self._listed_case is not current:
            self._listed_case, self._listed, self._removed = current, {}, {}
        if chosen.name not in self._listed:
            if chosen.prepare:
                chosen.prepare(current.case)
            try:
                self._listed[chosen.name] = self._named(current.case, chosen)
            except Exception as error:
                self._on_broken_pass(chosen.name, error)
                self._listed[chosen.name] = []
        return self._listed[chosen.name]

    def _named(self, case: C, chosen: Pass[C, E]) -> list[tuple[str, E]]:
        """Edits that look alike are told apart by their order."""
        seen: dict[str, int] = {}
        named = []
        for edit in chosen.edits(case):
            if chosen.removes:
                self._removed[id(edit)] = self._space.removed(case, edit)
            identity = self._space.identity(case, edit)
            seen[identity] = seen.get(identity, 0) + 1
            named.append((f"{chosen.name} {identity} {seen[identity]}", edit))
        return named
