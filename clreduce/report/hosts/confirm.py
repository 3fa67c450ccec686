"""Runs the host programs as their reader will: in a fresh process, without clreduce."""

import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from clreduce.case.model import Case
from clreduce.driver.devices import NO_DRIVER, Platform, platform_of, platforms, select
from clreduce.driver.environment import driver_environment
from clreduce.errors import InputError
from clreduce.oracle.failure import Failure
from clreduce.oracle.predicates import KINDS
from clreduce.oracle.predicates.predicate import HostEnding
from clreduce.report.hosts.patterns import posix_pattern
from clreduce.report.hosts.programs import host_files
from clreduce.system import Finished, run_command, scratch_folder
from clreduce.system.files import write_private
from clreduce.system.symbols import readable
from clreduce.system.toolchain import EXECUTABLE, OPENCL_LIBRARY, c_compiler

_COMPILE_SECONDS = 120.0
_RUN_SECONDS = 120.0
_FRAMES = 40

HostProgram = Literal["repro.c", "repro.py"]


@dataclass(frozen=True)
class HostRun:
    program: HostProgram
    failed: bool
    """Whether it showed this failure. Failing in another way does not count."""
    output: str
    returncode: int | None
    """Negative for a signal, and None if it had to be stopped."""
    why_python: str = ""
    """Why repro.c was not used, as a clause."""

    @property
    def tested(self) -> bool:
        """False where the program found no such platform, or too few devices."""
        return self.returncode != 2


def run_host(
    case: Case,
    failure: Failure,
    selector: str | None = None,
    program: HostProgram = "repro.c",
) -> HostRun:
    """Runs a host program on the case's platform, or on the one that is selected."""
    with _stage(case, failure, selector, program) as stage:
        finished = stage.run([], failure)
    failed = _shows(failure, finished)
    return HostRun(stage.program, failed, finished.output, finished.returncode, stage.why_python)


def backtrace(case: Case, failure: Failure) -> str | None:
    """gdb's view of the crash. None without gdb, or if the host program does not crash under it."""
    if not KINDS[failure.signature.kind].ends_process or not shutil.which("gdb"):
        return None
    commands = [
        "set debuginfod enabled off",
        # gdb would take half a second over all names of a large driver.
        "set demangle-style none",
        "set print frame-arguments presence",
        # PoCL catches this signal itself, so that kernels may divide by zero.
        *([] if failure.signature.detail == "SIGFPE" else ["handle SIGFPE nostop noprint pass"]),
        "run",
        f"backtrace {_FRAMES}",
    ]
    debugger = ["gdb", "-nx", "-batch", *(word for c in commands for word in ("-ex", c)), "--args"]
    with _stage(case, failure, None, "repro.c") as stage:
        output = stage.run(debugger, failure).output
    frames = re.findall(r"^#\d+ .*", output, re.MULTILINE)
    frames = [re.sub(r"\b_Z[\w.]+", lambda name: readable(name[0].encode()), f) for f in frames]
    # A file's folder says nothing about the bug, and much about the user's machine.
    return re.sub(r" (from|at) /.*/", r" \1 ", "\n".join(frames)) or None


@dataclass(frozen=True)
class _Stage:
    """A scratch folder in which a host program is ready to run."""

    folder: Path
    platform: Platform
    why_python: str

    @property
    def program(self) -> HostProgram:
        return "repro.py" if self.why_python else "repro.c"

    def run(self, prefix: list[str], failure: Failure) -> Finished:
        command = (
            [sys.executable, "-P", "repro.py"]
            if self.why_python
            else [str(self.folder / EXECUTABLE)]
        )
        selector = f"{self.platform.name} {self.platform.version}"
        seconds = failure.repeats * (_RUN_SECONDS + 3 * (failure.seconds or 0))
        with scratch_folder() as scratch:
            environment = driver_environment(self.platform.icd, scratch)
            return run_command([*prefix, *command, selector], self.folder, seconds, environment)


@contextmanager
def _stage(
    case: Case, failure: Failure, selector: str | None, program: HostProgram
) -> Iterator[_Stage]:
    platform = _platform(case, selector)
    with scratch_folder() as scratch:
        for name, data in host_files(case, failure).items():
            write_private(scratch / name, data.raw)
        why_python = "it was asked for" if program == "repro.py" else _compile(scratch, failure)
        yield _Stage(scratch, platform, why_python)


def _platform(case: Case, selector: str | None) -> Platform:
    context = case.context if selector is None else select(selector)
    if context:
        return platform_of(context)
    if not platforms():
        raise InputError(NO_DRIVER)
    return platforms()[0]


def _compile(scratch: Path, failure: Failure) -> str:
    """Compiles repro.c, or says what stands in the way."""
    signature = failure.signature
    if KINDS[signature.kind].searches and not posix_pattern(signature.detail):
        return "C has no regular expressions like this one"
    if not (compiler := c_compiler()):
        return "there is no C compiler"
    command = [*compiler, "-g", "-o", EXECUTABLE, "repro.c", *OPENCL_LIBRARY]
    finished = run_command(command, scratch, _COMPILE_SECONDS)
    if finished.returncode == 0:
        return ""
    if re.search(r"CL/cl\.h|-lOpenCL", finished.output):
        return "OpenCL's header or library for C is not installed"
    return "repro.c does not compile here"


def _shows(failure: Failure, finished: Finished) -> bool:
    if not finished.returncode:
        return False
    verdicts = re.findall(r"^(?:FAIL.*|PASS|Timeout \(.*)$", finished.output, re.MULTILINE)
    ending = HostEnding(finished.returncode, verdicts[-1] if verdicts else "")
    return KINDS[failure.signature.kind].is_shown_by_host(failure.signature, ending)
