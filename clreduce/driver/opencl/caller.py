"""Makes a plan's calls, straight to PyOpenCL's loader."""

import ctypes
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pyopencl as cl

from clreduce.driver.opencl import calls, exact
from clreduce.driver.opencl.calls import Call, Variable

_OUT_OF_MEMORY = -4


class Caller:
    def __init__(
        self,
        context: cl.Context,
        devices: Sequence[cl.Device],
        queues: Sequence[cl.CommandQueue],
        enter: Callable[[str], None],
    ) -> None:
        """`enter` is told of each call before it is made."""
        self._device, self._enter = devices[0], enter
        self._addresses = {calls.CONTEXT: context.int_ptr}
        for number, (device, queue) in enumerate(zip(devices, queues, strict=True)):
            self._addresses[Variable("device", number=number)] = device.int_ptr
            self._addresses[Variable("queue", number=number)] = queue.int_ptr
        self._owners: dict[Variable, Any] = {}
        self._arrays: list[Any] = []
        """A command that the host does not wait for reads its array later."""

    def bind(self, variable: Variable, value: Any) -> None:
        """`value` is an object of PyOpenCL's, bytes, or a bytearray for the driver to fill."""
        if isinstance(value, bytes):
            self._arrays.append(value)
            address = ctypes.cast(ctypes.c_char_p(value), ctypes.c_void_p).value
        elif isinstance(value, bytearray):
            self._arrays.append(ctypes.c_char.from_buffer(value))
            address = ctypes.addressof(self._arrays[-1])
        else:
            self._owners[variable], address = value, value.int_ptr
        self._addresses[variable] = address or 0

    def unbind(self, variable: Variable) -> None:
        del self._owners[variable]

    def make(self, planned: Iterable[Call]) -> None:
        for call in planned:
            self._enter(call.part_of or call.name)
            last = call.arguments[-1]
            if call.ends and isinstance(last, Variable) and last in self._owners:
                self._owners.pop(last).release()
            elif code := self._call(call):
                raise exact.CallFailed(code)

    def _call(self, call: Call) -> int:
        error, output = ctypes.c_int(), ctypes.c_void_p()
        arguments = [self._operand(each, output) for each in call.arguments]
        if call.name == calls.MEMCPY:
            ctypes.memmove(*arguments)
            return 0
        if not (address := self._address_of(call.name)):
            return exact.UNSUPPORTED
        if call.result and call.name != calls.SVM_ALLOC:
            arguments.append(ctypes.pointer(error))
        returns = ctypes.c_void_p if call.result else ctypes.c_int
        returned = ctypes.CFUNCTYPE(returns, *map(type, arguments))(address)(*arguments)
        for operand in call.arguments:
            if isinstance(operand, calls.Output):
                self._addresses[operand.variable] = output.value or 0
        if call.result:
            self._addresses[call.result] = returned
            return error.value or (0 if returned else _OUT_OF_MEMORY)
        return 0 if call.name == calls.SVM_FREE else int(returned)

    def _address_of(self, name: str) -> int | None:
        # The table of an older driver ends before these calls.
        if "SVM" in name and self._device.platform.version < "OpenCL 2":
            return None
        return exact.function_address(name, self._device)

    def _operand(self, operand: calls.Operand, output: ctypes.c_void_p) -> Any:
        match operand:
            case Variable():
                return ctypes.c_void_p(self._addresses[operand])
            case calls.Address(base, offset):
                return ctypes.c_void_p(self._addresses[base] + offset)
            case calls.Events(events):
                return exact.array([self._addresses[event] for event in events])
            case calls.Output():
                return ctypes.pointer(output)
            case tuple():
                return exact.array(operand)
        return ctypes.c_size_t(
            operand.value if isinstance(operand, calls.Constant) else operand or 0
        )
