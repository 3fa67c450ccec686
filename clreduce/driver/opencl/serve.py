"""The worker process: it loads one driver, and runs the cases that it is sent."""

import gc
import json
import os
import pickle
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NoReturn

import pyopencl as cl

from clreduce.case.memory import Buffer, SubBuffer
from clreduce.case.model import Case, Program
from clreduce.case.sequence.effort import needs_version_2
from clreduce.case.steps import Build, Compile, Launch, MemoryArgument
from clreduce.driver.codes import is_build_failure
from clreduce.driver.opencl.exact import CallFailed
from clreduce.driver.opencl.host import Host, Session
from clreduce.driver.opencl.probe import describe
from clreduce.driver.pocl.prelude import Prelude
from clreduce.driver.protocol import Request, Settings
from clreduce.errors import InputError
from clreduce.syntax.source import Source
from clreduce.system.folders import writing
from clreduce.system.heap import shift_heap, zero_new_blocks
from clreduce.system.loader import flush_c_streams, hide_other_drivers
from clreduce.system.processes import CAN_FORK, run_forked
from clreduce.system.stacks import StackWriter

_WARM_UP_SOURCE = Source("warm.cl", "kernel void warm(global uchar *o) { *o = 1; }")
_WARM_UP = Case(
    (Program("warm", (_WARM_UP_SOURCE,)),),
    (Build("warm"), Launch("warm", "warm", (1,), (1,), (MemoryArgument("o"),))),
    (Buffer("o", "uchar", 2),),
)


class Server:
    def __init__(self, settings: Settings, requests: BinaryIO, events: int) -> None:
        self._settings, self._requests, self._events = settings, requests, events
        self._mode, self._scratch = settings.mode, settings.scratch
        self._stacks = StackWriter(self._scratch / "stack")
        self._prelude = (
            Prelude(settings.library, self._scratch) if self._mode.short_prelude else None
        )
        self._step = self._compiler_said = 0
        self._had_error = False
        self._failed_hosts: list[Host] = []

    def serve(self) -> NoReturn:
        with self._reporting_failures():
            session = self._open_session()
            if self._mode.warm:
                self._warm_up(session)
            else:
                self._stacks.keep_armed()
            # Otherwise a collection in a copy would touch, and so duplicate, all of Python's pages.
            gc.freeze()
            while True:
                if self._mode.fork:
                    self._say("ended", run_forked(lambda: self._answer_and_exit(session)))
                else:
                    self._answer(session)

    @contextmanager
    def _reporting_failures(self) -> Iterator[None]:
        """Our own failures must never be taken for the driver's crashes."""
        try:
            yield
        except Exception as error:
            expected = isinstance(error, InputError | OSError | cl.Error)
            self._say("failed", (str(error) if expected else traceback.format_exc())[-2000:])
            os._exit(1)

    def _say(self, *event: object) -> None:
        os.write(self._events, json.dumps(event).encode() + b"\n")

    def _open_session(self) -> Session:
        by_name = {(p.name.strip(), p.version.strip()): p for p in reversed(cl.get_platforms())}
        devices = by_name[self._settings.platform, self._settings.version].get_devices()
        if (last := max(self._settings.devices)) >= len(devices):
            raise InputError(f"it has no device {last}. Choose others with --device.")
        session = Session([devices[index] for index in self._settings.devices])
        if all(device.type & cl.device_type.CPU for device in session.devices):
            self._stacks.add_signal_stacks()
        return session

    def _warm_up(self, session: Session) -> None:
        self._say("warming")
        self._fit_prelude(_WARM_UP)
        host = Host(session, _WARM_UP, lambda call: None, lambda log: None)
        with suppress(cl.Error, CallFailed):
            for position in range(2 if self._mode.launch else 1):
                host.play(position)

    def _fit_prelude(self, case: Case) -> None:
        if self._prelude:
            options = (step.options for step in case.steps if isinstance(step, Build | Compile))
            self._prelude.fit(case.programs, " ".join(options))

    def _answer_and_exit(self, session: Session) -> NoReturn:
        """The copy reads the case itself, so that every copy starts from the same heap."""
        with self._reporting_failures():
            self._answer(session)
            for _ in range(self._mode.cases_per_fork - 1):
                self._answer(Session(session.devices))
        os._exit(0)

    def _answer(self, session: Session) -> None:
        flush_c_streams()
        self._say("ready")
        request: Request | None = pickle.load(self._requests)
        if request is None:
            os._exit(0)
        self._fit_prelude(request.case)
        if request.repeat and CAN_FORK:
            shift_heap(request.repeat)
        if request.outputs and self._mode.zeroed_heap:
            zero_new_blocks()
        self._say("started", os.getpid())
        host, code = Host(session, request.case, self._enter, self._log, request.rebuild), 0
        try:
            self._play(host, request)
        except (cl.Error, CallFailed) as error:
            code = error.code
            if needs_version_2(request.case):
                # Commands may still be running on the host's arrays, or hold up the plain queues.
                self._failed_hosts.append(host)
                session.renew_queues()
        flush_c_streams()
        self._had_error = not is_build_failure(code) and bool(
            code or os.fstat(2).st_size > self._compiler_said
        )
        self._say("answers", host.sub_group_sizes, host.kernel_group_limit)
        self._say("done", code, time.perf_counter())
        if self._mode.fork and (self._mode.cases_per_fork == 1 or self._had_error):
            os._exit(0)  # Releasing the case's objects would only take time.

    def _play(self, host: Host, request: Request) -> None:
        self._step = self._compiler_said = 0
        for position in range(len(request.case.steps)):
            self._step = position
            host.play(position)
            if position == 0 and isinstance(request.case.steps[0], Build):
                self._compiler_said = os.fstat(2).st_size  # Such as "1 warning generated."
        self._say("reading")
        host.end()
        kept = {item.name for item in host.plan.kept}
        for index, item in enumerate(request.case.memory if request.outputs else ()):
            if item.name in kept and not isinstance(item, SubBuffer):
                path = self._scratch / f"output-{index}"
                with writing(path), path.open("wb") as file:
                    file.writelines(host.objects.read(item))
        host.release()

    def _enter(self, call: str) -> None:
        flush_c_streams()
        self._stacks.arm()
        self._say("call", call, self._step, time.perf_counter())

    def _log(self, text: str) -> None:
        path = self._scratch / "log"
        with writing(path), path.open("ab") as file:
            file.write(text.encode())


def main() -> None:
    hide_other_drivers()
    if sys.argv[1:2] == ["describe"]:
        describe(*sys.argv[2:])
    requests, events = os.fdopen(os.dup(0), "rb"), os.dup(1)
    settings: Settings = pickle.load(requests)
    # The driver gets standard streams of its own, and cannot disturb ours.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(settings.scratch / "printed", os.O_WRONLY | os.O_APPEND), 1)
    Server(settings, requests, events).serve()
