"""Decides whether a candidate still shows the input's bug, and is still the driver's fault.

The checks go in order of cost, and stop at the first no.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event, Semaphore

from clreduce.case.contents import total_size
from clreduce.case.model import Case
from clreduce.case.sequence.accesses import has_outputs
from clreduce.engine.testing import INTERESTING, Check
from clreduce.instrument.modern.features import may_be_modern
from clreduce.oracle.blame import objection_to, objection_to_failure
from clreduce.oracle.checkers.oclgrind.corrections import is_examined
from clreduce.oracle.criteria import Criteria
from clreduce.oracle.other_crashes import OtherCrashes, other_crash
from clreduce.oracle.pace import Pace
from clreduce.oracle.predicates import Predicate
from clreduce.oracle.run import Run
from clreduce.oracle.runners import Runners
from clreduce.oracle.signature import LAUNCH, same_bug, same_symptom
from clreduce.system import Cancelled
from clreduce.system.threads import in_background

INVALID, BEHAVES, ALLOWED = "invalid", "does not fail", "allowed by the spec"
OTHER_BUG, CANCELLED = "another bug", "cancelled"
STACK_TRIES = 3
"""A driver that uses freed memory mostly dies in one place, and now and then elsewhere."""
QUICK_TO_PARSE, SLOW_TO_PARSE = 800, 6000
"""Characters. Above the first, our own checks wait for a quick driver's run. Above the second,
they are put off with the costly ones.
"""
KEPT_BYTES = 1 << 20
"""A check that is put off holds the run's outputs, so one with more is made at once."""
_PARSING = Semaphore(2)
"""Threads that parse only slow each other down, and many that wait are cancelled meanwhile."""


@dataclass(frozen=True)
class Oracle:
    runners: Runners
    predicates: Sequence[Predicate]
    criteria: Criteria
    strict: bool = False
    """Each case runs in a fresh process, as it will for a vendor."""
    other_crashes: OtherCrashes | None = field(default=None, compare=False)
    """With these, `screen` lets more pass."""
    pace: Pace = field(default_factory=Pace, compare=False)

    def stricter(self) -> "Oracle":
        return replace(self, strict=True)

    def new_run(self, case: Case, cancel: Event | None = None) -> Run:
        limits = self.criteria.strict_limits if self.strict else self.criteria.limits
        outputs = any(predicate.uses_outputs for predicate in self.predicates)
        return Run(case, self.runners, limits, outputs, self.strict, cancel)

    def verdict(self, case: Case, cancel: Event | None = None) -> str:
        with suppress(Cancelled):
            return self.test(case, cancel)[0]
        return CANCELLED

    def accepts(self, case: Case) -> bool:
        return self.verdict(case) == INTERESTING

    def screen(self, case: Case, cancel: Event) -> str | Check:
        """The verdict, or for a case that shows the failure the costly checks that remain."""
        run = self.new_run(case, cancel)
        is_hang = any(predicate.waits_for_time_limit for predicate in self.predicates)
        limits, run.limits = run.limits, self.pace.limits_for(run, self.criteria, is_hang)
        verdict = CANCELLED
        with suppress(Cancelled):
            verdict, run = self._try(run, self._failing_or_alike)
        if verdict == INTERESTING or (is_hang and verdict == BEHAVES):
            self.pace.note(run)
        if verdict != INTERESTING:
            return verdict
        if is_hang and run.limits.call < limits.call:
            return partial(self.verdict, case)
        check = partial(self._check_later, replace(run, limits=limits))
        return check if total_size(case.memory) <= KEPT_BYTES else check(cancel)

    def _check_later(self, run: Run, cancel: Event) -> str:
        run.cancel = cancel
        with suppress(Cancelled):
            if not self._crashes_again(run):
                return OTHER_BUG
            if not self.needs_fresh_runs():
                return self._check_thoroughly(run)
            shown = in_background(partial(self.showing, run.again(fresh=True)))
            verdict = self._check_thoroughly(run)
            return verdict if shown.result() else BEHAVES
        return CANCELLED

    def _crashes_again(self, run: Run) -> bool:
        """Where crashes have no fixed place, a case may have shown the pinned one by luck."""
        others = self.other_crashes
        if not (others and others.known) or others.has_let_pass(run.case):
            return True
        again = run.again()
        if self.showing(again, tries=1):
            return True
        if (seen := other_crash(again, self.criteria.signatures[0])) is None:
            return False
        others.known.add(seen)
        return others.lets_pass(run.case, seen)

    def needs_fresh_runs(self) -> bool:
        """Whether a wrong value could come from what an earlier case has left in the worker."""
        driver = self.runners.driver
        shares_state = driver is not None and driver.mode.reuse and not driver.mode.fork
        compares = any(predicate.compares_values for predicate in self.predicates)
        return shares_state and compares and not self.criteria.repeats.is_flaky

    def test(
        self, case: Case, cancel: Event | None = None, thorough: bool = True
    ) -> tuple[str, Run]:
        """The verdict, and the run that showed the failure if one did.

        Only a case that will not be kept may go without the thorough checks.
        """
        verdict, run = self._try(self.new_run(case, cancel), self.failing)
        return self._check_thoroughly(run) if thorough and verdict == INTERESTING else verdict, run

    def _try(self, run: Run, find_failure: Callable[[Run], Run | None]) -> tuple[str, Run]:
        case, criteria = run.case, self.criteria
        if not has_outputs(case) and any(pinned.call == LAUNCH for pinned in criteria.signatures):
            return BEHAVES, run
        is_valid = partial(criteria.validity.passes_own_checks, case)
        is_quick = case.launches and self.runners.driver and self.runners.driver.mode.fork
        length, parsed_first = _length(case), QUICK_TO_PARSE if is_quick else SLOW_TO_PARSE
        if length < parsed_first and not is_valid():
            return INVALID, run
        # Most candidates are refused, and for them a build on Oclgrind is check enough.
        if not (self._has_been_built(run) or self._compiles(run)):
            return INVALID, run
        if objection := objection_to(run, criteria, with_guards=False):
            return objection, run
        if not (failing := find_failure(run)):
            return BEHAVES, run
        pins = zip(self.predicates, criteria.signatures, strict=True)
        if not all(predicate.may_be_pinned_bug(failing, pinned) for predicate, pinned in pins):
            return OTHER_BUG, failing
        if parsed_first <= length < SLOW_TO_PARSE and not is_valid():
            return INVALID, failing
        return INTERESTING, failing

    def _compiles(self, run: Run) -> bool:
        return self.criteria.validity.compiles(run.case, self.runners, run.cancel)

    def _has_been_built(self, run: Run) -> bool:
        """By its simulation. What rewrites a program for Oclgrind counts on its being valid."""
        case = run.case
        if not case.launches or case.modules or self.criteria.policy == "any":
            return False
        is_rewritten = may_be_modern(case) or any(is_examined(case, p) for p in case.programs)
        return not (is_rewritten or run.simulate().unchecked)

    def _check_thoroughly(self, run: Run) -> str:
        with nullcontext() if _length(run.case) < SLOW_TO_PARSE else _PARSING:
            return self._check(run)

    def _check(self, run: Run) -> str:
        """The expensive checks, for a candidate that is about to be accepted."""
        if run.cancel and run.cancel.is_set():
            raise Cancelled
        if not self.criteria.validity.passes_own_checks(run.case):
            return INVALID
        if self._has_been_built(run) and not self._compiles(run):
            return INVALID
        if objection := objection_to(run, self.criteria, with_guards=True):
            return objection
        if any(predicate.excuse(run) for predicate in self.predicates):
            return ALLOWED
        if objection := objection_to_failure(run, self.predicates, self.criteria):
            return objection
        pins = zip(self.predicates, self.criteria.signatures, strict=True)
        return INTERESTING if all(p.is_pinned_bug(run, pinned) for p, pinned in pins) else OTHER_BUG

    def showing(self, run: Run, tries: int = STACK_TRIES) -> Run | None:
        """The run, if it fails as the input did. One that crashes elsewhere is repeated."""
        for predicate, pinned in zip(self.predicates, self.criteria.signatures, strict=True):
            seen = predicate.match(run)
            if seen is None or not same_symptom(pinned, seen):
                return None
            if not any(same_bug(known, seen) for known in (pinned, *self.criteria.other_stacks)):
                return self.showing(run.again(), tries - 1) if tries > 1 else None
        return run

    def failing(self, run: Run) -> Run | None:
        """A failing run of this run's case, if it fails about as often as the input."""
        failing = None

        def fails() -> bool:
            nonlocal run, failing
            shown = self.showing(run, STACK_TRIES * (1 + self.strict))
            for _ in range(STACK_TRIES if self.strict else 1):
                if not shown and self.dies_otherwise(run):
                    shown = self.showing(run := run.again(), tries=1)
            failing, run = shown or failing, run.again()
            return shown is not None

        doubt = 0.005 if self.strict else 0.05
        return failing if self.criteria.repeats.fails(fails, doubt) else None

    def dies_otherwise(self, run: Run) -> bool:
        """A driver whose crashes have no fixed place now and then dies by another signal, too."""
        pinned = self.criteria.signatures[0]
        seen = other_crash(run, pinned) if run.observation else None
        return seen is not None and seen.detail != pinned.detail

    def _failing_or_alike(self, run: Run) -> Run | None:
        others, (pinned, *more) = self.other_crashes, self.criteria.signatures
        if not others or more or self.criteria.repeats.is_flaky:
            return self.failing(run)
        seen = other_crash(run, pinned)
        if seen is None or any(same_bug(known, seen) for known in self.criteria.other_stacks):
            return self.failing(run)
        if others.lets_pass(run.case, seen):
            return run
        if failing := self.failing(run):
            others.known.add(seen)
        return failing


def _length(case: Case) -> int:
    return sum(len(file.text) for program in case.programs for file in program.files)
