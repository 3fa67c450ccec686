"""The ways to run cases on a driver, and whether a faster one shows the same."""

from collections.abc import Iterator
from dataclasses import replace

from clreduce.case.model import Case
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
        return Way(fork=True, cases_per_copy=50, launch=True, name="forked workers")
    return Way()


def faster_ways(platform: Platform, case: Case, observation: Observation) -> Iterator[Way]:
    """Ways that may change what the driver does, the fastest first."""
    if platform.is_pocl and CAN_FORK and all(d.type == "CPU" for d in platform.devices):
        # A copy has none of the threads that the `pthread` device waits for.
        basic = (("POCL_DEVICES", " ".join(["basic"] * len(platform.devices))),)
        forked = Way(
            fork=True, launch=bool(case.launches), environment=basic, name="forked workers"
        )
        # An error's log may suggest other built-ins, or name lines of the header.
        if has_prelude(platform.library) and observation.outcome != "error":
            yield replace(forked, short_prelude=True, name="forked workers with a short prelude")
        yield forked


def alike(one: Observation, other: Observation) -> bool:
    """Outputs count if the first observation has them."""
    same_outputs = not one.outputs or one.outputs == other.outputs
    return _gist(one) == _gist(other) and same_outputs and _same_place(one, other)


def _gist(seen: Observation) -> tuple[object, ...]:
    printed = sorted(seen.printed.splitlines()) if seen.outcome == "ok" else None
    in_kernel = any(frame.in_kernel for frame in seen.frames)
    return seen.outcome, seen.call, seen.step, seen.error, seen.signal, in_kernel, printed


def _same_place(one: Observation, other: Observation) -> bool:
    """A driver that reads freed memory recurses to any depth, and trips at several instructions."""
    if one.outcome != "crash":
        return True  # A hang is sampled at a random moment.
    mine, theirs = _top_frames(one), _top_frames(other)
    return mine[1:] == theirs[1:] and [f.library for f in mine] == [f.library for f in theirs]


def _top_frames(seen: Observation) -> list[Frame]:
    """An abort's top frames are the C library's, whatever its cause."""
    if any(frame.in_kernel for frame in seen.frames):
        return []
    frames = (frame for frame in seen.frames if not frame.library.startswith("libc."))
    return list(dict.fromkeys(frames))[:_TOP_FRAMES]
