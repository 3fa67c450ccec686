"""The calls that PyOpenCL would not pass on exactly, made straight to its loader."""

import ctypes
from collections.abc import Sequence
from typing import Any

from pyopencl import _cl

from clreduce.system.loader import loader_of

_loader = loader_of(_cl.__file__)


class CallFailed(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


def array(values: Sequence[int]) -> Any:
    return (ctypes.c_size_t * len(values))(*values) if values else None


def function_address(name: str, device: _cl.Device) -> int | None:
    """None for an extension's function that the device's platform lacks."""
    if not name.endswith("INTEL"):
        return ctypes.cast(getattr(_loader, name), ctypes.c_void_p).value
    find = _loader.clGetExtensionFunctionAddressForPlatform
    find.restype = ctypes.c_void_p
    address: int | None = find(ctypes.c_void_p(device.platform.int_ptr), name.encode())
    return address


def link(
    context: _cl.Context,
    inputs: Sequence[_cl._Program],
    options: bytes,
    devices: Sequence[_cl.Device],
) -> tuple[_cl._Program | None, int]:
    """The program and the error code. PyOpenCL would drop a failed program, and its log."""
    code = ctypes.c_int()
    _loader.clLinkProgram.restype = ctypes.c_void_p
    handle = _loader.clLinkProgram(
        ctypes.c_void_p(context.int_ptr),
        len(devices),
        array([device.int_ptr for device in devices]),
        options,
        len(inputs),
        array([program.int_ptr for program in inputs]),
        None,
        None,
        ctypes.byref(code),
    )
    return _cl._Program.from_int_ptr(handle, retain=False) if handle else None, code.value


def build_log(program: _cl._Program, device: _cl.Device) -> str:
    """PyOpenCL would refuse a log that quotes a line of Latin-1."""
    handles = (ctypes.c_void_p(program.int_ptr), ctypes.c_void_p(device.int_ptr))
    query, size = int(_cl.program_build_info.LOG), ctypes.c_size_t()
    _loader.clGetProgramBuildInfo(*handles, query, ctypes.c_size_t(0), None, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value + 1)
    _loader.clGetProgramBuildInfo(*handles, query, size, text, None)
    return text.value.decode(errors="replace")
