"""Signal handlers that make a fixed list of C calls, and run no Python.

A signal may interrupt malloc, or arrive while another thread holds Python's lock, so a handler in
Python can wait for ever. Users need no C compiler, so the handler is a few machine instructions
that walk a table. Each row is a function and the addresses of its three arguments.
"""

import ctypes
import mmap
import platform
import struct
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

Argument = int | ctypes.c_void_p
"""A number, or a variable that is read at the time of the call."""
Call = tuple[Any, *tuple[Argument, ...]]
"""A C function, then at most three arguments."""


class _Machine(NamedTuple):
    code: str
    frame_register: int
    return_register: int
    """Both by their numbers in DWARF."""


_TABLE = 128
"""Where the table begins. The word before it is the address of `context`."""
_X86_64 = _Machine(
    "55 4889e5"  # push rbp; mov rbp, rsp
    "488d1d75000000"  # lea rbx, [table]
    "488b43f8 488910"  # mov rax, [rbx - 8]; mov [rax], rdx
    "488b7b08 488b7310 488b5318"  # row: mov rdi, [rbx + 8]; likewise rsi and rdx
    "488b3f 488b36 488b12"  # mov rdi, [rdi]; likewise rsi and rdx
    "ff13"  # call [rbx]
    "4883c320 48833b00 75df"  # add rbx, 32; cmp qword [rbx], 0; jne row
    "5d c3",  # pop rbp; ret
    frame_register=6,
    return_register=16,
)
_ARM64 = _Machine(
    "fd7bbfa9 fd030091"  # stp x29, x30, [sp, -16]!; mov x29, sp
    "d3030010"  # adr x19, table
    "69825ff8 220100f9"  # ldur x9, [x19, -8]; str x2, [x9]
    "690240f9"  # ldr x9, [x19]
    "608640a9 620e40f9"  # row: ldp x0, x1, [x19, 8]; ldr x2, [x19, 24]
    "000040f9 210040f9 420040f9"  # ldr x0, [x0]; likewise x1 and x2
    "20013fd6"  # blr x9
    "690e42f8 29ffffb5"  # ldr x9, [x19, 32]!; cbnz x9, row
    "fd7bc1a8 c0035fd6",  # ldp x29, x30, [sp], 16; ret
    frame_register=29,
    return_register=30,
)
_MACHINES = {"x86_64": _X86_64, "aarch64": _ARM64, "arm64": _ARM64}

CAN_HANDLE = sys.platform != "win32" and platform.machine() in _MACHINES

context = ctypes.c_void_p()
"""The `ucontext_t` of the handler that started last, for use as an argument."""

_kept: list[object] = []
"""What the handlers refer to. They last as long as the process."""


def new_handler(calls: Sequence[Call]) -> int | None:
    """The handler's address. None where a security policy forbids generated code."""
    machine = _MACHINES[platform.machine()]
    image = bytes.fromhex(machine.code).ljust(_TABLE - 8, b"\0")
    image += struct.pack("P", ctypes.addressof(context)) + b"".join(map(_row, calls)) + bytes(8)
    memory = mmap.mmap(-1, len(image), mmap.MAP_PRIVATE)
    memory.write(image)
    start = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(memory)))
    rights = mmap.PROT_READ | mmap.PROT_EXEC
    if ctypes.CDLL(None).mprotect(start, ctypes.c_size_t(len(image)), rights):
        return None
    _kept.append(memory)
    if sys.platform == "linux":
        _describe_frame(machine, start)
    return start.value


def _row(call: Call) -> bytes:
    function, arguments = call[0], [*call[1:], 0, 0, 0][:3]
    variables = [ctypes.c_void_p(a) if isinstance(a, int) else a for a in arguments]
    _kept.append(variables)
    address = ctypes.cast(function, ctypes.c_void_p).value
    return struct.pack("4P", address, *map(ctypes.addressof, variables))


def _describe_frame(machine: _Machine, start: ctypes.c_void_p) -> None:
    """glibc's `backtrace` stops at code that has no entry in the format of .eh_frame."""
    frame, link = machine.frame_register, machine.return_register
    # Version 1, no augmentation, and offsets that count in steps of -8 bytes.
    header = bytes([1, 0, 1, 0x78, link])
    # The caller's stack is at frame + 16. Below it lie the return address and the caller's frame.
    rules = bytes([0x0C, frame, 16, 0x80 | link, 1, 0x80 | frame, 2])
    common = struct.pack("=II16s", 20, 0, header + rules)
    entry = struct.pack("=IIQQ", 20, len(common) + 4, start.value, _TABLE)
    section = ctypes.create_string_buffer(common + entry + bytes(4))
    _kept.append(section)
    unwinder = ctypes.CDLL("libgcc_s.so.1")
    unwinder["__register_frame"](section)
    # The first search allocates, so it must not be left to the handler.
    unwinder["_Unwind_Find_FDE"](start, (ctypes.c_void_p * 3)())
