"""Decides whether a changed program may be offered, and says what was and was not checked."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from math import prod

from clreduce.case.model import Case
from clreduce.case.steps import Launch
from clreduce.driver.observation import Observation
from clreduce.oracle.compare.comparison import differences, unmet
from clreduce.oracle.messages import device_name, target_name
from clreduce.oracle.predicates.wrong_output import seen_differences
from clreduce.oracle.run import UNOPTIMISED, Run
from clreduce.report.literals import code_span
from clreduce.workarounds.effects import Effect, RewriteRunner
from clreduce.workarounds.other_data import other_data

FRESH_RUNS = 2
"""The least, on top of the runs of the search."""
MISS = 0.001
"""The chance that a failure which comes and goes stays away in all the fresh runs."""
OTHER_DATA_SETS = 2
Change = Callable[[Case], Case]


@dataclass
class Evidence:
    """Sentences in which only backticks are markup."""

    checked: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Refusal:
    reason: str
    """A clause. It quotes nothing of the user's, as it goes into the vendor's report."""
    counterexample: Case | None = None
    """The unpatched program with data on which the patched one still goes wrong."""


class Verifier:
    def __init__(self, case: Case, tester: RewriteRunner, large: Case | None = None) -> None:
        """`large` is the user's launch, if `case` runs only a part of it."""
        self._case, self._tester, self._large = case, tester, large
        self._runners = tester.oracle.runners
        self._before = tester.run(case)

    def verify(self, change: Change) -> Evidence | Refusal:
        evidence, run = Evidence(), self._tester.run(change(self._case), fresh=True)
        checks: list[Callable[[Run, Change, Evidence], Refusal | None]] = [self._is_gone]
        if self._case.launches:
            checks += [self._is_defined, self._means_the_same, self._holds_on_other_data]
            checks.append(self._holds_at_full_size)
        else:
            evidence.unchecked.append(
                "Nothing was launched, so outputs, undefined behaviour and speed were not checked."
            )
        refusals = (check(run, change, evidence) for check in checks)
        return next(filter(None, refusals), evidence)

    def _is_gone(self, run: Run, _: Change, evidence: Evidence) -> Refusal | None:
        tester, validity = self._tester, self._tester.oracle.criteria.validity
        if (effect := tester.effect(run, once=True)) is not Effect.CURES:
            return Refusal(f"in a fresh process it {effect}")
        count = max(FRESH_RUNS, tester.runs_to_miss(MISS))
        with ThreadPoolExecutor(self._runners.jobs) as threads:
            try:
                for effect in threads.map(
                    tester.effect_of_one, [run.again() for _ in range(1, count)]
                ):
                    if effect is not Effect.CURES:
                        return Refusal(f"in one of {count} fresh processes it {effect}")
            finally:
                threads.shutdown(cancel_futures=True)
        if run.observation is None:
            evidence.checked.append(f"Your script finds no failure in {count} of {count} runs.")
            evidence.unchecked.append(
                "The script cannot tell whether another failure came instead."
            )
        else:
            evidence.checked.append(
                f"The failure is gone in {count} of {count} fresh processes, and no call fails."
            )
        if validity.compiler:
            judge = "Oclgrind" if validity.compiler == "Oclgrind" else target_name(run.case)
            evidence.checked.append(f"The front end of {judge} accepts the program.")
        return None

    def _is_defined(self, run: Run, _: Change, evidence: Evidence) -> Refusal | None:
        found = run.examine(origins=False)
        if found.unchecked or not found.ended:
            if self._before.simulate().clean and not run.simulate().clean:
                return Refusal("Oclgrind runs the program only without it")
            why = code_span(found.unchecked) if found.unchecked else "Oclgrind did not finish"
            evidence.unchecked.append(f"Undefined behaviour was not checked: {why}.")
            return None
        kinds = {fault.kind for fault in found.faults}
        if kinds:
            before = self._before.examine(origins=False)
            if before.ended and not before.unchecked:
                if new := kinds - {fault.kind for fault in before.faults}:
                    return Refusal(f"it brings undefined behaviour ({min(new)})")
                evidence.checked.append("Oclgrind finds no new kind of undefined behaviour.")
            evidence.unchecked.append(
                f"The program has undefined behaviour ({', '.join(sorted(kinds))}), which can hide "
                "more of it."
            )
        else:
            evidence.checked.append("Oclgrind and the guards find no undefined behaviour.")
        evidence.unchecked += (f"Not checked: {gap}." for gap in found.gaps)
        return None

    def _means_the_same(self, run: Run, _: Change, evidence: Evidence) -> Refusal | None:
        old, new = self._before.run_reference(), run.run_reference()
        # Where the bug crashes Oclgrind too, the two would come from different references.
        old = old if self._before.is_own_reference() <= run.is_own_reference() else None
        if old and not (new and self._are_equal(run.case, old, new)):
            return Refusal("it changes the outputs on the reference")
        if old and new:
            how = (
                "the same bytes" if old.outputs == new.outputs else "the same values, to rounding,"
            )
            name = self._reference(run)
            evidence.checked.append(f"On {name}, it gives {how} as the unpatched program.")
        else:
            evidence.unchecked.append(
                "The reference cannot run the unpatched program, so the two were not compared."
            )
        if new is None or run.observation is None:
            evidence.unchecked.append("The outputs of the device under test were not checked.")
        elif not _is_wrong(run):
            evidence.checked.append(
                "The device's outputs are the reference's, as far as the specification fixes them."
            )
        elif run.examine(origins=False).faults or run.assess_differences().doubt:
            evidence.unchecked.append(
                "The device's outputs differ from the reference's, and it is open whose fault "
                "that is. `clreduce run` on the patched program says more."
            )
        else:
            return Refusal("the device then gives wrong outputs")
        return None

    def _holds_on_other_data(self, _: Run, change: Change, evidence: Evidence) -> Refusal | None:
        count = 0
        for before in self._other_runs:
            run, old = self._tester.run(change(before.case)), before.run_reference()
            new, found = run.run_reference(), run.simulate()
            reason, counterexample = "", None
            if found.faults or not (old and new and self._are_equal(run.case, old, new)):
                reason = "on other data it changes what the program does"
            elif self._runners.driver and (run.observe().outcome != "ok" or _is_wrong(run)):
                reason, counterexample = "on other data the device still goes wrong", before.case
            # Our data may lead to what only the costly guards find, such as an overflow.
            is_open = counterexample and _is_wrong(run) and run.assess_differences().doubt
            if reason and not is_open and before.examine(origins=False).clean:
                return Refusal(reason, counterexample)
            count += not reason
        if count:
            sets = "one other set" if count == 1 else f"{count} other sets"
            device = ", and the device's are right" if self._runners.driver else ""
            evidence.checked.append(
                f"On {sets} of data, the reference's outputs stay the same{device}."
            )
        else:
            evidence.unchecked.append(
                "Other data was not checked, as none of ours has known right outputs."
            )
        return None

    def _holds_at_full_size(self, _: Run, change: Change, evidence: Evidence) -> Refusal | None:
        if self._large is None or not self._runners.driver:
            return None
        limits, part = self._tester.limits(), self._before.simulate().observation
        growth = _work_items(self._large) / _work_items(self._case)
        run = self._tester.run(change(self._large), replace(limits, call=limits.call * growth))
        if run.observe().outcome != "ok" or unmet(run.case, run.observe()):
            return Refusal("the whole launch still goes wrong")
        steps = zip(self._case.steps, part.step_seconds, strict=False)
        expected = growth * sum(seconds for step, seconds in steps if isinstance(step, Launch))
        is_compared = expected < limits.reference and run.run_reference() is not None
        if is_compared and _is_wrong(run) and not run.simulate().faults:
            return Refusal("the whole launch still gives wrong outputs")
        right = ", and its outputs are right" if is_compared and not _is_wrong(run) else ""
        evidence.checked.append(
            f"Those checks ran {_work_items(self._case):,} of your {_work_items(self._large):,} "
            f"work-items. The whole launch runs on the device{right}."
        )
        if not right:
            evidence.unchecked.append(
                "The whole launch's outputs were not held against the reference."
            )
        return None

    @cached_property
    def _other_runs(self) -> list[Run]:
        """Of the unpatched program. Only data that Oclgrind has cleared may reach a device."""
        if not self._before.simulate().clean:
            return []
        runs: Iterator[Run] = map(self._tester.run, other_data(self._case))
        usable = (run for run in runs if run.simulate().clean and run.run_reference())
        return list(islice(usable, OTHER_DATA_SETS))

    def _are_equal(self, case: Case, old: Observation, new: Observation) -> bool:
        return not differences(case, old, new, self._runners.setup.tolerance)

    def _reference(self, run: Run) -> str:
        if run.is_own_reference():
            return f"the device under test with `{UNOPTIMISED}`"
        reference = self._runners.setup.reference
        return device_name(reference) if reference else "Oclgrind"


def _work_items(case: Case) -> int:
    return sum(prod(launch.global_size) for launch in case.launches)


def _is_wrong(run: Run) -> bool:
    return bool(seen_differences(run) and run.assess_differences().forbidden)
