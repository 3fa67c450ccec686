"""Our side of one worker process: starts it, watches its runs, and ends it."""

import json
import pickle
import subprocess
import threading
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from queue import Empty, SimpleQueue

from clreduce.driver.devices import Platform
from clreduce.driver.environment import WORKER, driver_environment
from clreduce.driver.observation import Observation
from clreduce.driver.pocl.prelude import linked_library, quick_linker
from clreduce.driver.protocol import Event, ExecutionMode, Request, Settings
from clreduce.driver.record import Record
from clreduce.driver.watch import HANDLER_SECONDS, Limits, Watch
from clreduce.errors import DeviceError, InputError
from clreduce.system import Cancelled, scratch_folder
from clreduce.system.commands import OUTPUT_LIMIT, TICK, temporary_files_in
from clreduce.system.folders import require_disk_space
from clreduce.system.forkserver import Call, Forked
from clreduce.system.processes import Variables, cause_of_death, children, python_running
from clreduce.system.spool import Spool
from clreduce.system.stacks import StackFile
from clreduce.system.usage import Stopwatch, cpu_seconds_of_tree, resident_memory
from clreduce.system.watchdog import remove_folder

START_SECONDS = 90.0
"""Sixteen workers that open one GPU at the same time wait for each other."""
PRINTED_LIMIT = 32 << 20
_GROWTH_LIMIT = 512 << 20


class StartFailed(Exception):
    """The worker died or hung before it began the case."""

    def __init__(self, cause: str, while_warming: bool) -> None:
        super().__init__(cause)
        self.while_warming = while_warming


class Worker:
    def __init__(
        self,
        platform: Platform,
        devices: tuple[int, ...],
        mode: ExecutionMode,
        environment: Variables,
        skips_warm_up: bool = False,
    ) -> None:
        """Starts the process, and does not wait for it."""
        self.mode, self.devices, self._platform = mode, devices, platform
        self.reusable = True
        self._born, self._start_seconds = time.monotonic(), 0.0
        self.runs = 0
        self._warming = self._is_used_copy = False
        self._first_size, self._cpu_seconds = 0, 0.0
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._held = ExitStack()
        scratch = self._scratch = self._held.enter_context(scratch_folder())
        for name in ("work", "tmp"):
            (scratch / name).mkdir()
        self._log, self._printed, self._messages = self._spools = [
            self._held.enter_context(closing(Spool(scratch / name, limit)))
            for name, limit in (
                ("log", OUTPUT_LIMIT),
                ("printed", PRINTED_LIMIT),
                ("messages", OUTPUT_LIMIT),
            )
        ]
        stack = StackFile(scratch / "stack", kernels=scratch / "cache")
        self._stack = self._held.enter_context(closing(stack))
        icd = linked_library(platform.icd, scratch) if mode.short_prelude else platform.icd
        variables = {
            **driver_environment(icd, scratch),
            **temporary_files_in(scratch / "tmp"),
            **(quick_linker(scratch) if mode.short_prelude else {}),
            **environment,
            **dict(mode.environment),
        }
        streams = (subprocess.PIPE, subprocess.PIPE, self._messages.file)
        # Copies of one process share its addresses, on which a driver's behaviour may depend.
        command = Call(WORKER) if mode.reuse else python_running(Call(WORKER))
        self._process = children().start(command, scratch / "work", variables, streams)
        self._held.callback(children().end, self._process)
        threading.Thread(target=self._listen, daemon=True).start()
        mode = replace(mode, warm=False) if skips_warm_up and not mode.fork else mode
        self._send(Settings(platform.name, platform.version, platform.icd, devices, mode, scratch))

    @property
    def has_started(self) -> bool:
        return self._start_seconds > 0

    def take_cpu_seconds(self) -> float:
        """Since the last call. 0 for a child of ours, which the system counts."""
        if not isinstance(self._process, Forked):
            return 0.0
        before, used = self._cpu_seconds, cpu_seconds_of_tree(self._process.pid)
        self._cpu_seconds = max(before, used, self._process.cpu_seconds)
        return self._cpu_seconds - before

    def kill(self) -> None:
        """For other threads than the one that runs a case on it."""
        children().end(self._process)

    def close(self) -> None:
        self.reusable = False
        self._held.close()
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                # A kernel that writes out of bounds can garble anything in its process.
                with suppress(ValueError):
                    event = json.loads(line)
                    if event == ["ready"] and not self.has_started:
                        self._start_seconds = time.monotonic() - self._born
                    self._events.put(event)
        self._events.put(["died", self._process.wait()])

    def _send(self, message: Settings | Request | None) -> None:
        assert self._process.stdin
        with suppress(OSError):  # Its death is reported by `_listen`.
            pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()

    def _next_event(self, seconds: float) -> Event | None:
        try:
            event = self._events.get(timeout=seconds)
        except Empty:
            return None
        if event[0] == "ended":
            self._is_used_copy = False
        if event[0] in ("died", "failed"):
            self.reusable = False
        if event[0] == "failed":
            require_disk_space()
            raise (InputError if self.runs else DeviceError)(
                f"Cannot run a case on {self._platform.name}: {event[1]}"
            )
        return event

    def run(self, request: Request, limits: Limits) -> Observation:
        self._await("ready", limits.memory, limits.cancel)
        if request.repeat and self._is_used_copy:
            self._send(None)
            self._await("ready", limits.memory, None)
        # From here until the run is over, an exception leaves the worker in the middle of it.
        self.reusable = False
        self._clear_scratch()
        self._send(request)
        _, pid = self._await("started", limits.memory, None)
        self.runs += 1
        self._is_used_copy = self.mode.fork
        # A cancelled run may go on for as long as a new worker would take to start.
        grace = self._start_seconds if self.mode.warm and not self.mode.fork else 0
        watch = Watch(pid, limits, self._next_event, self._trim, self._scratch, self._stack)
        record = watch.follow(grace)
        require_disk_space(but_for=self._scratch)
        log, printed, messages = (spool.take() for spool in self._spools)
        outputs = self._take_outputs(request)
        self._stack.clear()
        survived = self.mode.fork or self._can_be_reused(record, messages)
        self.reusable = survived and self._process.poll() is None
        if record.outcome is None:
            raise Cancelled
        return record.observation(log, printed, messages, outputs if record.outcome == "ok" else {})

    def _clear_scratch(self) -> None:
        """Removes what starting up and earlier cases have printed and written."""
        for spool in self._spools:
            spool.take()
        for folder in ("work", "cache"):
            for path in (self._scratch / folder).glob("*"):
                if path.is_dir():
                    remove_folder(path)
                else:
                    with suppress(OSError):
                        path.unlink()

    def _await(self, kind: str, memory: int, cancel: threading.Event | None) -> Event:
        stopwatch = Stopwatch(self._process.pid)
        while True:
            match self._next_event(TICK):
                case [name, *_] as event if name == kind:
                    self._warming = False
                    return event
                case ["warming"]:
                    self._warming = True
                case ["ended", _] if kind == "ready":
                    self._stack.clear()  # It is the copy that ran the case before.
                case ["died" | "ended", returncode]:
                    raise self._start_failed(self._stack.signal() or cause_of_death(returncode))
                case None if cancel and cancel.is_set():
                    raise Cancelled
                case None:
                    self._trim()
                    signal = self._stack.signal()
                    if stopwatch.exceeds(HANDLER_SECONDS if signal else START_SECONDS):
                        raise self._start_failed(signal or "it hangs")
                    if resident_memory(self._process.pid) > max(memory, 2 << 30):
                        raise self._start_failed("it eats all memory")

    def _start_failed(self, cause: str) -> StartFailed:
        self.reusable = False
        messages = self._messages.take().strip()[-500:]
        return StartFailed(f"{cause}: {messages}" if messages else cause, self._warming)

    def _trim(self) -> None:
        for spool in self._spools:
            spool.trim()

    def _take_outputs(self, request: Request) -> dict[str, bytes]:
        outputs = {}
        for index, item in enumerate(request.case.memory if request.outputs else ()):
            path = self._scratch / f"output-{index}"
            if path.exists():
                outputs[item.name] = path.read_bytes()
                path.unlink()
        return outputs

    def _can_be_reused(self, record: Record, messages: str) -> bool:
        size = resident_memory(self._process.pid)
        self._first_size = self._first_size or size
        # Oclgrind counts its reports over the life of the process, and falls silent at 1,000.
        has_reported = self._platform.is_oclgrind and bool(messages)
        return (
            self.mode.reuse
            and record.driver_still_usable
            and not has_reported
            and size < self._first_size + _GROWTH_LIMIT
        )
