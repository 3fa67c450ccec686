"""What runs on a Dask worker: an oracle, built from settings and kept warm while it has work."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from threading import Lock, Timer

from clreduce.case.model import Case
from clreduce.driver.devices import platform_of
from clreduce.driver.protocol import ExecutionMode
from clreduce.errors import InputError
from clreduce.oracle import predicates
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.controls import failures, still_fails
from clreduce.oracle.criteria import Criteria
from clreduce.oracle.oracle import Oracle
from clreduce.oracle.runners import Runners, Setup
from clreduce.system import usable_cores

IDLE_SECONDS = 20.0
"""A client may die without a word, so drivers close when they have had no work for this long."""
_VERSION = f"clreduce {version('clreduce')}"


@dataclass(frozen=True)
class WorkerSettings:
    sender: str
    """Differs from one client to the next, so that each counts only its own driver runs."""
    setup: Setup
    predicates: tuple[str, ...]
    mode: ExecutionMode | None
    versions: tuple[str, ...]

    @staticmethod
    def of(sender: str, oracle: Oracle) -> "WorkerSettings":
        setup, driver = oracle.runners.setup, oracle.runners.driver
        specs = tuple(predicate.spec for predicate in oracle.predicates)
        return WorkerSettings(
            sender, setup, specs, driver.mode if driver else None, _versions(setup)
        )


@dataclass(frozen=True)
class Answer:
    verdict: str
    runners: str
    runs: int
    """All that those runners have made, as runs for candidates no longer wanted count too."""


def _versions(setup: Setup) -> tuple[str, ...]:
    """What must be the same on a worker."""
    names = [_VERSION]
    for context in filter(None, (setup.context, setup.reference)):
        platform = platform_of(context)
        devices = (platform.devices[i] for i in context.devices if i < len(platform.devices))
        names += [platform.version, *(f"{d.name} with driver {d.driver_version}" for d in devices)]
    return tuple(names)


class _OpenRunners:
    def __init__(self, settings: WorkerSettings) -> None:
        if (here := _versions(settings.setup)) != settings.versions:
            raise InputError(f"it has {', '.join(here)}.")
        self.predicates = [predicates.parse(spec)[0] for spec in settings.predicates]
        self.name, self.users = secrets.token_hex(8), 0
        self.timer: Timer | None = None
        self.stack = ExitStack()
        oclgrind = self.stack.enter_context(Oclgrind(usable_cores()))
        self.runners = self.stack.enter_context(Runners(settings.setup, usable_cores(), oclgrind))
        if self.runners.driver and settings.mode:
            self.runners.driver.use_mode(settings.mode)


_open: dict[WorkerSettings, _OpenRunners] = {}
_lock = Lock()


@contextmanager
def _using(settings: WorkerSettings) -> Iterator[_OpenRunners]:
    with _lock:
        used = _open[settings] = _open.get(settings) or _OpenRunners(settings)
        used.users += 1
    try:
        yield used
    finally:
        with _lock:
            used.users -= 1
            if used.timer:
                used.timer.cancel()
            used.timer = Timer(IDLE_SECONDS, _close_if_idle, [settings])
            used.timer.daemon = True
            used.timer.start()


def _close_if_idle(settings: WorkerSettings) -> None:
    with _lock:
        if settings in _open and not _open[settings].users:
            _open.pop(settings).stack.close()


def give_verdict(settings: WorkerSettings, criteria: Criteria, case: Case) -> Answer:
    with _using(settings) as used:
        verdict = Oracle(used.runners, used.predicates, criteria).verdict(case)
        return Answer(verdict, used.name, used.runners.runs)


def check_worker(
    settings: WorkerSettings, criteria: Criteria, failing: Case, control: Case | None
) -> Answer:
    """The verdict says what is wrong with this worker, and is empty if nothing is."""
    with _using(settings) as used:
        oracle, flaw = Oracle(used.runners, used.predicates, criteria), ""
        if not still_fails(failing, oracle):
            flaw = "it does not show the failure."
        elif control and all(failures(control, oracle)):
            flaw = "even a trivial kernel fails there."
        return Answer(flaw, used.name, used.runners.runs)
