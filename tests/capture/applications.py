"""Builds and records the applications in apps/."""

import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from clreduce.capture.application import Settings, record
from clreduce.capture.recording import read_recording
from clreduce.driver.devices import platforms
from clreduce.driver.pool import Driver
from clreduce.system.processes import children

APPS = Path(__file__).with_name("apps")


def embedded_pocl():
    """The library that works on this processor, which may not be the one that PyOpenCL finds."""
    return next(p.library for p in platforms() if p.is_pocl and p.library)


def scene(name, *arguments, platform="oclgrind"):
    command = [sys.executable, str(APPS / "scenes.py"), platform, name, *map(str, arguments)]
    on_pocl = platform == "portable"
    return ["env", f"OCL_ICD_VENDORS={embedded_pocl()}", *command] if on_pocl else command


def host(folder, source, dlopen=False):
    """The command that runs the source on the embedded PoCL, through the system's loader."""
    (folder / "vendors").mkdir()
    (folder / "vendors/pocl.icd").write_text(embedded_pocl())
    (folder / "app.cl").write_text(source)
    linking = ["-DDLOPEN", "-ldl"] if dlopen else ["-l:libOpenCL.so.1"]
    subprocess.run(["cc", APPS / "host.c", "-o", folder / "host", *linking], check=True)
    variables = f"OCL_ICD_VENDORS={folder / 'vendors'}", f"POCL_CACHE_DIR={folder / 'cache'}"
    return ["env", *variables, str(folder / "host"), str(folder / "app.cl")]


@cache
def _runtime():
    program = Path(tempfile.mkdtemp(dir=children().scratch), "runtime")
    subprocess.run(["cc", APPS / "runtime.c", "-o", program, "-lOpenCL"], check=True)
    return str(program)


def runtime(name, *arguments, platform="Intel"):
    """The command that runs a scene of apps/runtime.c."""
    return [_runtime(), platform, name, *map(str, arguments)]


def recorded(folder, command, **settings):
    record(command, folder / "recording", Settings(**settings))
    return read_recording(folder / "recording")


@contextmanager
def interrupted_when_launching(out, number):
    """Presses Ctrl-C once that launch is in the recording."""
    done = threading.Event()

    def watch():
        while not done.wait(0.1):
            if len(read_recording(out / "recording").launches) >= number:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                return

    threading.Thread(target=watch).start()
    try:
        yield
    finally:
        done.set()


def outputs_of(case):
    with Driver(case.context, 1) as driver:
        observation = driver.run(case, timeout=120, outputs=True)
    assert observation.outcome == "ok", observation
    return observation.outputs
