"""Looks for the input's failure: on each device, in each attempt, and then again and again."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from threading import Event

from clreduce.case.model import Context
from clreduce.driver.devices import NO_DRIVER, check_indexes, platform_of, platforms, select
from clreduce.driver.modes import faster_modes
from clreduce.driver.observation import Observation
from clreduce.driver.pool import Driver
from clreduce.engine.repeats import RAREST, runs_to_see
from clreduce.errors import InputError
from clreduce.inputs.loading import Input, as_asked_for
from clreduce.options import Options
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.checkers.undefined import static_faults
from clreduce.oracle.compare.tolerance import Tolerance
from clreduce.oracle.messages import device_name
from clreduce.oracle.runners import Runners, Setup
from clreduce.progress import Watcher
from clreduce.reproduce.attempts import Attempt, attempts
from clreduce.reproduce.macros import with_macros
from clreduce.reproduce.reproduction import Reproduction, prepare, reproduce
from clreduce.reproduce.sampling import RUNS
from clreduce.reproduce.versions import with_language_version
from clreduce.system.threads import side_by_side

RARE_RUNS = runs_to_see(RAREST, miss=0.02)
RARE_SECONDS = 60.0
"""For one device. Without `--repeat`, the look for a rare failure ends at either of these."""
COMPILER_RUNS = 10
"""A compiler has no races with a device, and only its addresses differ from run to run."""


@dataclass(frozen=True)
class Visit:
    """What was tried on one device."""

    runners: Runners
    tried: tuple[Reproduction, ...]
    undefined: Reproduction | None
    """A run with undefined behaviour that no guess of ours has caused, unless that is allowed."""
    repeats: int = 0

    @property
    def most_telling(self) -> Reproduction:
        return min(self.tried, key=lambda each: (not each.eventful, not each.examination))

    @property
    def found(self) -> Reproduction | None:
        return next((each for each in self.tried if each.found), None)


@dataclass(frozen=True)
class Survey:
    given: Input
    visits: tuple[Visit, ...]

    @property
    def undefined(self) -> Reproduction | None:
        return next(filter(None, (visit.undefined for visit in self.visits)), None)

    @property
    def found(self) -> Reproduction | None:
        return next(filter(None, (visit.found for visit in self.visits)), None)

    @property
    def runs(self) -> int:
        return sum(visit.runners.runs for visit in self.visits)


@contextmanager
def surveyed(
    given: Input, options: Options, watcher: Watcher, patient: bool, cancel: Event | None = None
) -> Iterator[Survey]:
    """Its drivers stay open for the caller. Without patience, each attempt runs once."""
    with ExitStack() as stack:
        oclgrind = stack.enter_context(Oclgrind(options.cores))
        oclgrind.prepare()
        visits: list[Visit] = []
        for context in _taking_modules(_contexts(given, options), given):
            runners = Runners(_setup(context, options), options.cores, oclgrind, cancel)
            stack.enter_context(runners)
            if runners.driver:
                _start_workers(runners.driver, given, patient)
            visits.append(visit_device(given, runners, options, patient))
            if visits[-1].found:
                break
        is_settled = visits[-1].found or any(visit.undefined for visit in visits)
        if (patient or options.repeat) and not is_settled:
            for index in _worth_repeating(visits):
                visits[index] = _repeated(visits[index], given, options, watcher)
                if visits[index].found:
                    break
        yield Survey(given, tuple(visits))


def _start_workers(driver: Driver, given: Input, patient: bool) -> None:
    driver.warms_up = any(each.measures_time for choice in given.choices for each in choice)
    driver.prepare()
    # Calibration will want more, and these cores are idle.
    if patient and (faster := next(faster_modes(driver.platform, Observation("ok")), None)):
        driver.prepare_for(faster, min(driver.jobs, RUNS))
    elif patient:
        driver.prepare(driver.jobs // 3)


def _is_undefined(tried: Reproduction, options: Options) -> bool:
    if options.allow_undefined or not tried.faults:
        return False
    # A fault under a launch that we guessed may be the guess's, unless it needs no launch.
    run = tried.run
    return not tried.attempt.guessed or tried.faults[0] in static_faults(
        run.runners.oclgrind, run.case
    )


def visit_device(given: Input, runners: Runners, options: Options, patient: bool = False) -> Visit:
    case = replace(given.case, context=runners.setup.context)
    case = with_macros(case, runners, options.timeout or 60)
    if not runners.target_of(case):
        case = with_language_version(case, runners)
    tried: list[Reproduction] = []
    undefined = None
    for prepared in _in_order(attempts(given, case, options), given, runners, options):
        tried.append(last := _tried(prepared, given, options, not tried, patient))
        undefined = undefined or (last if _is_undefined(last, options) else None)
        if last.found or (last.call_failed and last.run.observe().call == "clBuildProgram"):
            break
        # Unless a failure was named, that is the answer, and rare host calls need no trying.
        if last.blame.faults or (undefined and not options.predicates):
            break
    return Visit(runners, tuple(tried), undefined)


def _tried(
    prepared: Reproduction, given: Input, options: Options, is_first: bool, patient: bool
) -> Reproduction:
    """Where no failure is expected, attempts share one build. One that fails then gets its own."""
    is_measured = any(c[0].measures_time or c[0].memory_limit for c in given.choices)
    if not is_measured and (is_first or not patient):
        last = reproduce(prepared, given.choices, options, rebuild=False)
        has_hung = last.call_failed and last.run.observe().outcome == "hang"
        if is_first or has_hung or not last.eventful:
            return last
    return reproduce(prepared, given.choices, options)


def _in_order(
    offered: Iterable[Attempt], given: Input, runners: Runners, options: Options
) -> Iterator[Reproduction]:
    """A guess that Oclgrind does not clear waits, and only runs if its kernel has no better."""
    doubtful: dict[str, Reproduction | None] = {}
    for attempt in offered:
        if attempt.extra:
            yield from filter(None, doubtful.values())
            doubtful.clear()
        attempt = replace(attempt, case=as_asked_for(attempt.case, options.build_for))
        prepared = prepare(attempt, runners, given.choices, options)
        kernel = attempt.case.launches[-1].kernel if attempt.case.launches else ""
        if attempt.guessed and prepared.examination and not prepared.examination.clean:
            doubtful.setdefault(kernel, prepared)
        else:
            doubtful[kernel] = None
            yield prepared
    yield from filter(None, doubtful.values())


def _worth_repeating(visits: list[Visit]) -> Iterable[int]:
    """Oclgrind is a device to test only if there is no other, or the user says so."""
    drivers = (visit.runners.driver for visit in visits)
    real = [i for i, driver in enumerate(drivers) if not (driver and driver.platform.is_oclgrind)]
    return real or range(len(visits))


def _repeated(visit: Visit, given: Input, options: Options, watcher: Watcher) -> Visit:
    """Repeats what ran without incident, in case the failure comes and goes."""
    # What failed for a reason that does not count, such as a typo, would only do so again.
    ended = [each for each in visit.tried if not (each.call_failed or each.blame.cause)]
    launches = {e.run.case.launches[-1].kernel: e for e in ended[::-1] if _is_clean_launch(e)}
    runs = options.repeat or (COMPILER_RUNS if given.case.compiler else RARE_RUNS)
    chosen, wanted = [*launches.values()] or ended[:1], runs - 1
    if not (chosen and wanted):
        return visit
    context, jobs, repeats = visit.runners.setup.context, visit.runners.jobs, 0
    watcher.say(
        f"No such failure yet{f' on {device_name(context)}' if context else ''}. Running up to "
        f"{wanted} more times in case it is rare (--repeat 1 skips this)."
    )
    deadline = time.monotonic() + (float("inf") if options.repeat else RARE_SECONDS)
    again = partial(reproduce, choices=given.choices, options=options)
    while repeats < wanted and time.monotonic() < deadline:
        rounds = min(-(-jobs // len(chosen)), wanted - repeats)
        repeats += rounds
        results = side_by_side((partial(again, each) for each in chosen * rounds), jobs)
        if found := [each for each in results if each.found]:
            return replace(visit, tried=(*visit.tried, found[0]), repeats=repeats)
    return replace(visit, repeats=repeats)


def _is_clean_launch(tried: Reproduction) -> bool:
    examination = tried.examination
    is_sound = examination is not None and (examination.clean or not tried.attempt.guessed)
    return is_sound and bool(tried.run.case.launches)


def _contexts(given: Input, options: Options) -> list[Context | None]:
    if given.case.compiler or not given.uses_device:
        return [None]
    if options.device:
        return [select(options.device)]
    if context := given.case.context:
        platform = platform_of(context)
        check_indexes(platform, context.devices)
        return [replace(context, version=platform.version)]
    if not platforms():
        raise InputError(NO_DRIVER)
    ordered = sorted(platforms(), key=lambda platform: platform.is_oclgrind)
    return [Context(p.name, p.version, (i,)) for p in ordered for i in range(len(p.devices))]


def _taking_modules(contexts: list[Context | None], given: Input) -> list[Context | None]:
    def takes_them(context: Context | None) -> bool:
        devices = [platform_of(context).devices[n] for n in context.devices] if context else []
        return all(device.spirv_versions for device in devices)

    found = [context for context in contexts if not given.case.modules or takes_them(context)]
    if not found:
        raise InputError(
            f"No SPIR-V is taken by {', '.join(map(device_name, contexts))}. Choose a driver that "
            "has CL_DEVICE_IL_VERSION with --device, or a compiler with --compiler."
        )
    return found


def _setup(context: Context | None, options: Options) -> Setup:
    reference = select(options.reference) if options.reference else None
    if reference and platform_of(reference).is_oclgrind and not options.reference_options:
        reference = None
    elif options.reference_options:
        reference = reference or context
    return Setup(
        context, reference, options.reference_options, Tolerance(options.ulps, options.atol)
    )
