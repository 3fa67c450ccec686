"""Runs the tests and checks of a search on threads, and remembers their verdicts."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from threading import Event
from typing import Any, Generic

from clreduce.engine.space import C, Measured

INTERESTING = "interesting"
Check = Callable[[Event], str]
"""Gives `INTERESTING`, or why not. Once the event is set, its answer no longer matters."""
Test = Callable[[C, Event], str | Check]
"""Like a check. For a case that is interesting so far, it may give the check that remains."""


class Tests(Generic[C]):
    """Candidates go by their keys."""

    def __init__(self, test: Test[C], jobs: int, verdicts: Mapping[str, str]) -> None:
        self.verdicts = dict(verdicts)
        """Here a candidate whose check remains is `INTERESTING`."""
        self._test, self._jobs = test, jobs
        self._threads = ThreadPoolExecutor(jobs)
        self._running: dict[Future[str | Check], tuple[str, Event]] = {}
        self._checks: dict[str, Check | Future[str]] = {}
        self._checking: set[Future[str]] = set()
        self._awaited: set[str] = set()
        self._closed = Event()

    def close(self) -> None:
        self._closed.set()
        self.cancel_all_but(())
        self._threads.shutdown(cancel_futures=True)

    def start(self, candidate: Measured[C]) -> None:
        """Does nothing where no job is free."""
        if len(self._running) + len(self._checking) < self._jobs:
            self._start(candidate)

    def _start(self, candidate: Measured[C]) -> None:
        under_way = (key for key, cancel in self._running.values() if not cancel.is_set())
        if candidate.key not in self.verdicts and candidate.key not in under_way:
            cancel = Event()
            future = self._threads.submit(self._test, candidate.case, cancel)
            self._running[future] = candidate.key, cancel

    def cancel_all_but(self, wanted: Collection[str]) -> None:
        """Those that `tested` has asked for go on, too."""
        for key, cancel in self._running.values():
            if self._closed.is_set() or (key not in wanted and key not in self._awaited):
                cancel.set()

    def tested(self, candidate: Measured[C]) -> str | None:
        """It starts the test, or has it wait for a job, and gives None meanwhile."""
        self._awaited.add(candidate.key)
        self._start(candidate)
        return self.verdicts.get(candidate.key)

    def needs_check(self, key: str) -> bool:
        """Whether the test put one off, even if it has been made since."""
        return key in self._checks

    def checked(self, candidate: Measured[C]) -> str | None:
        """The same for the test and then its check."""
        verdict, check = self.tested(candidate), self._checks.get(candidate.key)
        if verdict != INTERESTING or check is None:
            return verdict
        if not isinstance(check, Future):
            check = self._checks[candidate.key] = self._threads.submit(check, self._closed)
            self._checking.add(check)
        return check.result() if check.done() else None

    def has_news(self) -> bool:
        return any(future.done() for future in self._running)

    def collect(self) -> None:
        """Waits a moment for a test or a check to end."""
        futures: list[Future[Any]] = [*self._running, *self._checking]
        done, _ = wait(futures, timeout=0.2, return_when=FIRST_COMPLETED)
        self._checking -= done
        for future in done & self._running.keys():
            key, cancel = self._running.pop(future)
            if cancel.is_set():
                continue
            verdict = future.result()
            self.verdicts[key] = verdict if isinstance(verdict, str) else INTERESTING
            if not isinstance(verdict, str):
                self._checks[key] = verdict
