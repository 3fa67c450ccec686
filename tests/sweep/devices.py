"""Runs a sweep's cases on the reference, with all its checks, or on a device."""

from dataclasses import replace

from clreduce.instrument.guards.hazards import UNINITIALISED
from clreduce.oracle.checkers.oclgrind.runner import Checks
from clreduce.oracle.checkers.undefined import simulate
from tests.sweep.running import Sweep

_SECONDS = 300
_REFERENCE_ULPS = {"half": 1, "float": 1, "double": 4}
"""The reference's error adds to the device's, so it must be well within what a device may have."""


def on_reference(oclgrind, seed=0, quick=False):
    def run(case):
        found = oclgrind.run(case, Checks.ALL, _SECONDS, None)
        # The guards settle a report of unset values. They also find the arguments that are out of
        # range on purpose, for which the model takes any result.
        faults = [fault for fault in found.faults if fault.kind != UNINITIALISED]
        if len(faults) < len(found.faults):
            settled = simulate(oclgrind, case, _SECONDS).faults
            faults += [fault for fault in settled if fault.kind == UNINITIALISED]
        complaints = {fault.line: str(fault) for fault in faults}
        if found.unchecked or not found.ended or found.observation.outcome != "ok":
            complaints[0] = found.unchecked or str(found.faults) or "it did not end"
        return found.observation, complaints

    def bound(ulps, type):
        return min(ulps or _REFERENCE_ULPS[type], _REFERENCE_ULPS[type])

    return Sweep(run, bound, seed, quick)


def on_device(driver, context, seed=0, quick=False):
    """A sound device tests the model, and the accuracies in `grammars/functions.toml`."""

    def run(case):
        seen = driver.run(replace(case, context=context), timeout=_SECONDS, outputs=True)
        failure = f"{seen.outcome} {seen.error} in {seen.call}: {seen.log[-300:]}"
        return seen, {} if seen.outcome == "ok" else {0: failure}

    return Sweep(run, lambda ulps, _: ulps, seed, quick)
