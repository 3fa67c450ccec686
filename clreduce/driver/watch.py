"""Follows one run to its end, and ends it at its limits."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from clreduce.driver.protocol import Event
from clreduce.driver.record import Record
from clreduce.system.commands import TICK
from clreduce.system.folders import overflows
from clreduce.system.stacks import StackFile, ask_for_stack
from clreduce.system.usage import Stopwatch, resident_memory
from clreduce.system.watchdog import kill_tree

HANDLER_SECONDS = 1.0
"""After this long, a signal handler is taken to be stuck."""
_DYING_SECONDS = 10.0


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory: int
    cancel: threading.Event | None


class Watch:
    def __init__(
        self,
        pid: int,
        limits: Limits,
        next_event: Callable[[float], Event | None],
        trim_output: Callable[[], None],
        scratch: Path,
        stack: StackFile,
    ) -> None:
        self._pid, self._limits, self._scratch, self._stack = pid, limits, scratch, stack
        self._next_event, self._trim_output = next_event, trim_output
        self._record, self._stopwatch = Record(), Stopwatch(pid)

    def follow(self, grace: float) -> Record:
        """The record has no outcome if the run was cancelled and took more than `grace`."""
        record, cancel = self._record, self._limits.cancel
        started = ticked = time.monotonic()
        record.peak_memory = resident_memory(self._pid)
        while not record.outcome:
            if event := self._next_event(TICK / 4 if cancel else TICK):
                record.add(event)
                if event[0] == "call":
                    self._stopwatch.restart()
                continue
            now = time.monotonic()
            if cancel and cancel.is_set() and now - started >= grace:
                self._kill()
                break
            if now - ticked >= min(TICK, self._limits.seconds / 8):
                self._enforce(measure_scratch=int(now) > int(ticked))
                ticked = now
        if record.outcome == "crash":
            record.signal = self._stack.signal() or record.signal
        if record.outcome in ("crash", "hang", "memory"):
            record.frames = self._stack.frames()
        return record

    def _enforce(self, measure_scratch: bool) -> None:
        record, limits = self._record, self._limits
        self._trim_output()
        record.peak_memory = max(record.peak_memory, resident_memory(self._pid))
        if self._stack.signal():
            record.close("crash")
        elif record.peak_memory > limits.memory or (measure_scratch and overflows(self._scratch)):
            self._stopwatch.read()
            record.close("memory")
        elif self._stopwatch.exceeds(limits.seconds):
            record.close("hang")
        else:
            return
        is_ending = record.outcome == "crash" or ask_for_stack(self._pid, self._stopwatch.busiest)
        if not (is_ending and self._ends(HANDLER_SECONDS)):
            self._kill()

    def _kill(self) -> None:
        kill_tree(self._pid)
        self._ends(_DYING_SECONDS)

    def _ends(self, seconds: float) -> bool:
        """Waits for a run that is about to end, and says whether it has."""
        stopwatch = Stopwatch(self._pid)
        while True:
            match self._next_event(TICK):
                case None if stopwatch.exceeds(seconds):
                    return False
                case ["ended" | "died", _]:
                    return True
