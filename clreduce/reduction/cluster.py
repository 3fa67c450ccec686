"""Has candidates judged on a Dask cluster, and here whenever no worker can."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock
from typing import TYPE_CHECKING, Any

from clreduce.case.model import Case
from clreduce.errors import InputError
from clreduce.options import Options
from clreduce.reduction.controls import control
from clreduce.reduction.remote import Answer, Brief, answer, audition
from clreduce.reduction.session import Session

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 10
ASSEMBLE_SECONDS = 120.0
"""A worker that is busy with another job for longer than this joins later."""
ROLL_CALL_SECONDS = 2.0
POLL_SECONDS = 0.2


@contextmanager
def connected(address: str | None) -> Iterator[Client | None]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install clreduce[dask].") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as problem:
        raise InputError(
            f"No Dask scheduler answers at {address} ({problem}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from None
    with client:
        yield client


class Misled(Exception):
    """A worker's device has stopped working, and its recent verdicts may be wrong."""


class Crew:
    """Those who judge candidates. Without a cluster, that is the session's own judge."""

    def __init__(self, session: Session, client: Client | None, options: Options) -> None:
        self._session, self._client = session, client
        self._lock = Lock()
        self._auditions: dict[str, Any] = {}
        """By each worker's address, its future answer to the first audition."""
        self._fit: dict[str, int] = {}
        """The threads of each worker that has passed."""
        self._heard: set[str] = set()
        self._runs: dict[str, int] = {}
        self._called = 0.0
        self._control = None if session.state.job.control_fails else control(session.trail.first)
        self.jobs = session.judge.lab.jobs
        if client:
            self._assemble()
            self.jobs = options.jobs or sum(self._fit.values()) or self.jobs

    def _assemble(self) -> None:
        deadline = time.monotonic() + ASSEMBLE_SECONDS
        while self._workers() is not None and time.monotonic() < deadline:
            if self._auditions.keys() <= self._heard:
                break
            self._session.tick("trying the cluster's workers")
            time.sleep(POLL_SECONDS)
        self._session.watcher.say(
            f"{len(self._fit)} of {len(self._auditions)} workers on the cluster show the failure."
            + " Candidates are judged here until one joins." * (not self._fit)
        )

    def test(self, case: Case, cancel: Event) -> str:
        verdict = None
        if workers := self._workers():
            # Whatever goes wrong out there, the answer can still be had here.
            with suppress(Exception):
                verdict = self._await(self._submit(workers, answer, case), workers, cancel)
        return verdict or self._session.judge(case, cancel)

    def audit(self, failing: Case) -> None:
        """Auditions the workers again, and raises `Misled` if it has to dismiss one."""
        workers, flaws = self._workers() or set(), {}
        with suppress(Exception):
            futures = {each: self._audition(each, failing) for each in workers}
            for address, future in futures.items():
                with suppress(Exception):
                    flaws[address] = self._await(future, {address}, Event())
        for address in filter(flaws.get, flaws):
            with self._lock:
                self._fit.pop(address, None)
            self._session.watcher.say(f"Dismissed the worker {address}: {flaws[address]}")
        if any(flaws.values()):
            raise Misled

    def _audition(self, address: str, failing: Case) -> Any:
        return self._submit({address}, audition, failing, self._control)

    def _submit(self, workers: set[str], task: Callable[..., Answer], *cases: Case | None) -> Any:
        assert self._client
        brief, charge = Brief.of(self._session), self._session.judge.charge
        return self._client.submit(task, brief, charge, *cases, workers=list(workers), pure=False)

    def _await(self, future: Any, workers: set[str], cancel: Event) -> str | None:
        """None once all of these workers are lost. Until then Dask hands the task to another."""
        try:
            while not cancel.is_set() and workers & (self._workers() or set()):
                with suppress(TimeoutError):
                    reply = future.result(POLL_SECONDS)
                    with self._lock:
                        return self._counted(reply)
            return "cancelled" if cancel.is_set() else None
        finally:
            future.release()

    def _counted(self, reply: Answer) -> str:
        more = max(0, reply.runs - self._runs.get(reply.lab, 0))
        self._runs[reply.lab] = self._runs.get(reply.lab, 0) + more
        self._session.other_runs += more
        return reply.verdict

    def _workers(self) -> set[str] | None:
        """Those that are alive and fit. None if there is no cluster, or no longer."""
        with self._lock:
            if self._client and time.monotonic() - self._called > ROLL_CALL_SECONDS:
                try:
                    self._call_roll(self._client.nthreads())
                except Exception as problem:
                    self._client = None
                    self._session.watcher.say(f"Lost the scheduler ({problem}). Going on here.")
                self._called = time.monotonic()
            return set(self._fit) if self._client else None

    def _call_roll(self, threads: dict[str, int]) -> None:
        for address in self._auditions.keys() - threads.keys():
            self._heard.add(address)
            if self._fit.pop(address, None):
                self._session.watcher.say(f"Lost the worker {address}.")
        for address in threads.keys() - self._auditions.keys():
            self._auditions[address] = self._audition(address, self._session.trail.last)
        for address in threads.keys() - self._heard:
            if (future := self._auditions[address]).done():
                self._heard.add(address)
                if reason := self._flaw(future):
                    self._session.watcher.say(f"Left out the worker {address}: {reason}")
                else:
                    self._fit[address] = threads[address]

    def _flaw(self, future: Any) -> str:
        try:
            return self._counted(future.result())
        except Exception as problem:
            return str(problem) or repr(problem)
