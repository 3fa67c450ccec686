"""A case's buffers and images on the device."""

from collections.abc import Callable, Iterator
from typing import Any, cast

import pyopencl as cl
from pyopencl import _cl

from clreduce.case.contents import initial_bytes, size_of
from clreduce.case.memory import Buffer, Image, Memory, SubBuffer
from clreduce.case.steps import Copy, Write

_ORIGIN = (0, 0, 0)
_PIECE = 4 << 20
_UNNAMED = {"ARGB": 0x10B7, "DEPTH": 0x10BD, "UNORM_INT_101010_2": 0x10E0}
"""The API's constants that PyOpenCL has no names for."""


class Objects:
    def __init__(
        self, queue: cl.CommandQueue, memory: tuple[Memory, ...], enter: Callable[[str], None]
    ) -> None:
        """`enter` is told of each call before it is made."""
        self._queue, self._context, self._enter = queue, queue.context, enter
        self._described = {item.name: item for item in memory}
        self._buffers: dict[str, cl.Buffer] = {}
        self._images: dict[str, cl.Image] = {}
        for item in memory:
            if isinstance(item, Buffer):
                self._buffers[item.name] = self._buffer(item)
            elif isinstance(item, Image):
                self._images[item.name] = self._image(item)
        for item in memory:
            if isinstance(item, SubBuffer):
                enter("clCreateSubBuffer")
                parent = self._buffers[item.parent]
                self._buffers[item.name] = parent.get_sub_region(item.offset, item.size)

    def __getitem__(self, name: str) -> cl.Buffer | cl.Image:
        return self._images[name] if name in self._images else self._buffers[name]

    def _buffer(self, item: Buffer | Image) -> cl.Buffer:
        raw = initial_bytes(item)
        self._enter("clCreateBuffer")
        return cl.Buffer(self._context, _access(item) | cl.mem_flags.COPY_HOST_PTR, len(raw), raw)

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

    def write(self, step: Write) -> None:
        item, raw = self._described[step.memory], step.data.raw
        if isinstance(item, Image):
            self._enter("clEnqueueWriteImage")
            _cl._enqueue_write_image(self._queue, self._images[item.name], _ORIGIN, item.shape, raw)
        else:
            self._enter("clEnqueueWriteBuffer")
            _cl._enqueue_write_buffer(self._queue, self._buffers[item.name], raw, step.offset)

    def copy(self, step: Copy) -> None:
        self._enter("clEnqueueCopyBuffer")
        source, target = self._buffers[step.source], self._buffers[step.target]
        _cl._enqueue_copy_buffer(
            self._queue, source, target, step.size, step.source_offset, step.target_offset
        )
        self._queue.finish()

    def read(self, item: Buffer | Image) -> Iterator[bytearray]:
        """A buffer comes in pieces, so that a large one is not held once more."""
        size = size_of(item)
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
