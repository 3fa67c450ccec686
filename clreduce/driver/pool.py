"""A driver as the other packages see it: something that runs cases, many at a time."""

import os
import shutil
import threading
import time
from dataclasses import replace
from types import MappingProxyType
from typing import Self

from clreduce.case.contents import total_size
from clreduce.case.model import Case, Context
from clreduce.driver.devices import platform_of
from clreduce.driver.early import early_workers
from clreduce.driver.modes import FRESH, safe_mode
from clreduce.driver.observation import Observation
from clreduce.driver.protocol import ExecutionMode, Request
from clreduce.driver.watch import Limits
from clreduce.driver.worker import StartFailed, Worker
from clreduce.errors import DeviceError, InputError
from clreduce.syntax.source import Source
from clreduce.system import Cancelled as Cancelled
from clreduce.system import usable_cores
from clreduce.system.folders import require_disk_space
from clreduce.system.processes import Variables
from clreduce.system.timing import count_run
from clreduce.system.usage import memory_per_run

_ATTEMPTS = 3


class Driver:
    """Up to `jobs` runs at a time on one platform, from any threads. Workers start when needed."""

    def __init__(
        self,
        context: Context,
        jobs: int,
        environment: Variables = MappingProxyType({}),
        role: str = "driver",
    ) -> None:
        """`role` is what its time counts as."""
        self._role = role
        self.context, self.jobs = context, jobs
        self.platform = platform_of(context)
        self.runs = 0
        """The cases that the driver has been given, cancelled ones included."""
        self.mode = self.safe_mode = safe_mode(self.platform)
        self.warms_up = True
        """If not, a worker that is needed at once skips its warm-up."""
        self._environment = dict(environment)
        self._memory = memory_per_run(jobs)
        self._slots = threading.Semaphore(jobs)
        self._lock = threading.Lock()
        self._idle = [] if environment else early_workers(context)
        self._fresh: list[Worker] = []
        """Started ahead of the runs that ask for a fresh process."""
        self._ahead: list[Worker] = []
        """Started for another mode."""
        self._busy: set[Worker] = set()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends all workers. Runs that are under way raise `Cancelled`."""
        with self._lock:
            self._closed = True
            idle = self._idle + self._fresh + self._ahead
            self._idle, self._fresh, self._ahead = [], [], []
            for worker in self._busy:
                worker.kill()
        for worker in idle:
            worker.close()

    def run(
        self,
        case: Case,
        *,
        timeout: float,
        memory: int | None = None,
        outputs: bool = False,
        fresh: bool = False,
        repeat: int = 0,
        rebuild: bool = True,
        cancel: threading.Event | None = None,
    ) -> Observation:
        """`timeout` limits each call, and `memory` the process. `fresh` runs as `repro.c` would.

        See `Request` for the rest.
        """
        # The host's copy of the buffers and the driver's are no sign of a leak.
        limits = Limits(timeout, (memory or self._memory) + 2 * total_size(case.memory), cancel)
        request = Request(_without_extras(case), outputs, repeat, rebuild)
        devices = (case.context or self.context).devices
        return self._run(request, devices, limits, FRESH if fresh else None)

    def use_mode(self, mode: ExecutionMode) -> None:
        with self._lock:
            self.mode = mode
            waiting = self._idle + self._ahead
            self._idle, self._ahead = [worker for worker in waiting if worker.mode == mode], []
        for worker in waiting:
            if worker.mode != mode:
                worker.close()

    def prepare(self, workers: int = 1, fresh: int = 0) -> None:
        """Starts workers ahead of their need. Each of the fresh ones is replaced as it is taken."""
        devices = self.context.devices
        with self._lock:
            missing = range(min(workers, self.jobs) - len(self._idle) - len(self._busy))
            self._idle += [self._new_worker(devices, self.mode, workers == 1) for _ in missing]
            self._fresh += [
                self._new_worker(devices, FRESH) for _ in range(len(self._fresh), fresh)
            ]

    def prepare_for(self, mode: ExecutionMode, workers: int) -> None:
        """Starts workers for the mode that will probably be used next."""
        with self._lock:
            self._ahead += [self._new_worker(self.context.devices, mode) for _ in range(workers)]

    def _run(
        self, request: Request, devices: tuple[int, ...], limits: Limits, mode: ExecutionMode | None
    ) -> Observation:
        with self._slots:
            for _ in range(_ATTEMPTS):
                try:
                    observation = self._attempt(request, devices, limits, mode)
                except StartFailed as error:
                    cause = error
                    if error.while_warming and self.mode == self.safe_mode:
                        # A driver that fails on every program must fail on the user's, not ours.
                        self.safe_mode = replace(self.safe_mode, warm=False, fork=False)
                        self.use_mode(self.safe_mode)
                else:
                    self._check_linker(observation)
                    return observation
        require_disk_space()
        raise DeviceError(
            f"A worker for {self.platform.name} cannot start ({cause}). "
            "See whether `clreduce devices` lists the device, or try fewer --jobs."
        )

    def _attempt(
        self, request: Request, devices: tuple[int, ...], limits: Limits, mode: ExecutionMode | None
    ) -> Observation:
        self._check_wanted(limits)
        worker = self._take(devices, mode)
        before, started, hangs = worker.runs, time.monotonic(), False
        try:
            observation = worker.run(request, limits)
            hangs = observation.outcome == "hang"
        finally:
            count_run(self._role, time.monotonic() - started, worker.take_cpu_seconds(), hangs)
            self._put_back(worker, worker.runs - before)
        self._check_wanted(limits)
        return observation

    def _check_wanted(self, limits: Limits) -> None:
        if self._closed or (limits.cancel and limits.cancel.is_set()):
            raise Cancelled

    def _new_worker(
        self, devices: tuple[int, ...], mode: ExecutionMode, is_needed: bool = False
    ) -> Worker:
        return Worker(
            self.platform, devices, mode, self._environment, is_needed and not self.warms_up
        )

    def _take(self, devices: tuple[int, ...], mode: ExecutionMode | None) -> Worker:
        with self._lock:
            fitting = [idle for idle in self._idle if idle.devices == devices]
            if mode and self._fresh and devices == self.context.devices:
                self._fresh.append(self._new_worker(devices, FRESH))
                worker = self._fresh.pop(0)
            elif mode or not fitting:
                worker = self._new_worker(devices, mode or self.mode, is_needed=True)
            else:
                worker = max(fitting, key=lambda idle: idle.has_started)
                self._idle.remove(worker)
            self._busy.add(worker)
        return worker

    def _put_back(self, worker: Worker, runs: int) -> None:
        with self._lock:
            self.runs += runs
            self._busy.remove(worker)
            if worker.mode == self.mode and not self._closed:
                if worker.reusable:
                    self._idle.append(worker)
                    if len(self._idle) + len(self._busy) <= 2 * self.jobs:
                        return
                    # The one unused for longest, whose devices the cases have probably dropped.
                    worker = self._idle.pop(0)
                elif runs and self.warms_up:
                    self._start_spares(worker.devices)
        worker.close()

    def _start_spares(self, devices: tuple[int, ...]) -> None:
        """Replaces a lost worker at once. Idle cores warm up one more, as losses come in runs."""
        wanted = min(2 * self.jobs, max(self.jobs, usable_cores()))
        for _ in range(min(2, wanted - len(self._idle) - len(self._busy))):
            self._idle.append(self._new_worker(devices, self.mode))

    def _check_linker(self, observation: Observation) -> None:
        path = self._environment.get("PATH", os.environ.get("PATH"))
        if "Final linking of kernel" not in observation.messages:
            return
        if "cannot find -l" in observation.messages or not shutil.which("ld", path=path):
            raise InputError(
                "PoCL needs the system's linker `ld` and libgcc to launch a kernel. "
                "Install them, on Debian with `apt install binutils gcc`."
            )


def _without_extras(case: Case) -> Case:
    """The case without what the driver never sees, which can be large."""
    programs = tuple(
        replace(program, files=tuple(Source(file.name, file.text) for file in program.files))
        for program in case.programs
    )
    return Case(programs, case.steps, case.memory)
