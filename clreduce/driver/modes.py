"""The modes in which a driver can run cases."""

from collections.abc import Iterator
from dataclasses import replace

from clreduce.driver.codes import is_build_failure
from clreduce.driver.devices import Platform
from clreduce.driver.observation import Observation
from clreduce.driver.pocl.prelude import has_prelude
from clreduce.driver.protocol import ExecutionMode
from clreduce.system.processes import CAN_FORK

FRESH = ExecutionMode(warm=False, reuse=False, name="fresh processes")


def safe_mode(platform: Platform) -> ExecutionMode:
    # Oclgrind keeps no thread between calls, so that a copy of it lacks nothing.
    if platform.is_oclgrind and CAN_FORK:
        return ExecutionMode(
            fork=True, cases_per_fork=50, launch=True, zeroed_heap=True, name="forked workers"
        )
    return ExecutionMode()


def faster_modes(platform: Platform, observation: Observation) -> Iterator[ExecutionMode]:
    """Modes that may change what the driver does, the fastest first."""
    if platform.is_pocl and CAN_FORK and all(d.type == "CPU" for d in platform.devices):
        # A copy has none of the threads that the `pthread` device waits for.
        basic = (("POCL_DEVICES", " ".join(["basic"] * len(platform.devices))),)
        # `basic` takes local memory from the heap. A miscompiled kernel that reads it too early
        # would meet what the compiler left there, which changes with each edit. A fresh process
        # has zeros.
        forked = ExecutionMode(
            fork=True,
            cases_per_fork=20,
            launch=True,
            zeroed_heap=True,
            environment=basic,
            name="forked workers",
        )
        # A failed build's log may suggest other built-ins, or name lines of the header.
        if has_prelude(platform.library) and not is_build_failure(observation.error):
            yield replace(forked, short_prelude=True, name="forked workers with a short prelude")
        yield forked
