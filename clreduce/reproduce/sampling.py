"""Runs the input again, to learn how often and in which ways it fails."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from clreduce.driver.modes import faster_modes
from clreduce.engine.repeats import needs_more_runs
from clreduce.errors import InputError
from clreduce.oracle.blame import is_compilers
from clreduce.oracle.failure import Rate
from clreduce.oracle.predicates.predicate import jobs_for
from clreduce.oracle.run import Run
from clreduce.oracle.signature import Signature, same_bug, same_symptom, steadiest
from clreduce.reproduce.reproduction import Reproduction
from clreduce.system.threads import side_by_side

RUNS = 5
LEAD = 3
"""A crash gives way to another that has shown this many times more."""
MOST_ROUNDS = 4
"""Of runs, where each fails but their stacks differ."""


@dataclass
class Sample:
    found: Reproduction
    failures: list[tuple[Run, list[Signature]]] = field(init=False)
    """The run that found the failure, and each later one with its symptoms."""
    seconds: list[float] = field(default_factory=list)
    """For each later run."""
    other_crashes: int = 0

    def __post_init__(self) -> None:
        self.failures = [(self.found.run, [signature for _, signature in self.found.found])]
        self._predicates = [predicate for predicate, _ in self.found.found]

    @property
    def rate(self) -> Rate:
        return Rate(len(self.failures) - 1, len(self.seconds))

    @property
    def is_steady(self) -> bool:
        return self.rate.failures == self.rate.runs

    @property
    def missing_runs(self) -> int:
        least = 1 if any(each.waits_for_time_limit for each in self._predicates) else RUNS
        is_short = needs_more_runs(self.rate.failures, self.rate.runs, least)
        return max(1, least - self.rate.runs) if is_short else 0

    @property
    def is_outdone(self) -> bool:
        """Whether the case mostly crashes in another way."""
        return self.other_crashes >= self.rate.failures + LEAD

    def add(self, runs: Iterable[Run]) -> None:
        jobs, first = jobs_for(self._predicates, self.found.run.runners.jobs), self.failures[0][1]
        for run, seen, seconds in side_by_side([partial(self._measure, r) for r in runs], jobs):
            self.seconds.append(seconds)
            if all(b and same_symptom(a, b) for a, b in zip(first, seen, strict=True)):
                self.failures.append((run, [*filter(None, seen)]))
            elif run.observation and run.observation.outcome == "crash":
                self.other_crashes += 1

    def _measure(self, run: Run) -> tuple[Run, list[Signature | None], float]:
        started, seen = time.monotonic(), [each.match(run) for each in self._predicates]
        if not all(each.uses_device for each in self._predicates):
            return run, seen, time.monotonic() - started
        # The limit is for one call, so a worker's start and the reference's run do not count.
        return run, seen, max(run.observation.step_seconds if run.observation else (), default=0)


def sampled(found: Reproduction, run: Run, insist: bool) -> Sample | None:
    """Repeats `run` in the driver's safe mode. None if it mostly crashes in another way."""
    sample, ends_process = Sample(found), found.found[0][0].ends_process
    while sample.missing_runs:
        # A crash costs the process anyway, so the run may as well be like that of repro.c. But
        # a failure that comes and goes takes many runs, which is too slow in fresh processes.
        fresh = ends_process and sample.is_steady
        sample.add(run.again(fresh) for _ in range(sample.missing_runs))
        if sample.is_outdone and not insist:
            return None
    return sample


def sampled_quickly(found: Reproduction, run: Run) -> Sample | None:
    """The same in a faster mode, if there is one that fails alike. The driver is left in it."""
    driver, seen = run.runners.driver, found.run.observation
    if not (driver and seen) or any(p.measures_time or p.runs_user_code for p, _ in found.found):
        return None
    modes, is_early = [*faster_modes(driver.platform, seen)], is_compilers(seen, on_cpu=True)
    if not (modes and (is_early or _fails_at_each_launch(found, run))):
        return None
    for mode in modes:
        driver.use_mode(mode)
        with suppress(InputError):
            if sample := _in_this_mode(found, run, may_vary=is_early):
                return sample
    driver.use_mode(driver.safe_mode)
    return None


def _fails_at_each_launch(found: Reproduction, run: Run) -> bool:
    """A faster mode lacks the device's threads, and so would hide that a race comes and goes."""
    sample = Sample(found)
    for _ in range(RUNS if found.run.observe().outcome == "ok" else 0):
        sample.add([run.again(rebuild=False)])
    return sample.rate.failures == RUNS


def _in_this_mode(found: Reproduction, run: Run, may_vary: bool) -> Sample | None:
    sample, ends_process = Sample(found), found.found[0][0].ends_process
    if not ends_process:
        sample.add([run.again()])
        if not sample.is_steady:
            return None
    for _ in range(MOST_ROUNDS):
        more = range(max(sample.missing_runs, RUNS * ends_process))
        sample.add(run.again(fresh=ends_process and n == 0) for n in more)
        if 2 * sample.rate.failures <= sample.rate.runs or not (may_vary or sample.is_steady):
            return None
        if _places_agree(sample) and _has_usual_place(sample):
            break
    while sample.missing_runs:
        sample.add(run.again() for _ in range(run.runners.jobs))
    return sample if _places_agree(sample) and not sample.is_outdone else None


def _places_agree(sample: Sample) -> bool:
    """Whether a run in the faster mode has failed where one outside it has."""
    (_, first), *later = sample.failures
    outside = [first, *(seen for run, seen in later if run.fresh)]
    inside = (seen for run, seen in later if not run.fresh)
    return any(all(map(same_bug, one, other)) for one in inside for other in outside)


def _has_usual_place(sample: Sample) -> bool:
    signatures = [seen[0] for _, seen in sample.failures]
    return steadiest(signatures).names_place or not signatures[0].names_place
