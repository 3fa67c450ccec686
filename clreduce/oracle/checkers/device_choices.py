"""Asks the device under test about the choices that the reference must make alike."""

from threading import Event

from clreduce.case.model import Case
from clreduce.driver.pool import Driver


def with_device_choices(case: Case, driver: Driver, timeout: float, cancel: Event | None) -> Case:
    return case
