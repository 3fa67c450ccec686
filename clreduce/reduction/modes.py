"""Lets the driver run candidates in a faster mode, if the failure shows there as it did."""

from contextlib import suppress

from clreduce.case.contents import total_size
from clreduce.case.model import Case
from clreduce.driver.modes import faster_modes
from clreduce.driver.observation import Observation
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.oracle.oracle import Oracle
from clreduce.oracle.signature import same_run


def speed_up(case: Case, oracle: Oracle, seen: Observation | None) -> None:
    """`seen` is a failing run of the case, if there is one already."""
    driver, is_flaky = oracle.runners.driver, oracle.criteria.repeats.is_flaky
    if driver is None or any(predicate.measures_time for predicate in oracle.predicates):
        return
    # A crash may happen at another place now and then, and so look like another in one run.
    crashes = any(predicate.ends_process for predicate in oracle.predicates)
    for _ in range(4 if is_flaky else 1 + crashes):
        run = oracle.new_run(case)
        if try_faster_modes(driver, case, seen or run.observe(), run.limits.call):
            if is_flaky and not oracle.failing(run.again()):
                driver.use_mode(driver.safe_mode)
            return
        seen = None


def try_faster_modes(driver: Driver, case: Case, seen: Observation, timeout: float) -> bool:
    """Leaves the driver in the fastest mode that repeats the run, and says if there is one."""
    own_memory = max(1, int(seen.peak_memory * 0.9) - 2 * total_size(case.memory))
    memory = own_memory if seen.outcome == "memory" else None
    for mode in faster_modes(driver.platform, case, seen):
        driver.use_mode(mode)
        with suppress(InputError):
            again = driver.run(case, timeout=timeout, memory=memory, outputs=bool(seen.outputs))
            if same_run(seen, again):
                return True
    driver.use_mode(driver.safe_mode)
    return False
