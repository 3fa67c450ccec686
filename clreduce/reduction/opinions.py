"""Asks other drivers whether the reference is right, since Oclgrind has bugs of its own."""

from collections.abc import Iterator
from dataclasses import dataclass

from clreduce.case.model import Case, Context
from clreduce.case.moves import on_one_device, with_options
from clreduce.driver.devices import platform_of, platforms
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.oracle.compare.comparison import unmet
from clreduce.oracle.lab import Lab, Limits
from clreduce.reduction.accounts import what_happened

UNOPTIMISED = "-cl-opt-disable"
MOST_DRIVERS = 3
_LIMITS = Limits(call=60.0, reference=60.0)


@dataclass(frozen=True)
class Opinion:
    source: str
    objection: str
    """What it gave instead of the expected values. Empty if it gave those."""

    def __str__(self) -> str:
        if self.objection:
            return f"{self.source} does not give the expected values: {self.objection}."
        return f"{self.source} gives the expected values too."


def opinions(case: Case, lab: Lab) -> Iterator[Opinion]:
    """`case` holds the expected values. Neither of the lab's own runs is repeated."""
    setup = lab.setup
    assert lab.driver
    if (setup.reference, setup.reference_options) != (setup.context, UNOPTIMISED):
        source = f"The device under test with `{UNOPTIMISED}`"
        yield Opinion(source, _objection(with_options(case, UNOPTIMISED), lab.driver))
    asked = [platform_of(context) for context in (setup.context, setup.reference) if context]
    others = [p for p in platforms() if p.devices and p not in asked and not p.is_oclgrind]
    for platform in others[:MOST_DRIVERS]:
        context = Context(platform.name, platform.version)
        try:
            with Driver(context, 1) as driver:
                objection = _objection(on_one_device(case, context), driver)
        except InputError:
            continue  # A driver that cannot start has no opinion.
        yield Opinion(f"{platform.name} {platform.devices[0].driver_version}", objection)


def _objection(case: Case, driver: Driver) -> str:
    seen = driver.run(case, timeout=_LIMITS.call, outputs=True, fresh=True)
    if seen.outcome != "ok":
        return what_happened(seen, _LIMITS).splitlines()[0]
    return next(map(str, unmet(case, seen)), "")


def second_opinions(case: Case, lab: Lab) -> tuple[str, ...]:
    """Sentences for the report."""
    heard = list(opinions(case, lab))
    alone = bool(heard) and all(opinion.objection for opinion in heard)
    doubt = "Only the reference gives the expected values here, so check them against the kernel."
    return (*map(str, heard), *[doubt] * alone)
