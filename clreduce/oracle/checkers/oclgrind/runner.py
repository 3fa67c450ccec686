"""Runs cases on Oclgrind, with as many of its checks as each case allows."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from enum import Flag, auto
from threading import Event, Lock
from typing import NamedTuple, Self

from clreduce.case.contents import total_size
from clreduce.case.memory import Buffer
from clreduce.case.model import Case, Context, Program
from clreduce.case.steps import Build, Compile, Launch, MemoryArgument
from clreduce.driver.devices import platforms
from clreduce.driver.observation import Observation
from clreduce.driver.pool import Driver
from clreduce.instrument.guards.hazards import REACHES, UNINITIALISED, Limit, signal_in
from clreduce.instrument.spirv.translation import as_source, obstacle_to
from clreduce.oracle.checkers.compiler import COMPILE_SECONDS, diagnostics
from clreduce.oracle.checkers.oclgrind.corrections import corrected
from clreduce.oracle.checkers.oclgrind.faults import Fault, Place, fatal_error, reports
from clreduce.oracle.checkers.oclgrind.lowering import lower
from clreduce.oracle.checkers.oclgrind.mapping import for_compiling, mappings
from clreduce.oracle.checkers.oclgrind.prelude import MARK, prelude_of
from clreduce.oracle.checkers.oclgrind.races import MAX_RACE_BYTES, fits, with_short_buffers
from clreduce.oracle.checkers.oclgrind.reading import as_the_device_reads_it
from clreduce.oracle.checkers.places import header_of, origin, with_prelude
from clreduce.syntax.source import Source

_ENVIRONMENT = {
    # The count lasts as long as the process, so any limit would in time blind a warm worker.
    "OCLGRIND_MAX_ERRORS": "2000000000",
    # One work-group at a time: runs repeat, and instrumented programs can share their state.
    "OCLGRIND_NUM_THREADS": "1",
    # Whatever a real device accepts must fit.
    "OCLGRIND_GLOBAL_MEM_SIZE": str(2**32 - 1),
    "OCLGRIND_CONSTANT_MEM_SIZE": str(2**31),
    "OCLGRIND_LOCAL_MEM_SIZE": str(2**24),
    "OCLGRIND_MAX_WGSIZE": "8192",
}
_RACE = Case(
    (Program("race", (Source("race.cl", "kernel void k(global int *o) { ++*o; }"),)),),
    (Build("race"), Launch("race", "k", (2,), (2,), (MemoryArgument("o"),))),
    (Buffer("o", "int", 1),),
)
_RACE_SECONDS = 60.0
_KEPT_RUNS, _KEPT_BYTES = 64, 1 << 19
_NO_CODE = "typedef char clreduce_generates_no_code[-1];\n"


class Checks(Flag):
    """Those that Oclgrind makes only on request."""

    NONE = 0
    RACES = auto()
    UNINITIALISED = auto()
    ALL = RACES | UNINITIALISED


class Gap(NamedTuple):
    """Something that was not checked."""

    what: str
    why: str

    def __str__(self) -> str:
        return f"{self.what}, as {self.why}"


@dataclass(frozen=True)
class Simulation:
    observation: Observation
    faults: tuple[Fault, ...] = ()
    ended: bool = True
    """False where the run passed its limit on time or memory."""
    unchecked: str | None = None
    """Why Oclgrind could not run the case. The observation is then worthless."""
    gaps: tuple[Gap, ...] = ()
    """What was not checked, although the case ran."""

    @property
    def clean(self) -> bool:
        return self.ended and not self.faults and self.unchecked is None

    @property
    def clean_in_full(self) -> bool:
        return self.clean and not self.gaps


class Oclgrind:
    """A driver for each set of checks, since Oclgrind reads them when it starts."""

    def __init__(self, jobs: int) -> None:
        found = [platform for platform in platforms() if platform.is_oclgrind]
        # The embedded one is the version whose quirks we know.
        platform = max(found, key=lambda platform: bool(platform.library), default=None)
        self.context = Context(platform.name, platform.version) if platform else None
        self._jobs = jobs
        self._has_reported: bool | None = None
        self._drivers: dict[Checks, Driver] = {}
        self._recent: dict[tuple[Driver, Case], Observation] = {}
        self._open = ExitStack()
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._open.close()
            self._drivers.clear()

    def driver(self, checks: Checks) -> Driver:
        assert self.context
        races = str(int(Checks.RACES in checks))
        # The user's settings could send its reports elsewhere, or make it skip work-groups.
        theirs = (name for name in os.environ if name.startswith("OCLGRIND_"))
        environment = {
            **dict.fromkeys(set(theirs) - {"OCLGRIND_PCH_DIR"}),
            **_ENVIRONMENT,
            "OCLGRIND_DATA_RACES": races,
            "OCLGRIND_UNIFORM_WRITES": races,
            "OCLGRIND_UNINITIALIZED": str(int(Checks.UNINITIALISED in checks)),
        }
        with self._lock:
            if checks not in self._drivers:
                driver = Driver(self.context, self._jobs, environment, "checker")
                self._drivers[checks] = self._open.enter_context(driver)
            return self._drivers[checks]

    def prepare(self) -> None:
        """Starts a worker ahead of its need."""
        if self.context:
            self.driver(Checks.ALL).prepare()

    def _reports_arrive(self) -> bool:
        """Silence would pass for a clean run, and a kernel's own fault for the driver's."""
        if self._has_reported is None:
            self._has_reported = bool(self._once(_RACE, Checks.ALL, _RACE_SECONDS, None).faults)
        return self._has_reported

    def run(self, case: Case, checks: Checks, timeout: float, cancel: Event | None) -> Simulation:
        if self.context is None:
            return Simulation(Observation("error"), unchecked="Oclgrind is not installed")
        if (case := as_source(case)).modules:
            return Simulation(Observation("error"), unchecked=obstacle_to(case))
        if checks and not self._reports_arrive():
            why = "Oclgrind's reports do not arrive, even for a plain data race"
            return Simulation(Observation("error"), unchecked=why)
        if Checks.RACES not in checks or fits(case):
            return self._once(case, checks, timeout, cancel)
        whole = self._once(case, checks & ~Checks.RACES, timeout, cancel)
        if whole.clean and (short := with_short_buffers(case)):
            part = self._once(short, checks, timeout, cancel)
            only_races = all(fault.kind == "data race" for fault in part.faults)
            if part.ended and not part.unchecked and only_races:
                gaps = tuple(dict.fromkeys(whole.gaps + part.gaps))
                return replace(whole, faults=part.faults, gaps=gaps)
        gap = Gap("data races", f"the buffers exceed {MAX_RACE_BYTES >> 20} MiB")
        return replace(whole, gaps=(*whole.gaps, gap))

    def outputs(self, case: Case, timeout: float, cancel: Event | None) -> Observation | None:
        """A run without checks. None unless it went well."""
        run = self.run(case, Checks.NONE, timeout, cancel)
        return run.observation if run.observation.outcome == "ok" and not run.unchecked else None

    def warnings(self, case: Case, cancel: Event | None) -> tuple[Fault, ...]:
        """The faults that its compiler sees. It generates no code, and so cannot crash there."""
        if self.context is None or case.modules:
            return ()
        case = as_the_device_reads_it(case)
        faults: list[Fault] = []
        for step in dict.fromkeys(s for s in case.steps if isinstance(s, Build | Compile)):
            program = case.program(step.program)
            prelude = _NO_CODE + prelude_of(program, 0)
            lone = for_compiling(Case((with_prelude(program, prelude),), (step,)), self.context)
            driver = self.driver(Checks.ALL)
            seen = driver.run(lone, timeout=COMPILE_SECONDS, outputs=False, cancel=cancel)
            faults += _warned_of([(program, prelude)], seen.log)
        return distinct(faults)

    def _once(self, case: Case, checks: Checks, timeout: float, cancel: Event | None) -> Simulation:
        assert self.context
        lowered = lower(corrected(as_the_device_reads_it(case)), races=Checks.RACES in checks)
        if lowered.unchecked:
            return Simulation(Observation("error"), unchecked=lowered.unchecked)
        case = lowered.case
        driver = self.driver(checks & ~Checks.RACES if lowered.finds_races else checks)
        preludes = [(program, prelude_of(program, n)) for n, program in enumerate(case.programs)]
        programs = tuple(with_prelude(*pair) for pair in preludes)
        failures = []
        for mapped in mappings(replace(case, programs=programs), self.context):
            found = lowered.read(self._observe(driver, mapped, timeout, cancel))
            seen = found.observation
            gaps = tuple(Gap(*gap) for gap in (*found.gaps, *_limits_met(seen.messages)))
            ended = seen.outcome not in ("hang", "memory")
            reported = [*_warned_of(preludes, seen.log), *_reported(case, seen.messages)]
            faults = distinct([*found.faults, *reported])
            simulation = Simulation(seen, faults, ended, None if faults else _obstacle(seen), gaps)
            if simulation.unchecked is None:
                return simulation
            failures.append(simulation)
        return failures[-1]

    def _observe(
        self, driver: Driver, case: Case, timeout: float, cancel: Event | None
    ) -> Observation:
        """Oclgrind's runs repeat exactly, and the stages of a job ask about the same cases."""
        seen = self._recent.get((driver, case))
        if seen is None or seen.seconds > timeout:
            seen = driver.run(case, timeout=timeout, outputs=True, cancel=cancel)
        if seen.outcome == "ok" and total_size(case.memory) + len(seen.printed) <= _KEPT_BYTES:
            with self._lock:
                self._recent[driver, case] = seen
                if len(self._recent) > _KEPT_RUNS:
                    del self._recent[next(iter(self._recent))]
        return seen


def _obstacle(seen: Observation) -> str | None:
    if fatal := fatal_error(seen.messages):
        return f"Oclgrind cannot run it ({fatal})"
    if seen.outcome == "crash":
        return f"Oclgrind dies by {seen.signal} in {seen.call}"
    if seen.outcome != "error":
        return None
    errors = (found.message for found in diagnostics(seen.log) if found.severity == "error")
    return f"Oclgrind refuses it ({next(errors, f'error {seen.error} in {seen.call}')})"


def _warned_of(preludes: list[tuple[Program, str]], log: str) -> Iterator[Fault]:
    number = 0
    for found in diagnostics(log):
        if found.message.startswith(MARK):
            number = int(found.message.removeprefix(MARK).split()[0])
        elif found.severity == "warning" and (kind := _kind_of_warning(found.message)):
            yield Fault(kind, *found.origin(*preludes[number]), found.message)


def _kind_of_warning(message: str) -> str | None:
    if "unsequenced" in message:
        return "unsequenced access"
    if "stack memory" in message:
        return "dangling pointer"
    words = ("format", "conversion", "specifier", "modifier", "precision", "field width")
    return "bad printf format" if any(word in message for word in words) else None


def _reported(case: Case, messages: str) -> Iterator[Fault]:
    for report in reports(messages):
        places = [_origin(case, place) for place in report.places or [Place("", 1, 1)]]
        others = "".join(f", with {f}:{line}" for f, line in places[1:] if (f, line) != places[0])
        signal = signal_in(report.headline)
        kind, message = signal.value if signal else (report.kind, report.message + others)
        if not isinstance(signal, Limit):
            yield Fault(kind, *places[0], message)


def _limits_met(messages: str) -> Iterator[tuple[str, str]]:
    signals = (signal_in(report.headline) for report in reports(messages))
    return (signal.value for signal in signals if isinstance(signal, Limit))


def _origin(case: Case, place: Place) -> tuple[str, int]:
    _, marked, number = place.path.rpartition(MARK)
    headers = (header for program in case.programs if (header := header_of(program, place.path)))
    main = case.programs[int(number) if marked else 0].files[0]
    return origin(next(headers, main), place.line, place.column)


def distinct(faults: list[Fault]) -> tuple[Fault, ...]:
    first: dict[tuple[str, str, int], Fault] = {}
    for fault in faults:
        key = fault.kind, fault.file, fault.line
        # That an unset value reaches an output says more than that it is read.
        if key not in first or (REACHES in fault.message and REACHES not in first[key].message):
            first[key] = fault
    # An uninitialised value is often only the effect of another fault.
    return tuple(sorted(first.values(), key=lambda fault: fault.kind == UNINITIALISED))
