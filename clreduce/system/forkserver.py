"""Starts Python processes as copies of one that has done the imports, which take most of a start.

We pass the server a new process's three streams and a channel. Through the channel goes the
`Call`, and back come the process's id and at last its return code and CPU time.
multiprocessing has such a server too, but only one, and it imports the main module.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import IO, NamedTuple, NoReturn

Stream = int | IO[bytes]
_STREAMS = 3


class Call(NamedTuple):
    """Of a module's `main`."""

    module: str
    arguments: Sequence[str] = ()


class Forked:
    """Like `subprocess.Popen`, in a process group of its own."""

    def __init__(
        self,
        server: socket.socket,
        call: Call,
        cwd: Path,
        variables: Mapping[str, str],
        streams: Sequence[Stream],
    ) -> None:
        self.returncode: int | None = None
        self.cpu_seconds = 0.0
        """Known at its end."""
        self._ended = threading.Event()
        with ExitStack() as theirs:
            ends = [_ends_of(stream, n == 0, theirs) for n, stream in enumerate(streams)]
            self.stdin, self.stdout = ends[0][0], ends[1][0]
            ours, channel = socket.socketpair()
            with ours, channel:
                socket.send_fds(server, [b"+"], [*(fd for _, fd in ends), channel.fileno()])
                ours.sendall(pickle.dumps((call, cwd, variables)))
                answers = ours.makefile("rb")
        if not (line := answers.readline()):
            answers.close()
            raise ChildProcessError("the fork server has ended")
        self.pid = int(line)
        threading.Thread(target=self._await_end, args=(answers,), daemon=True).start()

    def _await_end(self, answers: IO[bytes]) -> None:
        with answers:
            code, seconds = answers.readline().split() or (-signal.SIGKILL, 0)
        self.cpu_seconds, self.returncode = float(seconds), int(code)
        self._ended.set()

    def poll(self) -> int | None:
        return self.returncode

    def wait(self, timeout: float | None = None) -> int | None:
        self._ended.wait(timeout)
        return self.returncode


def _ends_of(stream: Stream, is_input: bool, theirs: ExitStack) -> tuple[IO[bytes] | None, int]:
    """Our end, if the stream is a pipe, and the descriptor for the process."""
    if not isinstance(stream, int):
        return None, stream.fileno()
    if stream == subprocess.DEVNULL:
        return None, theirs.enter_context(open(os.devnull, "r+b")).fileno()
    reading, writing = os.pipe()
    theirs.callback(os.close, reading if is_input else writing)
    return (os.fdopen(writing, "wb"), reading) if is_input else (os.fdopen(reading, "rb"), writing)


def main() -> None:
    """The server. Its arguments are the modules to import, and its standard input is a socket."""
    for module in sys.argv[1:]:
        import_module(module)
    requests = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, _reap)
    while descriptors := socket.recv_fds(requests, 1, _STREAMS + 1)[1]:
        if os.fork() == 0:
            requests.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            try:
                _supervise(descriptors[:_STREAMS], socket.socket(fileno=descriptors[_STREAMS]))
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _supervise(streams: Sequence[int], channel: socket.socket) -> None:
    with channel.makefile("rb") as request:
        call, cwd, variables = pickle.load(request)
    if (pid := os.fork()) == 0:
        channel.close()
        _become(call, cwd, variables, streams)
    os.setpgid(pid, pid)
    for stream in streams:
        os.close(stream)
    channel.sendall(b"%d\n" % pid)
    _, status, used = os.wait4(pid, 0)
    channel.sendall(b"%d %f\n" % (os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime))


def _become(
    call: Call, cwd: Path, variables: Mapping[str, str], streams: Sequence[int]
) -> NoReturn:
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(variables)
        tempfile.tempdir, sys.argv[1:] = None, call.arguments
        import_module(call.module).main()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)
    os._exit(0)
