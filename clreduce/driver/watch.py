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
from clreduce.system.stacks import ask_for_stack, signal_in_hand
from clreduce.system.usage import Stopwatch, resident_memory
from clreduce.system.watchdog import kill_tree

_TRACE_SECONDS = 1.0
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
    ) -> None:
        self._pid, self._limits, self._scratch = pid, limits, scratch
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
            if now - ticked >= TICK:
                self._enforce(measure_scratch=int(now) > int(ticked))
                ticked = now
        return record

    def _enforce(self, measure_scratch: bool) -> None:
        record, limits = self._record, self._limits
        self._trim_output()
        record.peak_memory = max(record.peak_memory, resident_memory(self._pid))
        if record.peak_memory > limits.memory or (measure_scratch and overflows(self._scratch)):
            self._stopwatch.read()
            record.close("memory")
        elif self._stopwatch.exceeds(limits.seconds):
            record.signal = record.signal or signal_in_hand(self._pid)
            record.close("crash" if record.signal else "hang")
        else:
            return
        if not (ask_for_stack(self._pid, self._stopwatch.busiest) and self._ends(_TRACE_SECONDS)):
            self._kill()

    def _kill(self) -> None:
        kill_tree(self._pid)
        self._ends(_DYING_SECONDS)

    def _ends(self, seconds: float) -> bool:
        """Takes the last events of a run that was told to end, and says whether it has."""
        stopwatch = Stopwatch(self._pid)
        while True:
            match self._next_event(TICK):
                case None if stopwatch.exceeds(seconds):
                    return False
                case ["signal", *_] as event:
                    self._record.add(event)
                case ["ended" | "died", _]:
                    return True
