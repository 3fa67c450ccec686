"""The calls that PyOpenCL would not pass on exactly, made straight to its loader."""

import ctypes
from collections.abc import Sequence
from typing import Any

from pyopencl import _cl

from clreduce.system.loader import loader_of

_loader = loader_of(_cl.__file__)
UNSUPPORTED = -59
"""CL_INVALID_OPERATION, for a call that the driver does not have."""


class CallFailed(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


def array(values: Sequence[int]) -> Any:
    return (ctypes.c_size_t * len(values))(*values) if values else None


def function_address(name: str, device: _cl.Device) -> int | None:
    """None for an extension's function that the device's platform lacks."""
    if not name.endswith(("INTEL", "KHR")):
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


def program_from_il(context: _cl.Context, device: _cl.Device, raw: bytes) -> _cl._Program:
    """Before OpenCL 2.1 the call is an extension's, and the driver's table ends before it."""
    is_core = device.platform.version >= "OpenCL 2.1"
    address = function_address(f"clCreateProgramWithIL{'' if is_core else 'KHR'}", device)
    if not address:
        raise CallFailed(UNSUPPORTED)
    code, pointer = ctypes.c_int(), ctypes.c_void_p
    create = ctypes.CFUNCTYPE(pointer, pointer, ctypes.c_char_p, ctypes.c_size_t, pointer)(address)
    handle = create(context.int_ptr, raw, len(raw), ctypes.byref(code))
    if code.value or not handle:
        raise CallFailed(code.value or UNSUPPORTED)
    return _cl._Program.from_int_ptr(handle, retain=False)


def set_constant(program: _cl._Program, device: _cl.Device, number: int, raw: bytes) -> None:
    if device.platform.version < "OpenCL 2.2":
        raise CallFailed(UNSUPPORTED)
    handle, size = ctypes.c_void_p(program.int_ptr), ctypes.c_size_t(len(raw))
    if code := _loader.clSetProgramSpecializationConstant(handle, number, size, raw):
        raise CallFailed(code)


def build_log(program: _cl._Program, device: _cl.Device) -> str:
    """PyOpenCL would refuse a log that quotes a line of Latin-1."""
    handles = (ctypes.c_void_p(program.int_ptr), ctypes.c_void_p(device.int_ptr))
    query, size = int(_cl.program_build_info.LOG), ctypes.c_size_t()
    _loader.clGetProgramBuildInfo(*handles, query, ctypes.c_size_t(0), None, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value + 1)
    _loader.clGetProgramBuildInfo(*handles, query, size, text, None)
    return text.value.decode(errors="replace")
