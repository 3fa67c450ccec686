"""Asks other drivers whether the reference is right, since Oclgrind has bugs of its own."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from clreduce.case.choices import Choices
from clreduce.case.model import Case, Context
from clreduce.case.moves import on_one_device, with_options
from clreduce.driver.devices import platform_of, platforms
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.oracle.causes.modules import unclaimed_by
from clreduce.oracle.compare.comparison import expecting, unmet
from clreduce.oracle.messages import what_happened
from clreduce.oracle.run import UNOPTIMISED, Limits, Run

MOST_DRIVERS = 3
_LIMITS = Limits(call=60.0, reference=60.0)


@dataclass(frozen=True)
class Witness:
    name: str
    objection: str = ""
    """What it gave instead of the expected values. Empty if it gave those."""

    def __str__(self) -> str:
        if self.objection:
            return f"{self.name} does not give the expected values: {self.objection}."
        return f"{self.name} gives the expected values too."


def witnesses(run: Run) -> Iterator[Witness]:
    """Asks each in turn about the values that this run has wrong. None repeats the reference."""
    reference, wrong = run.run_reference(), run.assess_differences().forbidden
    runners, setup = run.runners, run.runners.setup
    assert reference and runners.driver
    # The user's values say nothing about this difference unless the device contradicts them.
    if unmet(run.case, run.observe()) and not unmet(run.case, reference):
        yield Witness("`--expect`")
    case = expecting(run.case, reference, wrong, setup.tolerance)
    if not run.is_own_reference():
        objection = _objection(with_options(case, UNOPTIMISED), runners.driver)
        yield Witness(f"The device under test with `{UNOPTIMISED}`", objection)
    # Another driver would read other macros, or form other sub-groups.
    if case.driver_macros or run.reference_case().choices != Choices():
        return
    asked = [platform_of(context) for context in (setup.context, setup.reference) if context]
    others = (p for p in platforms() if p not in asked and not p.is_oclgrind)
    others = (p for p in others if not any(unclaimed_by(p.devices[0], m) for m in case.modules))
    # A kernel that is not known to end could wedge a GPU.
    safe = [p for p in others if p.devices[0].type == "CPU" or run.simulate().clean]
    for platform in safe[:MOST_DRIVERS]:
        context = Context(platform.name, platform.version)
        with suppress(InputError), Driver(context, 1) as driver:  # It may be unable to start.
            objection = _objection(on_one_device(case, context), driver)
            yield Witness(f"{platform.name} {platform.devices[0].driver_version}", objection)


def _objection(case: Case, driver: Driver) -> str:
    seen = driver.run(case, timeout=_LIMITS.call, outputs=True, fresh=True)
    if seen.outcome != "ok":
        return what_happened(seen, _LIMITS).splitlines()[0]
    return next(map(str, unmet(case, seen)), "")
