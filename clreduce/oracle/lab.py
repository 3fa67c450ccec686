"""The drivers on which cases are tried, and one trial of a case on them."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Event, Lock
from typing import Self

from clreduce.case.model import Case, Context, Program
from clreduce.case.moves import on_one_device, with_options
from clreduce.case.steps import Build, Launch
from clreduce.driver.observation import Observation
from clreduce.driver.pool import Driver
from clreduce.oracle.checkers.device_choices import with_device_choices
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind, Simulation
from clreduce.oracle.checkers.undefined import examine, simulate
from clreduce.oracle.compare.judgement import Judgement, judge_differences
from clreduce.oracle.compare.tolerance import Tolerance
from clreduce.oracle.failure import Signature
from clreduce.syntax.source import Source

_EMPTY = Case(
    (Program("empty", (Source("empty.cl", "kernel void k(void) {}"),)),),
    (Build("empty"), Launch("empty", "k", (1,))),
)


@dataclass(frozen=True)
class Setup:
    """Where cases run, and what they are compared with."""

    context: Context | None
    """The devices under test. None where only scripts judge."""
    reference: Context | None = None
    """None is Oclgrind."""
    reference_options: str = ""
    tolerance: Tolerance = field(default_factory=Tolerance)


@dataclass(frozen=True)
class Limits:
    call: float
    """Seconds for one call on the device under test, or for one run of a script."""
    reference: float
    memory: int | None = None

    @property
    def instrumented(self) -> float:
        """Guards and probes slow the reference down."""
        return 10 * self.reference


class Lab:
    def __init__(
        self, setup: Setup, jobs: int, oclgrind: Oclgrind, cancel: Event | None = None
    ) -> None:
        """`cancel` ends each trial that has no such event of its own."""
        self.setup, self.jobs, self.oclgrind, self.cancel = setup, jobs, oclgrind, cancel
        self._open = ExitStack()
        self.driver = self._driver(setup.context)
        self.reference = self._driver(setup.reference)
        self.other_faces: list[Signature] = []
        """Where cases have crashed that also crash at the pinned place, and so by the same bug."""
        self._script_runs = 0
        self._lock = Lock()

    def _driver(self, context: Context | None) -> Driver | None:
        return self._open.enter_context(Driver(context, self.jobs)) if context else None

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

    @cached_property
    def overhead(self) -> float:
        """The seconds that a fresh process needs to build and launch an empty kernel."""
        assert self.driver
        return sum(self.driver.run(_EMPTY, timeout=300, fresh=True).step_seconds)

    def count_script_run(self) -> None:
        with self._lock:
            self._script_runs += 1

    @property
    def runs(self) -> int:
        """Builds on the device under test. A script's run counts as one."""
        drivers = [
            self.driver,
            self.reference if self.setup.reference == self.setup.context else None,
        ]
        return self._script_runs + sum(driver.runs for driver in drivers if driver)


@dataclass
class Trial:
    """Each run happens when it is first asked for."""

    case: Case
    lab: Lab
    limits: Limits
    outputs: bool = False
    fresh: bool = False
    cancel: Event | None = None
    _observation: Observation | None = None
    _simulation: Simulation | None = None
    _reference: Observation | None = None
    _judged: tuple[object, Judgement] | None = None

    def __post_init__(self) -> None:
        self.cancel = self.cancel or self.lab.cancel
        if self.lab.driver:
            self.case = with_device_choices(self.case, self.lab.driver, 60, self.cancel)

    def again(self) -> "Trial":
        """Another run on the device under test. What the reference did still holds."""
        return replace(self, _observation=None)

    @property
    def has_run(self) -> bool:
        return self._observation is not None

    @property
    def observation(self) -> Observation:
        if self._observation is None:
            assert self.lab.driver
            self._observation = self.lab.driver.run(
                self.case,
                timeout=self.limits.call,
                memory=self.limits.memory,
                outputs=self.outputs,
                fresh=self.fresh,
                cancel=self.cancel,
            )
        return self._observation

    @property
    def simulation(self) -> Simulation:
        if self._simulation is None:
            self._simulation = simulate(
                self.lab.oclgrind, self.case, self.limits.reference, self.cancel
            )
        return self._simulation

    @property
    def examination(self) -> Simulation:
        """The simulation with the guards' findings. They run anew each time, and are dear."""
        seconds = self.limits.instrumented
        return examine(self.lab.oclgrind, self.case, self.simulation, seconds, self.cancel)

    @property
    def reference(self) -> Observation | None:
        """The run that gives the right answers. None if there is no such run."""
        driver = self.lab.reference
        if driver is None:
            usable = self.simulation.ended and self.simulation.unchecked is None
            return self.simulation.observation if usable else None
        if self._reference is None:
            case = with_options(self.case, self.lab.setup.reference_options)
            self._reference = driver.run(
                on_one_device(case, driver.context),
                timeout=self.limits.reference,
                outputs=True,
                cancel=self.cancel,
            )
        return self._reference if self._reference.outcome == "ok" else None

    @property
    def judgement(self) -> Judgement:
        """On how the run differs from the reference's. It stands for runs with the same output."""
        reference, seen = self.reference, self.observation
        assert reference
        output = seen.outputs, sorted(seen.printed.splitlines())
        if self._judged is None or self._judged[0] != output:
            tolerance, seconds = self.lab.setup.tolerance, self.limits.instrumented
            self._judged = (
                output,
                judge_differences(
                    self.lab.oclgrind, self.case, reference, seen, tolerance, seconds, self.cancel
                ),
            )
        return self._judged[1]
