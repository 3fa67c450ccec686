"""Chooses the mode in which the driver runs candidates: the fastest that shows the failure."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from clreduce.case.contents import total_size
from clreduce.case.model import Case
from clreduce.driver.modes import FRESH, faster_modes
from clreduce.driver.observation import Observation
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.oracle.controls import still_fails
from clreduce.oracle.oracle import Oracle
from clreduce.oracle.signature import same_run


def speed_up(case: Case, oracle: Oracle, seen: Observation | None) -> None:
    """`seen` is a failing run of the case, if there is one already."""
    driver, is_flaky = oracle.runners.driver, oracle.criteria.repeats.is_flaky
    if driver is None or any(predicate.measures_time for predicate in oracle.predicates):
        return
    driver.warms_up = True
    # A crash may happen at another place now and then, and so look like another in one run.
    crashes = any(predicate.ends_process for predicate in oracle.predicates)
    # Wrong values may be whatever lay in memory, and so differ from run to run.
    varies = crashes or any(predicate.compares_values for predicate in oracle.predicates)
    run = oracle.new_run(case)

    def shows(again: Observation) -> bool:
        return varies and bool(oracle.showing(replace(run, observation=again), tries=1))

    is_done = driver.mode != driver.safe_mode
    for _ in range(0 if is_done else 4 if is_flaky else 1 + crashes):
        if try_faster_modes(driver, case, seen or run.again().observe(), run.limits.call, shows):
            if is_flaky and not oracle.failing(run.again()):
                driver.use_mode(driver.safe_mode)
            break
        if not any(faster_modes(driver.platform, seen or Observation("ok"))):
            break
        seen = None
    if driver.mode != driver.safe_mode and case.launches and oracle.criteria.policy != "clean":
        # A kernel that writes out of bounds would spoil the copy for the next.
        driver.use_mode(replace(driver.mode, cases_per_fork=1))
    driver.prepare(driver.jobs, fresh=-(-driver.jobs // 4) if oracle.needs_fresh_runs() else 0)


def slow_down(case: Case, oracle: Oracle) -> bool:
    """Changes to a slower mode in which the case fails, and says if there is one."""
    if (driver := oracle.runners.driver) is None or not still_fails(case, oracle.stricter()):
        return False
    for mode in (driver.safe_mode, FRESH):
        if driver.mode not in (mode, FRESH):
            driver.use_mode(mode)
            # The second run meets what the first has left behind.
            if mode == FRESH or (still_fails(case, oracle) and still_fails(case, oracle)):
                return True
    return False


def try_faster_modes(
    driver: Driver,
    case: Case,
    seen: Observation,
    timeout: float,
    shows: Callable[[Observation], bool] = lambda _: False,
) -> bool:
    """Leaves the driver in the fastest mode that repeats the run, and says if there is one."""
    own_memory = max(1, int(seen.peak_memory * 0.9) - 2 * total_size(case.memory))
    memory = own_memory if seen.outcome == "memory" else None
    for mode in faster_modes(driver.platform, seen):
        driver.use_mode(mode)
        with suppress(InputError):
            again = driver.run(case, timeout=timeout, memory=memory, outputs=bool(seen.outputs))
            if same_run(seen, again) or shows(again):
                return True
    driver.use_mode(driver.safe_mode)
    return False
