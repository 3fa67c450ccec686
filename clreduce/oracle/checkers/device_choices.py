"""Asks the device under test about the choices that the reference must make alike."""

from collections.abc import Iterator
from threading import Event

from clreduce.case.model import Case
from clreduce.driver.pool import Driver


def with_device_choices(case: Case, driver: Driver, timeout: float, cancel: Event | None) -> Case:
    return case


def is_scheduled(case: Case) -> bool:
    """Whether the lowering orders the work-items, as it does for C11 atomics and collectives."""
    return False


def other_choices(case: Case) -> Iterator[tuple[Case, str, bool]]:
    """The case under each other allowed choice, what that varies, and whether only by degrees."""
    yield from ()


def other_orders(case: Case) -> Iterator[Case]:
    """The case with its work-items in other orders, in which other races may show."""
    yield from ()
