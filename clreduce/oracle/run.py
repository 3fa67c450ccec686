"""One run of a case on the device under test, and the reference's runs that go with it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from threading import Event

from clreduce.case.model import Case
from clreduce.case.moves import on_one_device, with_options
from clreduce.driver.observation import Observation
from clreduce.instrument.spirv.translation import as_source
from clreduce.instrument.trace import Trace
from clreduce.oracle.checkers.device_choices import with_device_choices
from clreduce.oracle.checkers.oclgrind.runner import Simulation
from clreduce.oracle.checkers.tracer import trace_of
from clreduce.oracle.checkers.undefined import examine, simulate
from clreduce.oracle.compare.assessment import Assessment, assess_differences
from clreduce.oracle.runners import Runners

UNOPTIMISED = "-cl-opt-disable"


@dataclass(frozen=True)
class Limits:
    call: float
    """Seconds for one call on the device under test, or for one run of a script."""
    reference: float
    memory: int | None = None

    @property
    def instrumented(self) -> float:
        """Guards and probes slow the reference down."""
        return 10 * max(1.0, self.reference)


@dataclass
class Run:
    """Each method does its work when it is first called, and remembers the answer."""

    case: Case
    runners: Runners
    limits: Limits
    outputs: bool = False
    fresh: bool = False
    cancel: Event | None = None
    observation: Observation | None = None
    """None until `observe` is called, which a script never does."""
    simulation: Simulation | None = None
    """None until `simulate` is called."""
    repeat: int = 0
    rebuild: bool = True
    """If not, a worker that has just built this program may launch it as it is."""
    _repeats: Iterator[int] = field(default_factory=lambda: count(1))
    _reference_case: Case | None = None
    _examination: Simulation | None = None
    _reference: Observation | None = None
    _assessed: tuple[object, Assessment] | None = None

    def __post_init__(self) -> None:
        self.cancel = self.cancel or self.runners.cancel

    def again(self, fresh: bool | None = None, rebuild: bool = True) -> "Run":
        """Another run on the device under test. What the reference did still holds."""
        fresh = self.fresh if fresh is None else fresh
        number = next(self._repeats)
        return replace(self, observation=None, fresh=fresh, repeat=number, rebuild=rebuild)

    def unoptimised(self) -> "Run":
        """The same with the device's optimiser off. Call it once the reference has run."""
        return replace(self.again(fresh=False), case=with_options(self.case, UNOPTIMISED))

    def observe(self) -> Observation:
        if self.observation is None:
            target = self.runners.target_of(self.case)
            assert target
            self.observation = target.run(
                self.case,
                timeout=self.limits.call,
                memory=self.limits.memory,
                outputs=self.outputs,
                fresh=self.fresh,
                repeat=self.repeat,
                rebuild=self.rebuild,
                cancel=self.cancel,
            )
        return self.observation

    def reference_case(self) -> Case:
        """The case as source, with those of the device's choices that Oclgrind must make too."""
        if self._reference_case is None:
            case, driver, seconds = as_source(self.case), self.runners.driver, self.limits.call
            self._reference_case = (
                with_device_choices(case, driver, seconds, self.cancel, self.case)
                if driver
                else case
            )
        return self._reference_case

    def simulate(self) -> Simulation:
        if self.simulation is None:
            self.simulation = simulate(
                self.runners.oclgrind, self.reference_case(), self.limits.reference, self.cancel
            )
        return self.simulation

    def examine(self, origins: bool = True) -> Simulation:
        """The simulation with the guards' findings, which are expensive.

        `origins` also finds where an unset value began, which only a reader needs.
        """
        if self._examination is None:
            case, seconds = self.reference_case(), self.limits.instrumented
            oclgrind = self.runners.oclgrind
            self._examination = examine(
                oclgrind, case, self.simulate(), seconds, self.cancel, origins
            )
        return self._examination

    def trace(self, program: str) -> Trace | None:
        case, seconds = self.reference_case(), self.limits.instrumented
        return trace_of(self.runners.oclgrind, case, program, seconds, self.cancel)

    def is_own_reference(self) -> bool:
        """Whether the right answers come from the device under test, without optimisation.

        They do where the user says so, and where Oclgrind is there but cannot run the case.
        """
        runners, setup = self.runners, self.runners.setup
        if setup.reference:
            return (setup.reference, setup.reference_options) == (setup.context, UNOPTIMISED)
        return bool(runners.driver and runners.oclgrind.context and self.simulate().unchecked)

    def run_reference(self) -> Observation | None:
        """The run that gives the right answers. None if there is no such run."""
        driver, options = self.runners.reference, self.runners.setup.reference_options
        if driver is None and self.is_own_reference():
            driver, options = self.runners.driver, UNOPTIMISED
        if driver is None:
            simulation = self.simulate()
            return simulation.observation if simulation.ended and not simulation.unchecked else None
        if self._reference is None:
            case = with_options(self.case, options)
            self._reference = driver.run(
                on_one_device(case, driver.context),
                timeout=max(self.limits.reference, self.limits.call),
                outputs=True,
                cancel=self.cancel,
            )
        return self._reference if self._reference.outcome == "ok" else None

    def assess_differences(self) -> Assessment:
        """Which differences from the reference are forbidden. It holds for equal outputs too."""
        reference, seen = self.run_reference(), self.observe()
        assert reference
        output = seen.outputs, sorted(seen.printed.splitlines())
        if self._assessed is None or self._assessed[0] != output:
            assessment = assess_differences(
                self.runners.oclgrind,
                self.reference_case(),
                reference,
                seen,
                self.runners.setup.tolerance,
                self.limits.instrumented,
                self.cancel,
            )
            self._assessed = output, assessment
        return self._assessed[1]
