"""Native stacks without a debugger.

In the worker, a signal handler writes the stack into a file that is mapped into memory, and ends
the process. It needs neither the heap nor Python. We read the file afterwards.

Without such a handler, as on Windows, a crash has its signal or status code and no frames.
"""

import ctypes
import mmap
import os
import platform
import re
import select
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from clreduce.system import handlers
from clreduce.system.folders import write_bytes
from clreduce.system.frame import Frame
from clreduce.system.symbols import function_at

_SAMPLING = "SIGPROF"
_FATAL = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGTRAP", "SIGFPE")
_DEPTH = 64
_LONGEST_PATH = 480
"""So that the file stays under 32 KB, and a small `ulimit -f` is met by the driver first."""
_STACK_SIZE = 1 << 20
_WORD = ctypes.sizeof(ctypes.c_void_p)
_OURS = re.compile(r"(lib)?python|_ctypes|libffi|_cl\.", re.IGNORECASE)
_LINUX = sys.platform == "linux"
_SA_SIGINFO, _SA_ONSTACK, _SA_RESTART = (
    (0x4, 0x08000000, 0x10000000) if _LINUX else (0x40, 0x1, 0x2)
)
_SYS_TGKILL = {"x86_64": 234, "aarch64": 131}


class _Action(ctypes.Structure):
    _fields_ = (
        ("handler", ctypes.c_void_p),
        ("mask", ctypes.c_uint32 * (32 if _LINUX else 1)),
        ("flags", ctypes.c_uint),
        ("restorer", ctypes.c_void_p),
    )


class _Stack(ctypes.Structure):
    _fields_ = (
        (("base", ctypes.c_void_p), ("flags", ctypes.c_int), ("size", ctypes.c_size_t))
        if _LINUX
        else (("base", ctypes.c_void_p), ("size", ctypes.c_size_t), ("flags", ctypes.c_int))
    )


class _Place(ctypes.Structure):
    """What `dladdr` fills in."""

    _fields_ = (("file", ctypes.c_char_p), ("base", ctypes.c_void_p), ("rest", ctypes.c_void_p * 2))


class _Dump(ctypes.Structure):
    """The file's layout."""

    _fields_ = (
        ("signal", ctypes.c_uint8),
        ("is_complete", ctypes.c_uint8),
        ("addresses", ctypes.c_size_t * _DEPTH),
        ("bases", ctypes.c_size_t * _DEPTH),
        ("files", ctypes.c_char * _LONGEST_PATH * _DEPTH),
    )


class StackFile:
    """Our side of the file. `kernels` is the folder in which the driver keeps generated code."""

    def __init__(self, path: Path, kernels: Path) -> None:
        self._kernels = str(kernels)
        write_bytes(path, bytes(_Dump()))
        self._file = path.open("r+b", buffering=0)

    def close(self) -> None:
        self._file.close()

    def clear(self) -> None:
        self._file.seek(0)
        self._file.write(bytes(_Dump.files.offset))

    def signal(self) -> str:
        """The signal whose handler has started, if one has."""
        self._file.seek(0)
        number = int.from_bytes(self._file.read(1))
        names = (*_FATAL, _SAMPLING) if number else ()
        return next((name for name in names if signal.Signals[name] == number), "")

    def frames(self) -> tuple[Frame, ...]:
        """Innermost first, without our own. Empty unless the handler has finished."""
        self._file.seek(0)
        dump = _Dump.from_buffer_copy(self._file.read().ljust(ctypes.sizeof(_Dump), b"\0"))
        frames = takewhile(lambda frame: not _OURS.match(frame.library), self._frames_in(dump))
        return tuple(frame for frame in frames if not frame.library.startswith("libOpenCL"))

    def _frames_in(self, dump: _Dump) -> Iterator[Frame]:
        # The first two are the handler and the system's trampoline, which called it.
        for index in range(2, _DEPTH if dump.is_complete else 0):
            if not dump.addresses[index]:
                return
            if not (file := os.fsdecode(dump.files[index].value)):
                yield Frame("", 0, in_kernel=True)
                continue
            offset = dump.addresses[index] - dump.bases[index]
            # A caller's address is the one after its call, which may begin the next function.
            symbol = function_at(os.path.realpath(file), offset - (index > 2))
            # PoCL links each kernel into a library with a random name.
            in_kernel = file.startswith(self._kernels)
            yield Frame("" if in_kernel else os.path.basename(file), offset, symbol, in_kernel)


def ask_for_stack(pid: int, thread: int) -> bool:
    """Makes a worker write that thread's stack and end. False where that cannot be done."""
    if sys.platform == "win32":
        return False
    _signal_thread(pid, thread, signal.SIGPROF)
    return True


def _signal_thread(pid: int, thread: int, number: int) -> None:
    call = _SYS_TGKILL.get(platform.machine()) if _LINUX else None
    if call is None or ctypes.CDLL(None).syscall(call, pid, thread, number) != 0:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class StackWriter:
    """The worker's side: installs the handlers, which forked copies inherit."""

    def __init__(self, path: Path) -> None:
        self._actions: dict[int, _Action] = {}
        self._buffers: list[ctypes.Array[ctypes.c_char]] = []
        self._libc: ctypes.CDLL
        if not handlers.CAN_HANDLE or not hasattr(libc := ctypes.CDLL(None), "backtrace"):
            return
        self._libc = libc
        with path.open("r+b") as file:
            self._dump = _Dump.from_buffer(mmap.mmap(file.fileno(), 0))
        self._places = [_Place(b"") for _ in range(_DEPTH)]
        self._lock = self._new_buffer(64)
        libc.pthread_mutex_init(ctypes.c_void_p(self._lock), None)
        libc.sigaltstack(ctypes.byref(self._new_stack()), None)
        for number in (signal.Signals[name] for name in (*_FATAL, _SAMPLING)):
            if action := self._action(list(self._writing(number)), _SA_ONSTACK):
                self._actions[number] = action
        self.arm()
        # Set once only: PoCL takes this signal over, to let kernels divide by zero.
        self._actions.pop(signal.SIGFPE, None)

    def arm(self) -> None:
        """LLVM puts its own handlers in place of ours, and they would hide an abort's stack."""
        for number, action in self._actions.items():
            self._libc.sigaction(number, ctypes.byref(action), None)
        if self._actions:
            # The unwinder allocates on its first use, and again after a JIT has registered code.
            self._libc.backtrace((ctypes.c_void_p * 1)(), 1)

    def keep_armed(self) -> None:
        """For a process with no warm-up, where LLVM does so in the middle of the first build."""

        def watch() -> None:
            seen, number = _Action(), int(signal.SIGABRT)
            while seen.handler in (None, self._actions[number].handler):
                time.sleep(0.002)
                self._libc.sigaction(number, None, ctypes.byref(seen))
            time.sleep(0.002)
            self.arm()

        if self._actions:
            threading.Thread(target=watch, daemon=True).start()

    def add_signal_stacks(self) -> None:
        """Gives the driver's idle threads a second stack, to report an overflow of the first."""
        if sys.platform != "linux" or not self._actions:
            return
        # Returning from a handler installs the stack that follows two words in its ucontext_t.
        size, (done, tell) = 2 * _WORD + ctypes.sizeof(_Stack), os.pipe()
        head, memcpy = self._new_buffer(size), self._libc.memcpy
        calls: list[handlers.Call] = [
            (memcpy, head, handlers.context, 2 * _WORD),
            (memcpy, handlers.context, head, size),
            (self._libc.write, tell, head, 1),
        ]
        action = self._action(calls, _SA_RESTART)
        assert action
        self._libc.sigaction(signal.SIGURG, ctypes.byref(action), None)
        ours = {thread.native_id for thread in threading.enumerate()}
        for thread in set(map(int, os.listdir("/proc/self/task"))) - ours:
            ctypes.memmove(head + 2 * _WORD, bytes(self._new_stack()), ctypes.sizeof(_Stack))
            _signal_thread(os.getpid(), thread, signal.SIGURG)
            if not select.select([done], [], [], 2)[0]:
                break
            os.read(done, 1)
        signal.signal(signal.SIGURG, signal.SIG_IGN)

    def _writing(self, number: int) -> Iterator[handlers.Call]:
        libc, dump = self._libc, ctypes.addressof(self._dump)
        addresses, bases = dump + _Dump.addresses.offset, dump + _Dump.bases.offset
        # Other threads that crash meanwhile stop here.
        yield libc.pthread_mutex_lock, self._lock
        # This comes first, as the next calls may wait for the loader's lock or trip over the stack.
        yield libc.memset, dump + _Dump.signal.offset, number, 1
        yield libc.backtrace, addresses, _DEPTH
        for index, place in enumerate(map(ctypes.addressof, self._places)):
            file = dump + _Dump.files.offset + index * _LONGEST_PATH
            yield libc.dladdr, ctypes.c_void_p.from_address(addresses + index * _WORD), place
            yield libc.memcpy, bases + index * _WORD, place + _Place.base.offset, _WORD
            yield libc.strncpy, file, ctypes.c_void_p.from_address(place), _LONGEST_PATH
        yield libc.memset, dump + _Dump.is_complete.offset, 1, 1
        yield libc._exit, 128 + number

    def _action(self, calls: list[handlers.Call], flags: int) -> _Action | None:
        action = _Action(handlers.new_handler(calls), flags=_SA_SIGINFO | flags)
        # With every signal blocked, a fault in the handler ends the process.
        self._libc.sigfillset(action.mask)
        return action if action.handler else None

    def _new_buffer(self, size: int) -> int:
        self._buffers.append(ctypes.create_string_buffer(size))
        return ctypes.addressof(self._buffers[-1])

    def _new_stack(self) -> _Stack:
        return _Stack(base=self._new_buffer(_STACK_SIZE), size=_STACK_SIZE)
