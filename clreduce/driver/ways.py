"""The ways to run cases on a driver, and whether a faster one shows the same."""

from collections.abc import Iterator
from dataclasses import replace

from clreduce.driver.devices import Platform
from clreduce.driver.observation import Frame, Observation
from clreduce.driver.prelude import has_prelude
from clreduce.driver.protocol import Way
from clreduce.driver.system.processes import CAN_FORK

FRESH = Way(warm=False, name="fresh processes")
_TOP_FRAMES = 4


def safe_way(platform: Platform) -> Way:
    # Oclgrind keeps no thread between calls, so that a copy of it lacks nothing.
    if platform.is_oclgrind and CAN_FORK:
        return Way(fork=True, name="forked workers")
    return Way()


def faster_ways(platform: Platform, observation: Observation) -> Iterator[Way]:
    """Ways that may change what the driver does, the fastest first."""
    if platform.is_pocl and CAN_FORK and all(d.type == "CPU" for d in platform.devices):
        # A copy has none of the threads that the `pthread` device waits for.
        basic = (("POCL_DEVICES", " ".join(["basic"] * len(platform.devices))),)
        forked = Way(fork=True, launch=True, environment=basic, name="forked workers")
        # An error's log may suggest other built-ins, or name lines of the header.
        if has_prelude(platform.library) and observation.outcome != "error":
            yield replace(forked, short_prelude=True, name="forked workers with a short prelude")
        yield forked


def alike(one: Observation, other: Observation) -> bool:
    """Outputs count if the first observation has them."""
    return _gist(one) == _gist(other) and (not one.outputs or one.outputs == other.outputs)


def _gist(seen: Observation) -> tuple[object, ...]:
    printed = sorted(seen.printed.splitlines()) if seen.outcome == "ok" else None
    return seen.outcome, seen.call, seen.step, seen.error, seen.signal, _place(seen), printed


def _place(seen: Observation) -> tuple[Frame, ...] | str:
    if any(frame.in_kernel for frame in seen.frames):
        return "kernel"
    # A hang is sampled at a random moment.
    return seen.frames[:_TOP_FRAMES] if seen.outcome == "crash" else ()
