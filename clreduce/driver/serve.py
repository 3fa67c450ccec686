"""The worker process: it loads one driver, and runs the cases that it is sent."""

import gc
import json
import os
import pickle
import time
import traceback
from contextlib import suppress
from dataclasses import astuple
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NoReturn

import pyopencl as cl

from clreduce.case.memory import Buffer, SubBuffer
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Compile, Launch, MemoryArgument
from clreduce.driver.exact import CallFailed
from clreduce.driver.host import Host, Session
from clreduce.driver.observation import Frame
from clreduce.driver.prelude import Prelude
from clreduce.driver.protocol import Request, Settings
from clreduce.driver.system.guardian import remove_folder
from clreduce.driver.system.loader import flush_c_streams, hide_other_drivers
from clreduce.driver.system.processes import in_a_copy
from clreduce.driver.system.stacks import Tracer
from clreduce.errors import InputError
from clreduce.syntax.source import Source

_WARM_UP_SOURCE = Source("warm.cl", "kernel void warm(global int *o) { o[get_global_id(0)] = 1; }")
_WARM_UP = Case(
    (Program("warm", (_WARM_UP_SOURCE,)),),
    (Build("warm"), Launch("warm", "warm", (2,), (2,), (MemoryArgument("o"),))),
    (Buffer("o", "int", 2),),
)


class Server:
    def __init__(self, settings: Settings, events: int) -> None:
        self._settings, self._events, self._way = settings, events, settings.way
        self._tracer = Tracer(settings.scratch / "cache", self._report_signal)
        self._prelude = (
            Prelude(settings.library, settings.scratch) if self._way.short_prelude else None
        )
        self._step = 0
        # A context on a GPU takes seconds to make, and much of the card's memory to keep.
        self._session = lru_cache(maxsize=2)(self._new_session)

    def serve(self, requests: BinaryIO) -> None:
        self._session(self._settings.devices)
        while True:
            self._clear_scratch()
            flush_c_streams()
            self._say("ready")
            self._answer(pickle.load(requests))

    def _say(self, *event: object) -> None:
        os.write(self._events, json.dumps(event).encode() + b"\n")

    def _report_signal(self, name: str, frame: Frame | None) -> None:
        self._say("signal", name, frame and astuple(frame))

    def _new_session(self, indexes: tuple[int, ...]) -> Session:
        wanted = (self._settings.platform, self._settings.version)
        platform = next(
            p for p in cl.get_platforms() if (p.name.strip(), p.version.strip()) == wanted
        )
        devices = platform.get_devices()
        if max(indexes) >= len(devices):
            raise InputError(f"it has no device {max(indexes)}")
        session = Session([devices[index] for index in indexes])
        if all(device.type == cl.device_type.CPU for device in session.devices):
            self._tracer.adopt_threads()
        if self._way.warm:
            self._warm_up(session)
        else:
            self._tracer.keep_armed()
        # Otherwise a collection in a copy would touch, and so duplicate, all of Python's pages.
        gc.freeze()
        return session

    def _warm_up(self, session: Session) -> None:
        self._say("warming")
        self._fit_prelude(_WARM_UP)
        host = Host(session, _WARM_UP, lambda call: None, lambda log: None)
        with suppress(cl.Error, CallFailed):
            # A copy inherits what a launch sets up. Other workers do that work once anyway.
            for step in _WARM_UP.steps[: 2 if self._way.launch else 1]:
                host.play(step)
        flush_c_streams()

    def _fit_prelude(self, case: Case) -> None:
        if self._prelude:
            options = (step.options for step in case.steps if isinstance(step, Build | Compile))
            self._prelude.fit(case.programs, " ".join(options))

    def _answer(self, request: Request) -> None:
        session = self._session(request.devices)
        self._fit_prelude(request.case)
        for stream in (1, 2):
            # What starting up has printed is no part of the case.
            os.ftruncate(stream, 0)
            os.lseek(stream, 0, os.SEEK_SET)
        if self._way.fork:
            self._say("ended", in_a_copy(lambda: self._run_and_exit(session, request)))
        else:
            self._run(session, request)

    def _run_and_exit(self, session: Session, request: Request) -> NoReturn:
        try:
            self._kept = self._run(session, request)  # Releasing its objects would only take time.
        except Exception as error:
            self.give_up(error)
        os._exit(0)

    def _run(self, session: Session, request: Request) -> Host:
        self._say("started", os.getpid())
        case, code, self._step = request.case, 0, 0
        host = Host(session, case, self._enter, self._log)
        try:
            for self._step, step in enumerate(case.steps):
                host.play(step)
            self._say("reading")
            objects = host.objects
            if request.outputs:
                for index, item in enumerate(case.memory):
                    if not isinstance(item, SubBuffer):
                        (self._settings.scratch / f"output-{index}").write_bytes(objects.read(item))
        except (cl.Error, CallFailed) as error:
            code = error.code
        flush_c_streams()
        self._say("done", code, time.perf_counter())
        return host

    def _enter(self, call: str) -> None:
        flush_c_streams()
        self._tracer.arm()
        self._say("call", call, self._step, time.perf_counter())

    def _log(self, text: str) -> None:
        with (self._settings.scratch / "log").open("ab") as file:
            file.write(text.encode())

    def _clear_scratch(self) -> None:
        for path in (*Path().iterdir(), *(self._settings.scratch / "cache").glob("*")):
            if path.is_dir():
                remove_folder(path)
            else:
                with suppress(OSError):
                    path.unlink()

    def give_up(self, error: Exception) -> NoReturn:
        """Ends in a way that cannot be taken for the driver's crash."""
        expected = isinstance(error, InputError | OSError | cl.Error)
        self._say("failed", (str(error) if expected else traceback.format_exc())[-2000:])
        os._exit(1)


def main() -> None:
    hide_other_drivers()
    requests, events = os.fdopen(os.dup(0), "rb"), os.dup(1)
    settings: Settings = pickle.load(requests)
    # The driver gets standard streams of its own, and cannot disturb ours.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(settings.scratch / "printed", os.O_WRONLY | os.O_APPEND), 1)
    server = Server(settings, events)
    try:
        server.serve(requests)
    except Exception as error:
        server.give_up(error)
