"""Has candidates tested on a Dask cluster, and here whenever no worker can."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock
from typing import TYPE_CHECKING, Any

from clreduce.case.model import Case
from clreduce.engine.testing import Check
from clreduce.errors import InputError
from clreduce.oracle.oracle import Oracle
from clreduce.reduction.checkpoints import Checkpoints
from clreduce.reduction.cluster.worker import Answer, WorkerSettings, check_worker, give_verdict

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 10
JOIN_SECONDS = 120.0
"""A worker that is busy with another job for longer than this joins later."""
REFRESH_SECONDS = 2.0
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


class WorkerPool:
    """Without a client it has no workers, and every verdict is given here."""

    def __init__(
        self,
        client: Client | None,
        oracle: Oracle,
        control: Case | None,
        checkpoints: Checkpoints,
        jobs: int | None,
    ) -> None:
        self._client, self._control, self._checkpoints = client, control, checkpoints
        self._sender, self._lock = secrets.token_hex(8), Lock()
        self._first_checks: dict[str, Any] = {}
        """By each worker's address, the future of its first check."""
        self._checked: set[str] = set()
        self._fit: dict[str, int] = {}
        """The threads of each worker that has passed."""
        self._runs: dict[str, int] = {}
        self._refreshed = 0.0
        self.jobs = oracle.runners.jobs
        if client:
            self._wait_for_workers(oracle)
            self.jobs = jobs or sum(self._fit.values()) or self.jobs

    def _wait_for_workers(self, oracle: Oracle) -> None:
        deadline = time.monotonic() + JOIN_SECONDS
        while self._workers(oracle) is not None and time.monotonic() < deadline:
            if self._first_checks.keys() <= self._checked:
                break
            self._checkpoints.tick("trying the cluster's workers")
            time.sleep(POLL_SECONDS)
        self._checkpoints.say(
            f"{len(self._fit)} of {len(self._first_checks)} workers on the cluster show the "
            f"failure.{'' if self._fit else ' Candidates are tested here until one joins.'}"
        )

    def screen(self, case: Case, oracle: Oracle, cancel: Event) -> str | Check:
        """A worker makes all checks at once."""
        verdict = None
        if workers := self._workers(oracle):
            # Whatever goes wrong out there, the answer can still be had here.
            with suppress(Exception):
                future = self._submit(workers, oracle, give_verdict, case)
                verdict = self._await(future, workers, oracle, cancel)
        return verdict or oracle.screen(case, cancel)

    def check_workers(self, failing: Case, oracle: Oracle) -> bool:
        """Whether all still show the failure. Those that do not are dismissed."""
        workers, flaws = self._workers(oracle) or set(), {}
        with suppress(Exception):
            futures = {each: self._check(each, failing, oracle) for each in workers}
            for address, future in futures.items():
                with suppress(Exception):
                    flaws[address] = self._await(future, {address}, oracle, Event())
        for address in filter(flaws.get, flaws):
            with self._lock:
                self._fit.pop(address, None)
            self._checkpoints.say(f"Dismissed the worker {address}: {flaws[address]}")
        return not any(flaws.values())

    def _check(self, address: str, failing: Case, oracle: Oracle) -> Any:
        return self._submit({address}, oracle, check_worker, failing, self._control)

    def _submit(
        self, workers: set[str], oracle: Oracle, task: Callable[..., Answer], *cases: Case | None
    ) -> Any:
        assert self._client
        arguments = WorkerSettings.of(self._sender, oracle), oracle.criteria, *cases
        return self._client.submit(task, *arguments, workers=list(workers), pure=False)

    def _await(self, future: Any, workers: set[str], oracle: Oracle, cancel: Event) -> str | None:
        """None once all of these workers are lost. Until then Dask hands the task to another."""
        try:
            while not cancel.is_set() and workers & (self._workers(oracle) or set()):
                with suppress(TimeoutError):
                    answer = future.result(POLL_SECONDS)
                    with self._lock:
                        return self._counted(answer, oracle)
            return "cancelled" if cancel.is_set() else None
        finally:
            future.release()

    def _counted(self, answer: Answer, oracle: Oracle) -> str:
        before = self._runs.get(answer.runners, 0)
        self._runs[answer.runners] = max(before, answer.runs)
        oracle.runners.count_runs(max(0, answer.runs - before))
        return answer.verdict

    def _workers(self, oracle: Oracle) -> set[str] | None:
        """Those that are alive and fit. None if there is no cluster, or no longer."""
        with self._lock:
            if self._client and time.monotonic() - self._refreshed > REFRESH_SECONDS:
                try:
                    self._refresh(self._client.nthreads(), oracle)
                except Exception as problem:
                    self._client = None
                    self._checkpoints.say(f"Lost the scheduler ({problem}). Going on here.")
                self._refreshed = time.monotonic()
            return set(self._fit) if self._client else None

    def _refresh(self, threads: dict[str, int], oracle: Oracle) -> None:
        for address in self._first_checks.keys() - threads.keys():
            self._checked.add(address)
            if self._fit.pop(address, None):
                self._checkpoints.say(f"Lost the worker {address}.")
        for address in threads.keys() - self._first_checks.keys():
            self._first_checks[address] = self._check(address, self._checkpoints.best, oracle)
        for address in threads.keys() - self._checked:
            if (future := self._first_checks[address]).done():
                self._checked.add(address)
                if reason := self._flaw(future, oracle):
                    self._checkpoints.say(f"Left out the worker {address}: {reason}")
                else:
                    self._fit[address] = threads[address]

    def _flaw(self, future: Any, oracle: Oracle) -> str:
        try:
            return self._counted(future.result(), oracle)
        except Exception as problem:
            return str(problem) or repr(problem)
