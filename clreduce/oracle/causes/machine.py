"""Failures that come from the machine."""

from clreduce.driver.observation import Observation


def machine_fault(observation: Observation) -> str | None:
    return None
