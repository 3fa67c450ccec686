"""Tries each rewrite on the reduced kernel, carries those that cure it to the full program, and
cuts each down to the fewest edits."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from clreduce.case.model import Case
from clreduce.case.moves import with_options
from clreduce.case.steps import Build, Compile
from clreduce.case.units import options_of
from clreduce.oracle.run import UNOPTIMISED, Limits
from clreduce.syntax.options import split_options
from clreduce.syntax.source import Source
from clreduce.system.threads import side_by_side
from clreduce.workarounds.edits import Site, compatible, new_texts, with_texts
from clreduce.workarounds.effects import Effect, RewriteRunner
from clreduce.workarounds.files import Project
from clreduce.workarounds.patch import Patch, commented, patch_of
from clreduce.workarounds.ranking import MOST_SITES, lines_of, widening
from clreduce.workarounds.rewrites.table import REWRITES, Rewrite
from clreduce.workarounds.sites import Sites
from clreduce.workarounds.timing import kernel_seconds
from clreduce.workarounds.verification import Change, Evidence, Refusal, Verifier

MOST_PATCHES = 3
SMALL_PATCH = 16
"""Changed lines. A larger patch does not end the search."""
_MOST_SINGLES = 8
"""Sites of one rewrite that are tried each by itself."""
_MATH_OPTION = re.compile(
    r"-cl-(fast-relaxed|unsafe-math|finite-math|mad-enable|no-signed|denorms).*"
)


@dataclass(frozen=True)
class Fix:
    """A verified workaround."""

    name: str
    change: str
    is_last_resort: bool
    evidence: Evidence
    seconds: float | None
    """Of its kernels."""
    texts: dict[Source, str]
    patch: Patch | None
    """None for a build option."""


@dataclass
class Attempt:
    """What one rewrite or build option did. None is not tried."""

    change: str
    on_reduced: str | None = None
    on_full: str | None = None


@dataclass
class Search:
    project: Project
    reduced: Case | None
    """None where it does not fail here."""
    tester: RewriteRunner
    comment: str
    """Names the driver and the bug."""
    enough_at: float
    """With a good patch in hand, no further one is begun that would end after this time."""
    stop_at: float
    say: Callable[[str], None]
    fixes: list[Fix] = field(default_factory=list)
    attempts: dict[str, Attempt] = field(default_factory=dict)
    is_complete: bool = True
    """False where time ran out."""

    def __post_init__(self) -> None:
        self._verifier = Verifier(self.project.case, self.tester, self.project.large)
        self._sites = Sites(self.project.case)
        self._left = lines_of(self.reduced) if self.reduced else frozenset()
        self._cases = [self.project.case]
        """The full program on each set of data on which it must be cured."""
        self._effects: dict[tuple[Case, Limits], Effect] = {}
        self._cured_seconds = self._last_carry_seconds = 0.0

    def run(self) -> None:
        hints: dict[Rewrite, list[Site]] = {}
        small = Sites(self.reduced) if self.reduced else None
        gentle = [rewrite for rewrite in REWRITES if not rewrite.is_last_resort]
        for rewrite in gentle:
            if small and self._has_time():
                hints[rewrite] = self._screen(rewrite, small.of(rewrite))
                if hints[rewrite] and self._wants_more():
                    self._carry(rewrite, hints[rewrite])
        # The places that hold the trigger may each need a rewrite of their own.
        if not self._has_good_patch() and sum(map(bool, hints.values())) > 1:
            self._combine({rewrite: helps for rewrite, helps in hints.items() if helps})
        # A reduction takes functions and loops away, and with them the places for some rewrites.
        for rewrite in gentle:
            if not (hints.get(rewrite) or self._has_good_patch()) and self._has_time():
                self._carry(rewrite, [])
        for rewrite in (rewrite for rewrite in REWRITES if rewrite.is_last_resort):
            helps = self._screen(rewrite, small.of(rewrite)) if small and self._has_time() else []
            if self._wants_more() and (helps or not self.fixes):
                self._carry(rewrite, helps)
        for name, change, alter in _build_options(self.project.case):
            if self._has_time() and (name == UNOPTIMISED or not self._has_good_patch()):
                self._try_option(name, change, alter)

    def _has_good_patch(self) -> bool:
        patches = (fix.patch for fix in self.fixes if not fix.is_last_resort)
        return any(patch and patch.changed_lines <= SMALL_PATCH for patch in patches)

    def _has_time(self, needed: float = 0.0) -> bool:
        limit = (
            min(self.enough_at - needed, self.stop_at) if self._has_good_patch() else self.stop_at
        )
        self.is_complete &= time.monotonic() < limit
        return time.monotonic() < limit

    def _wants_more(self) -> bool:
        has_enough = len(self.fixes) >= MOST_PATCHES and self._has_good_patch()
        return not has_enough and self._has_time(self._last_carry_seconds)

    def _attempt(self, change: str) -> Attempt:
        return self.attempts.setdefault(change, Attempt(change))

    def _screen(self, rewrite: Rewrite, sites: list[Site]) -> list[Site]:
        """The sites that cure the reduced kernel."""
        reduced, limits = self.reduced, self.tester.limits(quick=True)
        if not (reduced and sites):
            return []
        # Where there are many, each run takes a share of them.
        shares = [compatible(sites[at::_MOST_SINGLES]) for at in range(_MOST_SINGLES)]
        choices = [*filter(None, shares), *([compatible(sites[:MOST_SITES])] if sites[1:] else [])]

        def effect_of(chosen: list[Site]) -> Effect:
            return self._effect(with_texts(reduced, new_texts(reduced, chosen)), limits)

        effects: list[Effect] = []
        jobs = self.tester.oracle.runners.jobs
        while choices[len(effects) :] and Effect.CURES not in effects and self._has_time():
            calls = (partial(effect_of, choice) for choice in choices[len(effects) :][:jobs])
            effects += side_by_side(calls, jobs)
        is_settled = Effect.CURES in effects or len(effects) == len(choices)
        self._attempt(rewrite.change).on_reduced = _best(effects) if is_settled else None
        return choices[effects.index(Effect.CURES)] if Effect.CURES in effects else []

    def _effect(self, case: Case, limits: Limits) -> Effect:
        if (case, limits) not in self._effects:
            run = self.tester.run(case, limits)
            self._effects[case, limits] = effect = self.tester.effect(run)
            if effect is Effect.CURES and run.observation:
                self._cured_seconds = max(run.observation.step_seconds, default=0.0)
        return self._effects[case, limits]

    def _effect_on_full(self, sites: Sequence[Site], limits: Limits | None = None) -> Effect:
        texts, limits = new_texts(self.project.case, sites), limits or self.tester.limits()
        effects = (self._effect(with_texts(case, texts), limits) for case in self._cases)
        return next((effect for effect in effects if effect is not Effect.CURES), Effect.CURES)

    def _carry(self, rewrite: Rewrite, hints: list[Site]) -> None:
        sets = widening(self._sites.of(rewrite), hints, self._left)
        if sets:
            self._find(rewrite.name, rewrite.change, rewrite.is_last_resort, sets)

    def _combine(self, hints: dict[Rewrite, list[Site]]) -> None:
        each = [widening(self._sites.of(r), helps, self._left) for r, helps in hints.items()]
        unions = [
            compatible([site for sets in each if sets for site in sets[at]][:MOST_SITES])
            for at in (0, -1)
        ]
        if sum(map(bool, each)) > 1 and self._has_time():
            self._find(
                "several", "combine the rewrites that cure the reduced kernel", False, unions
            )

    def _find(self, name: str, change: str, is_last_resort: bool, sets: list[list[Site]]) -> None:
        began, attempt = time.monotonic(), self._attempt(change)
        self.say(f"On the full program: {change}.")
        while sites := self._curing(sets, attempt):
            texts = commented(new_texts(self.project.case, self._fewest(sites)), self.comment)
            refusal = self._offer(
                name, attempt, is_last_resort, partial(with_texts, texts=texts), texts
            )
            # Other data has led to the trigger in another place.
            if not (refusal and refusal.counterexample) or refusal.counterexample in self._cases:
                break
            self._cases.append(refusal.counterexample)
        self._last_carry_seconds = time.monotonic() - began

    def _curing(self, sets: list[list[Site]], attempt: Attempt) -> list[Site]:
        effects = []
        for sites in sets:
            if not self._has_time():
                return []
            effects.append(self._effect_on_full(sites))
            if effects[-1] is Effect.CURES:
                return sites
            if effects[-1] is not Effect.NONE and (part := self._without_harmful(sites)):
                return part
        attempt.on_full = _best(effects)
        return []

    def _without_harmful(self, sites: list[Site]) -> list[Site]:
        """A curing part of a set in which some site breaks the program, if there is one."""
        kept: list[Site] = []
        pending = [sites[len(sites) // 2 :], sites[: len(sites) // 2]] if sites[1:] else []
        for _ in range(2 * _MOST_SINGLES):
            if not (pending and self._has_time()):
                break
            part = pending.pop()
            effect = self._effect_on_full(kept + part)
            if effect is Effect.CURES:
                return kept + part
            if effect is Effect.NONE:
                kept += part
            elif part[1:]:
                pending += [part[len(part) // 2 :], part[: len(part) // 2]]
        return []

    def _fewest(self, sites: list[Site]) -> list[Site]:
        limits = self.tester.limits()
        if self.tester.is_hang:
            # Where the time grows with each place, a patch that just meets the limit is no cure.
            quick = max(self.tester.limits(quick=True).call, 2 * self._cured_seconds)
            limits = replace(limits, call=min(limits.call, quick))

        def helps(some: list[Site]) -> bool:
            return self._has_time() and self._effect_on_full(some, limits) is Effect.CURES

        return fewest(sites, helps)

    def _try_option(self, name: str, change: str, alter: Change) -> None:
        attempt = self._attempt(change)
        if self.reduced and alter(self.reduced) != self.reduced:
            attempt.on_reduced = self._effect(alter(self.reduced), self.tester.limits(quick=True))
        if self._wants_more() and (attempt.on_reduced in (None, Effect.CURES) or not self.fixes):
            attempt.on_full = self._effect(alter(self.project.case), self.tester.limits())
            if attempt.on_full is Effect.CURES:
                self._offer(name, attempt, True, alter, {})

    def _offer(
        self,
        name: str,
        attempt: Attempt,
        is_last_resort: bool,
        alter: Change,
        texts: dict[Source, str],
    ) -> Refusal | None:
        verdict = self._verifier.verify(alter)
        if isinstance(verdict, Refusal):
            attempt.on_full = f"refused: {verdict.reason}"
            return verdict
        attempt.on_full = Effect.CURES
        patch = patch_of(self.project, texts) if texts else None
        seconds = kernel_seconds(alter(self.project.large or self.project.case), self.tester)
        if seconds is None and self.project.case.launches:
            verdict.unchecked.append("The kernels' time could not be measured.")
        self.fixes.append(Fix(name, attempt.change, is_last_resort, verdict, seconds, texts, patch))
        self.say("  That is verified.")
        return None


def _best(effects: Sequence[Effect]) -> Effect:
    order = Effect.CURES, Effect.OTHER_FAILURE, Effect.NONE, Effect.INVALID
    return min(effects, key=order.index)


def fewest(sites: list[Site], helps: Callable[[list[Site]], bool]) -> list[Site]:
    """A part of the curing sites that cures too, by Junker's QuickXplain. Early ones are preferred.

    That assumes that more sites never hurt, so the answer is tested.
    """

    def needed(kept: list[Site], rest: list[Site], has_grown: bool) -> list[Site]:
        if has_grown and helps(kept):
            return []
        if len(rest) == 1:
            return rest
        first, second = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        of_second = needed(kept + first, second, True)
        return needed(kept + of_second, first, bool(of_second)) + of_second

    found = needed([], sites, False)
    return found if found == sites or helps(found) else sites


def _build_options(case: Case) -> Iterator[tuple[str, str, Change]]:
    present = [o for p in case.programs for o in split_options(options_of(case, p.name))]
    for option in dict.fromkeys(filter(_MATH_OPTION.fullmatch, present)):
        yield f"without {option}", f"build without `{option}`", partial(_without, option=option)
    has_version = any(option.startswith("-cl-std") for option in present)
    for option in (UNOPTIMISED, *(() if has_version else ("-cl-std=CL2.0", "-cl-std=CL3.0"))):
        if option not in present:
            yield option, f"build with `{option}`", partial(with_options, options=option)


def _without(case: Case, option: str) -> Case:
    def stripped(step: Build | Compile) -> Build | Compile:
        return replace(
            step, options=" ".join(o for o in split_options(step.options) if o != option)
        )

    return case.with_each(Build | Compile, stripped)
