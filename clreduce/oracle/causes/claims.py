"""What a case needs of a device, against what the device claims."""

from collections.abc import Sequence

from clreduce.case.model import Case
from clreduce.driver.devices import Device


def unclaimed_feature(case: Case, devices: Sequence[Device]) -> str | None:
    """`devices` are those of the case's context, in its order."""
    return None
