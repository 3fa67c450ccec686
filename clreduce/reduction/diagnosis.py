"""Looks for the input's failure: on each device, in each attempt, and then again and again."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from threading import Event
from typing import Self

from clreduce.case.model import Case, Context
from clreduce.driver.devices import NO_DRIVER, check_indexes, platform_of, platforms, select
from clreduce.engine.repeats import RAREST, runs_to_see
from clreduce.errors import InputError
from clreduce.inputs.loading import Input, as_asked_for
from clreduce.options import Options
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.compare.tolerance import Tolerance
from clreduce.oracle.lab import Lab, Setup
from clreduce.progress import Watcher
from clreduce.reduction.accounts import device_name
from clreduce.reduction.hearing import Hearing, hear, prepare
from clreduce.reproduce.attempts import Attempt, attempts
from clreduce.reproduce.macros import with_driver_macros

RARE_RUNS = runs_to_see(RAREST, miss=0.02)
RARE_SECONDS = 60.0
"""For one device. Without `--repeat`, the look for a rare failure ends at either of these."""


@dataclass
class Visit:
    """What was tried on one device."""

    lab: Lab
    hearings: list[Hearing] = field(default_factory=list)
    repeats: int = 0

    @property
    def most_telling(self) -> Hearing:
        return min(self.hearings, key=lambda h: (not h.eventful, not h.simulation))


class Investigation:
    def __init__(
        self, given: Input, options: Options, watcher: Watcher, cancel: Event | None = None
    ) -> None:
        self._cancel = cancel
        self.given, self.options, self._watcher = given, options, watcher
        self.visits: list[Visit] = []
        self._open = ExitStack()
        self._oclgrind = self._open.enter_context(Oclgrind(options.cores))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @property
    def runs(self) -> int:
        return sum(visit.lab.runs for visit in self.visits)

    def find_failure(self, patient: bool = True) -> Hearing | None:
        """Without patience, each attempt runs once."""
        for context in _contexts(self.given, self.options):
            setup = _setup(context, self.options)
            lab = Lab(setup, self.options.cores, self._oclgrind, self._cancel)
            self.visits.append(Visit(self._open.enter_context(lab)))
            if hearing := self._visit(self.visits[-1]):
                return hearing
        if self.undefined or not (patient or self.options.repeat):
            return None
        # Oclgrind is a device to test only if there is no other, or the user says so.
        real = [v for v in self.visits if not (v.lab.driver and v.lab.driver.platform.is_oclgrind)]
        return next(filter(None, map(self._persist, real or self.visits)), None)

    @property
    def undefined(self) -> Hearing | None:
        """A launch of the user's own that has undefined behaviour."""
        hearings = (hearing for visit in self.visits for hearing in visit.hearings)
        faulty = (h for h in hearings if h.faults and not h.attempt.guessed)
        return None if self.options.allow_undefined else next(faulty, None)

    def _visit(self, visit: Visit) -> Hearing | None:
        lab, options = visit.lab, self.options
        case: Case = replace(self.given.case, context=lab.setup.context)
        if lab.driver:
            case = with_driver_macros(case, lab.driver, options.timeout or 60)
        for prepared in self._in_order(attempts(self.given, case, options), lab):
            hearing = hear(prepared, self.given.choices, options)
            visit.hearings.append(hearing)
            if hearing.found:
                return hearing
            seen = hearing.trial.observation if hearing.trial.has_run else None
            if seen and seen.outcome != "ok" and seen.call == "clBuildProgram":
                break
            # Unless a failure was named, that is the answer, and rare host calls need no trying.
            if self.undefined and not options.predicates:
                break
        return None

    def _in_order(self, offered: Iterable[Attempt], lab: Lab) -> Iterator[Hearing]:
        """A guess that Oclgrind does not clear waits, and only runs if its kernel has no better."""
        doubtful: dict[str, Hearing | None] = {}
        for attempt in offered:
            if attempt.extra:
                yield from filter(None, doubtful.values())
                doubtful.clear()
            attempt = replace(attempt, case=as_asked_for(attempt.case, self.options.build_for))
            hearing = prepare(attempt, lab, self.given.choices, self.options)
            kernel = attempt.case.launches[-1].kernel if attempt.case.launches else ""
            if attempt.guessed and hearing.simulation and not hearing.simulation.clean:
                doubtful.setdefault(kernel, hearing)
            else:
                doubtful[kernel] = None
                yield hearing
        yield from filter(None, doubtful.values())

    def _persist(self, visit: Visit) -> Hearing | None:
        """Repeats what ran without incident, in case the failure comes and goes."""
        # What failed for a reason that does not count, such as a typo, would only do so again.
        ended = [h for h in visit.hearings if not _has_other_failure(h)]
        launches = {h.trial.case.launches[-1].kernel: h for h in ended[::-1] if _is_clean_launch(h)}
        hearings = [*launches.values()] or ended[:1]
        if not hearings:
            return None
        wanted = (self.options.repeat or RARE_RUNS) - 1
        deadline = time.monotonic() + (float("inf") if self.options.repeat else RARE_SECONDS)
        if wanted:
            self._watcher.say(
                f"No such failure yet on {device_name(visit.lab.setup.context)}. Running up to "
                f"{wanted} more times in case it is rare (--repeat 1 skips this)."
            )
        with ThreadPoolExecutor(visit.lab.jobs) as threads:
            while visit.repeats < wanted and time.monotonic() < deadline:
                rounds = min(-(-visit.lab.jobs // len(hearings)), wanted - visit.repeats)
                visit.repeats += rounds
                again = threads.map(
                    lambda h: hear(h, self.given.choices, self.options), hearings * rounds
                )
                if hearing := next((h for h in list(again) if h.found), None):
                    return hearing
        return None

    def explanation(self) -> str:
        """What happened instead of a driver's failure, and what to try next."""
        if undefined := self.undefined:
            lines = [str(fault) for fault in undefined.faults[:8]]
            return "\n".join(
                [
                    *lines,
                    "The input has undefined behaviour, so a driver may do anything with it.",
                    "Fix that first, or go on with --allow-undefined.",
                ]
            )
        wanted = " and ".join(
            c[0].spec if len(c) == 1 else "any failure" for c in self.given.choices
        )
        lines = [*self.suspicions(), f"The input does not show {wanted}."]
        for visit in self.visits:
            runs = f" ({len(visit.hearings)} experiments, repeated {visit.repeats} times)" * bool(
                visit.repeats
            )
            lines.append(
                f"  {device_name(visit.lab.setup.context)}: {visit.most_telling.account}{runs}"
            )
        return "\n".join([*lines, *self._advice()])

    def suspicions(self) -> list[str]:
        """For each kernel of which Oclgrind cleared no guessed launch, the first fault."""
        guesses = [h for h in self.visits[0].hearings if h.attempt.guessed and h.faults]
        if any(not h.attempt.guessed and h.simulation for h in self.visits[0].hearings):
            return []
        return [
            f"{h.faults[0]} (no launch that we guessed is free of such faults)" for h in guesses
        ]

    def _advice(self) -> Iterator[str]:
        hearings = [hearing for visit in self.visits for hearing in visit.hearings]
        if not self.given.uses_device:
            yield "The script runs in a scratch folder with the candidate, and must exit 0 on it."
            return
        if any(map(_has_other_failure, hearings)) and len(self.given.choices[0]) == 1:
            yield "Leave out --predicate to reduce whichever failure the driver shows."
        if guesses := [h for h in hearings if h.attempt.guessed and not h.attempt.part]:
            yield f"The launch was inferred, as in: {guesses[0].attempt}"
            yield "Give the real one with those options, or record it with `clreduce capture`."
        yield "Check the build options and --device, or try --repeat 500 for a very rare failure."


def _has_other_failure(hearing: Hearing) -> bool:
    return hearing.trial.has_run and hearing.trial.observation.outcome != "ok"


def _is_clean_launch(hearing: Hearing) -> bool:
    simulation = hearing.simulation
    is_sound = simulation is not None and (simulation.clean or not hearing.attempt.guessed)
    return is_sound and bool(hearing.trial.case.launches)


def _contexts(given: Input, options: Options) -> list[Context | None]:
    if options.device:
        return [select(options.device)] if given.uses_device else [None]
    if not given.uses_device:
        return [None]
    if context := given.case.context:
        platform = platform_of(context)
        check_indexes(platform, context.devices)
        return [replace(context, version=platform.version)]
    if not platforms():
        raise InputError(NO_DRIVER)
    ordered = sorted(platforms(), key=lambda platform: platform.is_oclgrind)
    return [Context(p.name, p.version, (i,)) for p in ordered for i in range(len(p.devices))]


def _setup(context: Context | None, options: Options) -> Setup:
    reference = select(options.reference) if options.reference else None
    if reference and platform_of(reference).is_oclgrind and not options.reference_options:
        reference = None
    elif options.reference_options:
        reference = reference or context
    return Setup(
        context, reference, options.reference_options, Tolerance(options.ulps, options.atol)
    )
