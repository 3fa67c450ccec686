"""Native stacks without a debugger, from signal handlers that call the C library's backtrace.

Windows has no such handlers, so a crash there has a status code and no frames.
"""

import ctypes
import os
import platform
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import dropwhile, takewhile
from pathlib import Path

from clreduce.system.frame import Frame

_DEPTH = 64
_STACK_SIZE = 1 << 20
_OURS = re.compile(r"(lib)?python|_ctypes|libffi|_cl\.", re.IGNORECASE)
_LINUX = sys.platform == "linux"
_SA_SIGINFO, _SA_ONSTACK, _SA_RESTART, _SA_RESETHAND = (
    (0x4, 0x08000000, 0x10000000, 0x80000000) if _LINUX else (0x40, 0x1, 0x2, 0x4)
)
_FATAL = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGTRAP")
_SYS_TGKILL = {"x86_64": 234, "aarch64": 131, "riscv64": 131, "ppc64le": 250}

_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)


class _Action(ctypes.Structure):
    _fields_ = (
        ("handler", _Handler),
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
    _fields_ = (
        ("file", ctypes.c_char_p),
        ("base", ctypes.c_void_p),
        ("symbol", ctypes.c_char_p),
        ("start", ctypes.c_void_p),
    )


def _signal_thread(pid: int, thread: int, number: int) -> None:
    call = _SYS_TGKILL.get(platform.machine()) if _LINUX else None
    if call is None or ctypes.CDLL(None).syscall(call, pid, thread, number) != 0:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def ask_for_stack(pid: int, thread: int) -> bool:
    """Makes a worker report that thread's stack and end. False where that cannot be done."""
    if sys.platform == "win32":
        return False
    _signal_thread(pid, thread, signal.SIGPROF)
    return True


def signal_in_hand(pid: int) -> str:
    """The fatal signal whose handler is stuck, as it can be when the heap is corrupt."""
    with suppress(OSError):
        status = Path(f"/proc/{pid}/status").read_text()
        caught = int(status.partition("SigCgt:")[2].split()[0], 16)
        # A handler is uninstalled as it starts.
        missing = [name for name in _FATAL if not caught >> signal.Signals[name] - 1 & 1]
        if len(missing) == 1:
            return missing[0]
    return ""


class Tracer:
    """Reports the stack of a thread that crashes or is asked for it, then ends the process.

    The handlers may interrupt malloc. They only make small objects, which Python does not get
    from there.
    """

    def __init__(self, kernels: Path, report: Callable[[str, Frame | None], None]) -> None:
        """`kernels` is the folder of generated code. `report` gets a signal, then its frames."""
        self._kernels, self._report = str(kernels), report
        self._actions: dict[int, _Action] = {}
        self._addresses = (ctypes.c_void_p * _DEPTH)()
        self._stacks: list[ctypes.Array[ctypes.c_char]] = []
        self._first = threading.Lock()
        self._libc: ctypes.CDLL
        if sys.platform == "win32" or not hasattr(libc := ctypes.CDLL(None), "backtrace"):
            return
        self._libc = libc
        libc.backtrace(self._addresses, 1)  # The first one loads the unwinder.
        libc.sigaltstack(ctypes.byref(self._new_stack()), None)
        fatal = _Action(_Handler(self._on_signal), flags=_SA_SIGINFO | _SA_ONSTACK | _SA_RESETHAND)
        self._actions = {signal.Signals[name]: fatal for name in (*_FATAL, "SIGPROF")}
        # Set once only: PoCL takes this signal over, to let kernels divide by zero.
        libc.sigaction(signal.SIGFPE, ctypes.byref(fatal), None)
        self.arm()

    def arm(self) -> None:
        """LLVM puts its own handlers in place of ours, and they would hide an abort's stack."""
        for number, action in self._actions.items():
            self._libc.sigaction(number, ctypes.byref(action), None)

    def keep_armed(self) -> None:
        """For a process with no warm-up, where LLVM does so in the middle of the first build."""

        def watch() -> None:
            seen, number = _Action(), int(signal.SIGABRT)
            ours = ctypes.cast(self._actions[number].handler, ctypes.c_void_p).value
            while ctypes.cast(seen.handler, ctypes.c_void_p).value in (None, ours):
                time.sleep(0.002)
                self._libc.sigaction(number, None, ctypes.byref(seen))
            time.sleep(0.002)
            self.arm()

        if self._actions:
            threading.Thread(target=watch, daemon=True).start()

    def adopt_threads(self) -> None:
        """Gives the driver's idle threads a second stack, to report an overflow of the first."""
        if sys.platform != "linux" or not self._actions:
            return
        adopted = threading.Semaphore(0)

        def adopt(_number: int, _info: int, context: int) -> None:
            # Returning from a handler installs the stack that its ucontext_t names.
            ctypes.memmove(context + 2 * ctypes.sizeof(ctypes.c_long), stack, len(stack))
            # Keeps Python's record of this thread, which it would need malloc to make again.
            ctypes.pythonapi.PyGILState_Ensure()
            adopted.release()

        self._adoption = _Action(_Handler(adopt), flags=_SA_SIGINFO | _SA_RESTART)
        self._libc.sigaction(signal.SIGURG, ctypes.byref(self._adoption), None)
        ours = {thread.native_id for thread in threading.enumerate()}
        for thread in set(map(int, os.listdir("/proc/self/task"))) - ours:
            stack = bytes(self._new_stack())
            _signal_thread(os.getpid(), thread, signal.SIGURG)
            if not adopted.acquire(timeout=2):
                break
        signal.signal(signal.SIGURG, signal.SIG_IGN)

    def _new_stack(self) -> _Stack:
        self._stacks.append(ctypes.create_string_buffer(_STACK_SIZE))
        return _Stack(base=ctypes.addressof(self._stacks[-1]), size=_STACK_SIZE)

    def _on_signal(self, number: int, _info: int, _context: int) -> None:
        self._first.acquire()  # Other threads that crash meanwhile stop here.
        try:
            name = signal.Signals(number).name
            self._report(name, None)
            frames = dropwhile(_is_ours, self._frames())
            next(frames)  # The system's trampoline, which called the handler.
            for frame in takewhile(lambda frame: not _is_ours(frame), frames):
                if not frame.library.startswith("libOpenCL"):
                    self._report(name, frame)
        finally:
            os._exit(128 + number)

    def _frames(self) -> Iterator[Frame]:
        for index in range(self._libc.backtrace(self._addresses, _DEPTH)):
            address, place = self._addresses[index] or 0, _Place()
            if not self._libc.dladdr(ctypes.c_void_p(address), ctypes.byref(place)):
                yield Frame("", 0, in_kernel=True)
                continue
            file = os.fsdecode(place.file)
            # PoCL links each kernel into a library with a random name.
            in_kernel = file.startswith(self._kernels)
            library = "" if in_kernel else os.path.basename(file)
            yield Frame(
                library, address - place.base, os.fsdecode(place.symbol or b"")[:300], in_kernel
            )


def _is_ours(frame: Frame) -> bool:
    return bool(_OURS.match(frame.library))
