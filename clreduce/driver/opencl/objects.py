"""A case's buffers, images and shared memory on the device."""

from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
import pyopencl as cl
from pyopencl import _cl

from clreduce.case.contents import initial_bytes, size_of
from clreduce.case.memory import (
    Buffer,
    Image,
    Memory,
    SubBuffer,
    allocation_of,
    is_pointer,
    is_shared,
)
from clreduce.case.sequence import model
from clreduce.case.sequence.accesses import memory_names, whole_of
from clreduce.case.steps import Transfer
from clreduce.driver.opencl import calls
from clreduce.driver.opencl.caller import Caller

_ORIGIN = (0, 0, 0)
_PIECE = 4 << 20
_UNNAMED = {"ARGB": 0x10B7, "DEPTH": 0x10BD, "UNORM_INT_101010_2": 0x10E0}
"""The API's constants that PyOpenCL has no names for."""


class Objects:
    def __init__(
        self,
        queue: cl.CommandQueue,
        memory: tuple[Memory, ...],
        caller: Caller,
        enter: Callable[[str], None],
    ) -> None:
        """`enter` is told of each call before it is made."""
        self._queue, self._context, self._caller, self._enter = queue, queue.context, caller, enter
        self._described = {item.name: item for item in memory}
        self._buffers: dict[str, cl.Buffer] = {}
        self._images: dict[str, cl.Image] = {}
        self._arrays: dict[str, bytearray] = {}

    def __getitem__(self, name: str) -> cl.Buffer | cl.Image:
        return self._images[name] if name in self._images else self._buffers[name]

    def create(self, item: Memory) -> None:
        variable = calls.Variable("memory", item.name)
        if isinstance(item, SubBuffer):
            self._enter("clCreateSubBuffer")
            parent = self._buffers[item.parent]
            self._buffers[item.name] = parent.get_sub_region(item.offset, item.size)
        elif isinstance(item, Image):
            self._images[item.name] = self._image(item)
        elif is_shared(item):
            self._caller.bind(calls.ARRAY, initial_bytes(item))
            self._caller.make(calls.allocation(item))
        elif is_pointer(item):
            self._arrays[item.name] = bytearray(initial_bytes(item))
            self._caller.bind(variable, self._arrays[item.name])
        else:
            self._buffers[item.name] = self._buffer(item)
        if not is_pointer(item):
            self._caller.bind(variable, self[item.name])

    def _buffer(self, item: Buffer | Image) -> cl.Buffer:
        raw: bytes | bytearray = initial_bytes(item)
        flags = int(cl.mem_flags.COPY_HOST_PTR)
        if allocation_of(item) == "use_host_ptr":
            # The driver may write to it even after the buffer's release.
            raw = self._arrays[item.name] = bytearray(raw)
            flags = cl.mem_flags.USE_HOST_PTR
        elif allocation_of(item) == "alloc_host_ptr":
            flags |= cl.mem_flags.ALLOC_HOST_PTR
        self._enter("clCreateBuffer")
        return cl.Buffer(self._context, _access(item) | flags, len(raw), raw)

    def _image(self, item: Image) -> cl.Image:
        kind = item.kind.removesuffix("_t").removesuffix("_depth")
        descriptor = cl.ImageDescriptor()
        descriptor.image_type = getattr(cl.mem_object_type, kind.upper())
        descriptor.shape = cast("tuple[int, int, int]", item.shape)  # It takes shorter ones too.
        descriptor.array_size = item.shape[-1] if kind.endswith("array") else 0
        layout = image_format(item.order, item.channel)
        flags, raw = _access(item), None
        if kind == "image1d_buffer":
            descriptor.buffer = self._buffers[item.name] = self._buffer(item)
        else:
            flags, raw = cast(cl.mem_flags, flags | cl.mem_flags.COPY_HOST_PTR), initial_bytes(item)
        self._enter("clCreateImage")
        return cl.Image(self._context, flags, layout, desc=descriptor, hostbuf=raw)

    def perform(self, step: Transfer) -> None:
        """Lets the model of memory do the step. The driver only reads and writes whole objects."""
        wholes = (self._described[whole_of(self._described[n])[0]] for n in memory_names(step))
        items = [item for item in wholes if not isinstance(item, SubBuffer)]
        raws = {item.name: bytearray().join(self.read(item)) for item in items}
        arrays = {name: np.frombuffer(raw, np.uint8) for name, raw in raws.items()}
        model.perform(step, self._described, arrays)
        item, raw = items[-1], raws[items[-1].name]
        if isinstance(item, Image):
            self._enter("clEnqueueWriteImage")
            _cl._enqueue_write_image(self._queue, self._images[item.name], _ORIGIN, item.shape, raw)
        elif is_pointer(item):
            self._arrays[item.name][:] = raw
        else:
            self._enter("clEnqueueWriteBuffer")
            _cl._enqueue_write_buffer(self._queue, self._buffers[item.name], raw, 0)

    def read(self, item: Buffer | Image) -> Iterator[bytearray]:
        """A buffer comes in pieces, so that a large one is not held once more."""
        size = size_of(item)
        if is_shared(item):
            self._caller.bind(calls.ARRAY, raw := bytearray(size))
            self._caller.make(calls.read_back(item))
            yield raw
            return
        if is_pointer(item):
            yield self._arrays[item.name]
            return
        if isinstance(item, Image):
            raw = bytearray(size)
            self._enter("clEnqueueReadImage")
            _cl._enqueue_read_image(self._queue, self._images[item.name], _ORIGIN, item.shape, raw)
            yield raw
            return
        for offset in range(0, size, _PIECE):
            raw = bytearray(min(_PIECE, size - offset))
            self._enter("clEnqueueReadBuffer")
            _cl._enqueue_read_buffer(self._queue, self._buffers[item.name], raw, offset)
            yield raw


def image_format(order: str, channel: str) -> cl.ImageFormat:
    def constant(group: type, name: str) -> Any:
        return _UNNAMED.get(name) or getattr(group, name)

    return cl.ImageFormat(constant(cl.channel_order, order), constant(cl.channel_type, channel))


def _access(item: Buffer | Image) -> cl.mem_flags:
    flag: cl.mem_flags = getattr(cl.mem_flags, item.access.upper())
    return flag
