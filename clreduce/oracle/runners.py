"""The drivers on which cases run: the device under test, its reference, and Oclgrind."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from threading import Event, Lock
from typing import Self

from clreduce.case.model import Case, Context, Program
from clreduce.case.steps import Build, Launch
from clreduce.driver.compiler.runner import Compiler
from clreduce.driver.pool import Driver
from clreduce.driver.target import Target
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.compare.tolerance import Tolerance
from clreduce.syntax.source import Source

_EMPTY = Case(
    (Program("empty", (Source("empty.cl", "kernel void k(void) {}"),)),),
    (Build("empty"), Launch("empty", "k", (1,))),
)


@dataclass(frozen=True)
class Setup:
    """Where cases run, and what they are compared with."""

    context: Context | None
    """The devices under test. None where a compiler is, or where only scripts decide."""
    reference: Context | None = None
    """None is Oclgrind."""
    reference_options: str = ""
    tolerance: Tolerance = field(default_factory=Tolerance)


class Runners:
    def __init__(
        self, setup: Setup, jobs: int, oclgrind: Oclgrind, cancel: Event | None = None
    ) -> None:
        """`cancel` ends each run that has no such event of its own."""
        self.setup, self.jobs, self.oclgrind, self.cancel = setup, jobs, oclgrind, cancel
        self._open = ExitStack()
        self.driver = self._driver(setup.context)
        self.reference = self._driver(setup.reference)
        self.compiler = Compiler(jobs)
        self.has_run_probe = False
        """Whether the driver has built and run a kernel of ours, and given the right answer."""
        self._other_runs = 0
        self._overhead: float | None = None
        self._lock = Lock()

    def _driver(self, context: Context | None) -> Driver | None:
        return self._open.enter_context(Driver(context, self.jobs)) if context else None

    def target_of(self, case: Case) -> Target | None:
        """What is under test. None where only scripts decide."""
        return self.compiler if case.compiler else self.driver

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @property
    def on_cpu(self) -> bool:
        """Whether a kernel that never ends can simply be killed."""
        platform = self.driver.platform if self.driver else None
        return (
            not platform or platform.is_oclgrind or all(d.type == "CPU" for d in platform.devices)
        )

    def measure_overhead(self) -> float:
        """The seconds that a fresh process needs to build and launch an empty kernel."""
        assert self.driver
        if self._overhead is None:
            self._overhead = sum(self.driver.run(_EMPTY, timeout=300, fresh=True).step_seconds)
        return self._overhead

    def count_runs(self, count: int) -> None:
        """For those that these drivers did not make: a script's, a host program's, a cluster's."""
        with self._lock:
            self._other_runs += count

    @property
    def runs(self) -> int:
        """Builds on the device or by the compiler under test."""
        is_own_reference = self.setup.reference == self.setup.context
        drivers = [self.driver, self.compiler, self.reference if is_own_reference else None]
        return self._other_runs + sum(driver.runs for driver in drivers if driver)
