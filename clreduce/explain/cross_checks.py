"""Asks other drivers whether the reference is right, since Oclgrind has bugs of its own."""

from collections.abc import Iterator
from dataclasses import dataclass

from clreduce.case.model import Case, Context
from clreduce.case.moves import on_one_device, with_options
from clreduce.driver.devices import platform_of, platforms
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.oracle.compare.comparison import unmet
from clreduce.oracle.messages import what_happened
from clreduce.oracle.run import Limits
from clreduce.oracle.runners import Runners

UNOPTIMISED = "-cl-opt-disable"
MOST_DRIVERS = 3
_LIMITS = Limits(call=60.0, reference=60.0)


@dataclass(frozen=True)
class _Answer:
    source: str
    objection: str
    """What it gave instead of the expected values. Empty if it gave those."""

    def __str__(self) -> str:
        if self.objection:
            return f"{self.source} does not give the expected values: {self.objection}."
        return f"{self.source} gives the expected values too."


def _answers(case: Case, runners: Runners) -> Iterator[_Answer]:
    """`case` holds the expected values. The runs that the search made are not repeated."""
    setup = runners.setup
    assert runners.driver
    if (setup.reference, setup.reference_options) != (setup.context, UNOPTIMISED):
        source = f"The device under test with `{UNOPTIMISED}`"
        yield _Answer(source, _objection(with_options(case, UNOPTIMISED), runners.driver))
    asked = [platform_of(context) for context in (setup.context, setup.reference) if context]
    others = [p for p in platforms() if p.devices and p not in asked and not p.is_oclgrind]
    for platform in others[:MOST_DRIVERS]:
        context = Context(platform.name, platform.version)
        try:
            with Driver(context, 1) as driver:
                objection = _objection(on_one_device(case, context), driver)
        except InputError:
            continue  # A driver that cannot start gives no answer.
        yield _Answer(f"{platform.name} {platform.devices[0].driver_version}", objection)


def _objection(case: Case, driver: Driver) -> str:
    seen = driver.run(case, timeout=_LIMITS.call, outputs=True, fresh=True)
    if seen.outcome != "ok":
        return what_happened(seen, _LIMITS).splitlines()[0]
    return next(map(str, unmet(case, seen)), "")


def cross_checks(case: Case, runners: Runners) -> tuple[str, ...]:
    """Sentences for the report."""
    answers = list(_answers(case, runners))
    alone = bool(answers) and all(answer.objection for answer in answers)
    doubt = "Only the reference gives the expected values here, so check them against the kernel."
    return (*map(str, answers), *([doubt] if alone else []))
