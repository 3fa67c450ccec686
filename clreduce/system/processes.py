"""Child processes that do not outlive us, hear no Ctrl-C and dump no core."""

import atexit
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from clreduce.system import watchdog
from clreduce.system.forkserver import Call, Forked, Stream
from clreduce.system.locks import try_lock

Child = subprocess.Popen[bytes] | Forked
Command = Sequence[str | Path] | Call
"""A `Call` starts faster, as a copy of a process that has made the imports."""
Variables = Mapping[str, str | None]
"""Changes to our own environment. None takes a variable away."""

_SCRATCH_PREFIX = "clreduce-scratch-"
_READ_AT_START = ("LD_", "MALLOC_", "GLIBC_", "PYTHON")
"""The variables that a copy of a process would not heed."""

if sys.platform == "win32":
    import ctypes

    _OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}

    def _forbid_core_dumps() -> None:
        # SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX, which children inherit.
        ctypes.windll.kernel32.SetErrorMode(0x0001 | 0x0002)

else:
    import resource

    # Not a session of its own: Linux would give each its own share of the CPU, despite `nice`.
    _OWN_GROUP: dict[str, Any] = {"process_group": 0}

    def _forbid_core_dumps() -> None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


class Children:
    """Our children, their scratch space, and the watchdog that clears both away."""

    def __init__(self) -> None:
        _forbid_core_dumps()
        _remove_abandoned_scratch()
        self.scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX)).resolve()
        try_lock(self.scratch)
        self._mark = _new_mark()
        self._servers: dict[object, tuple[Child, socket.socket]] = {}
        self._lock = threading.Lock()
        self._watchdog = subprocess.Popen(
            [sys.executable, "-P", watchdog.__file__, self.scratch],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **_OWN_GROUP,
        )
        self._tell(f"+{self._mark}\n")
        atexit.register(self._stop_watchdog)

    def start(
        self,
        command: Command,
        cwd: Path,
        environment: Variables,
        streams: tuple[Stream, Stream, Stream],
    ) -> Child:
        """Starts a child, with `environment` on top of ours."""
        variables = self._variables(environment)
        child: Child | None = None
        if isinstance(command, Call) and CAN_FORK:
            # A new process will say what has killed the server.
            with suppress(ChildProcessError, ConnectionError):
                server = self.fork_server(command.module, environment)
                child = Forked(server, command, cwd, variables, streams)
        if child is None:
            argv = python_running(command) if isinstance(command, Call) else command
            named: dict[str, Any] = dict(zip(("stdin", "stdout", "stderr"), streams, strict=True))
            child = subprocess.Popen(argv, cwd=cwd, env=variables, **named, **_OWN_GROUP)
        self._tell(f"+{child.pid}\n")
        return child

    def fork_server(self, module: str, environment: Variables) -> socket.socket:
        """Starts the server for such calls unless it runs, and does not wait for it."""
        variables = self._variables(environment)
        key = module, frozenset(v for v in variables.items() if v[0].startswith(_READ_AT_START))
        with self._lock:
            if key not in self._servers or self._servers[key][0].poll() is not None:
                ours, theirs = socket.socketpair()
                argv = python_running(Call("clreduce.system.forkserver", [module]))
                with theirs:
                    streams = theirs.fileno(), subprocess.DEVNULL, subprocess.DEVNULL
                    self._servers[key] = self.start(argv, self.scratch, environment, streams), ours
            return self._servers[key][1]

    def _variables(self, environment: Variables) -> dict[str, str]:
        changed = {**os.environ, **environment, self._mark: "1"}
        return {name: value for name, value in changed.items() if value is not None}

    def end(self, child: Child) -> None:
        """Kills the child and what it has started."""
        watchdog.kill_group(child.pid)
        self._tell(f"-{child.pid}\n")
        # A process that is stuck in a GPU's kernel module cannot die.
        with suppress(subprocess.TimeoutExpired):
            child.wait(10)

    @contextmanager
    def marking(self) -> Iterator[str]:
        """A variable for a child that needs our terminal. If we die, all who have it are killed."""
        mark = _new_mark()
        self._tell(f"+{mark}\n")
        yield mark
        self._tell(f"-{mark}\n")

    def _tell(self, line: str) -> None:
        assert self._watchdog.stdin
        with suppress(OSError, ValueError):
            self._watchdog.stdin.write(line.encode())

    def _stop_watchdog(self) -> None:
        assert self._watchdog.stdin
        self._watchdog.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._watchdog.wait(10)


def _new_mark() -> str:
    return f"CLREDUCE_CHILD_{os.urandom(8).hex().upper()}"


_creating = threading.Lock()
_children = cache(Children)


def children() -> Children:
    with _creating:
        return _children()


def _remove_abandoned_scratch() -> None:
    """Clears up after runs whose watchdog died with them, as in a power cut."""
    for folder in Path(tempfile.gettempdir()).glob(_SCRATCH_PREFIX + "*"):
        with suppress(OSError):
            # A folder that was made just now may not be locked yet.
            is_old = time.time() - folder.lstat().st_mtime > 60
            if is_old and not folder.is_symlink() and (lock := try_lock(folder)) is not None:
                os.close(lock)
                watchdog.remove_folder(folder)


def python_running(call: Call) -> list[str]:
    """The command that calls `main` of one of our modules, wherever we were imported from."""
    path = [os.path.abspath(entry) for entry in sys.path]
    start = f"import gc, sys; gc.set_threshold(100_000); sys.path[:] = {path!a}"
    code = f"{start}; from {call.module} import main; main()"
    return [sys.executable, "-P", "-c", code, *call.arguments]


CAN_FORK = sys.platform == "linux"
"""macOS has fork too, but its frameworks do not work in the copy."""


def run_forked(work: Callable[[], NoReturn]) -> int:
    """Does the work in a forked process, and gives its return code."""
    if sys.platform != "linux":
        raise NotImplementedError("See CAN_FORK.")
    if (pid := os.fork()) == 0:
        work()
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


_WINDOWS_STATUSES = {
    0x80000003: "SIGTRAP",
    0xC0000005: "SIGSEGV",
    0xC0000006: "SIGBUS",
    0xC000001D: "SIGILL",
    0xC0000094: "SIGFPE",
    0xC00000FD: "SIGSEGV",
    0xC0000374: "SIGABRT",
    0xC0000409: "SIGABRT",
}


def cause_of_death(returncode: int) -> str:
    """`SIGSEGV` or `exit 1`. Windows' status codes go by the names of their signals."""
    with suppress(ValueError):
        return signal.Signals(-returncode).name
    other = f"status {returncode:#x}" if returncode >> 31 == 1 else f"exit {returncode}"
    return _WINDOWS_STATUSES.get(returncode, other)
