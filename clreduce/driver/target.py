"""What is under test: an OpenCL driver, or the command line of an offline compiler."""

from threading import Event
from typing import Protocol

from clreduce.case.model import Case
from clreduce.driver.observation import Observation


class Target(Protocol):
    runs: int
    """The cases that it has been given."""

    def run(
        self,
        case: Case,
        *,
        timeout: float,
        memory: int | None = None,
        outputs: bool = False,
        fresh: bool = False,
        repeat: int = 0,
        rebuild: bool = True,
        cancel: Event | None = None,
    ) -> Observation:
        """From any thread. The observation's `call` says how far the case got."""
