"""Gathers a worker's events into an observation."""

import time
from collections.abc import Mapping
from typing import Literal

from clreduce.driver.observation import Observation
from clreduce.driver.protocol import Event
from clreduce.system.frame import Frame
from clreduce.system.processes import cause_of_death

Outcome = Literal["ok", "error", "crash", "hang", "memory"]
_EXHAUSTED = (-4, -5, -6, -9999)


class Record:
    def __init__(self) -> None:
        self.outcome: Outcome | None = None
        self.signal = ""
        self.peak_memory = 0
        self._error = self._kernel_group_limit = 0
        self._sub_group_sizes: tuple[int, ...] = ()
        self.frames: tuple[Frame, ...] = ()
        self._call, self._step = "", 0
        self._last_call_of_steps: str | None = None
        self._step_starts: list[float] = []
        self._steps_end: float | None = None
        self._end: float | None = None

    def add(self, event: Event) -> None:
        match event:
            case ["call", call, step, now]:
                self._call, self._step = call, step
                self._step_starts += [now] * (step + 1 - len(self._step_starts))
                if self._last_call_of_steps is not None:
                    self._steps_end = self._steps_end or now
            case ["answers", sizes, limit]:
                self._sub_group_sizes, self._kernel_group_limit = tuple(sizes), limit
            case ["reading"]:
                self._last_call_of_steps = self._call
            case ["done", error, now] if not self.outcome:
                self._error, self._end = error, now
                self.close("error" if error else "ok")
            case ["ended" | "died", returncode] if not self.outcome:
                self.signal = cause_of_death(returncode)
                self.close("crash")

    def close(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self._end = self._end or time.perf_counter()

    @property
    def driver_still_usable(self) -> bool:
        """After a kernel's fault, NVIDIA fails every later call of the process."""
        if self.outcome == "error":
            return not self._call.startswith("clEnqueue") and self._error not in _EXHAUSTED
        return self.outcome == "ok"

    def observation(
        self, log: str, printed: str, messages: str, outputs: Mapping[str, bytes]
    ) -> Observation:
        assert self.outcome and self._end
        # Whether outputs were asked for does not change what a good run reached.
        call = self._last_call_of_steps if self.outcome == "ok" else self._call
        starts = self._step_starts
        ends = [*starts[1:], self._steps_end or self._end]
        return Observation(
            self.outcome,
            call or "",
            self._step,
            self._error,
            self.signal,
            self.frames,
            log,
            printed,
            messages,
            outputs,
            seconds=self._end - starts[0] if starts else 0.0,
            step_seconds=tuple(end - start for start, end in zip(starts, ends, strict=False)),
            peak_memory=self.peak_memory,
            sub_group_sizes=self._sub_group_sizes,
            kernel_group_limit=self._kernel_group_limit,
        )
