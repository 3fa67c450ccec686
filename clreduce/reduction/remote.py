"""What runs on a Dask worker: a judge, rebuilt from a brief and kept warm while it has work."""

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
from clreduce.oracle.judge import Charge, Judge
from clreduce.oracle.lab import Lab, Setup
from clreduce.reduction.controls import failures, still_fails
from clreduce.reduction.session import Session
from clreduce.system import usable_cores

IDLE_SECONDS = 20.0
"""A client may die without a word, so a lab closes when it has had no work for this long."""


@dataclass(frozen=True)
class Brief:
    sender: str
    """Differs from one session to the next, so that each counts only its own driver runs."""
    setup: Setup
    predicates: tuple[str, ...]
    mode: ExecutionMode | None
    equipment: tuple[str, ...]

    @staticmethod
    def of(session: Session) -> "Brief":
        job, driver = session.state.job, session.judge.lab.driver
        mode = driver.mode if driver else None
        sender = f"{job.identity} {session.started}"
        return Brief(sender, job.setup, job.predicates, mode, _equipment(job.setup))


@dataclass(frozen=True)
class Answer:
    verdict: str
    lab: str
    runs: int
    """All of that lab's so far, as those for candidates that were no longer wanted count too."""


_VERSION = f"clreduce {version('clreduce')}"


def _equipment(setup: Setup) -> tuple[str, ...]:
    """What must be the same on a worker."""
    names = [_VERSION]
    for context in filter(None, (setup.context, setup.reference)):
        platform = platform_of(context)
        devices = (platform.devices[i] for i in context.devices if i < len(platform.devices))
        names += [platform.version, *(f"{d.name} with driver {d.driver_version}" for d in devices)]
    return tuple(names)


class _Post:
    """A lab and its predicates, on a worker."""

    def __init__(self, brief: Brief) -> None:
        if (here := _equipment(brief.setup)) != brief.equipment:
            raise InputError(f"it has {', '.join(here)}.")
        self.predicates = [predicates.parse(spec)[0] for spec in brief.predicates]
        self.name, self.users = secrets.token_hex(8), 0
        self.timer: Timer | None = None
        self.open = ExitStack()
        oclgrind = self.open.enter_context(Oclgrind(usable_cores()))
        self.lab = self.open.enter_context(Lab(brief.setup, usable_cores(), oclgrind))
        if self.lab.driver and brief.mode:
            self.lab.driver.use_mode(brief.mode)


_posts: dict[Brief, _Post] = {}
_lock = Lock()


@contextmanager
def _manned(brief: Brief) -> Iterator[_Post]:
    with _lock:
        post = _posts[brief] = _posts.get(brief) or _Post(brief)
        post.users += 1
    try:
        yield post
    finally:
        with _lock:
            post.users -= 1
            if post.timer:
                post.timer.cancel()
            post.timer = Timer(IDLE_SECONDS, _close_if_idle, [brief])
            post.timer.daemon = True
            post.timer.start()


def _close_if_idle(brief: Brief) -> None:
    with _lock:
        if brief in _posts and not _posts[brief].users:
            _posts.pop(brief).open.close()


def answer(brief: Brief, charge: Charge, case: Case) -> Answer:
    with _manned(brief) as post:
        verdict = Judge(post.lab, post.predicates, charge)(case)
        return Answer(verdict, post.name, post.lab.runs)


def audition(brief: Brief, charge: Charge, failing: Case, control: Case | None) -> Answer:
    """The verdict says what is wrong with this worker, and is empty if nothing is."""
    with _manned(brief) as post:
        judge, flaw = Judge(post.lab, post.predicates, charge), ""
        if not still_fails(failing, judge):
            flaw = "it does not show the failure."
        elif control and all(failures(control, judge)):
            flaw = "even a trivial kernel fails there."
        return Answer(flaw, post.name, post.lab.runs)
