"""The steps for a recorded read, write, copy, fill, map or unmap."""

from dataclasses import dataclass, replace

import numpy as np

from clreduce.capture.objects import Catalogue
from clreduce.capture.schema import Argument, Entry
from clreduce.case import steps
from clreduce.case.contents import check_size, size_of
from clreduce.case.memory import Buffer, Data, Image, Memory, is_open_to_host, is_pointer
from clreduce.case.sequence import model
from clreduce.case.sequence.accesses import accesses, pixel_size
from clreduce.case.sequence.pixels import exact_color
from clreduce.case.sequence.rules import violation

_ACCESS: dict[int, steps.MapAccess] = {1: "read", 2: "write", 4: "write_invalidate"}
NOT_MAPPED = -1
"""The offset of an unmap that has no map."""
_ORIGIN = (0, 0, 0)
_Place = tuple[Memory, int]


@dataclass(frozen=True)
class Translation:
    command: steps.Command
    """On the plain queue. It blocks if the call was told to."""
    before: tuple[steps.Step, ...] = ()
    after: tuple[steps.Step, ...] = ()
    """What the host does with mapped memory."""
    seen: bytes | None = None
    """What the application found in the target of the last step."""


class Transfers:
    """Give it a process's calls in order, so that each unmap finds its map."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._maps: dict[tuple[int | None, int], list[steps.Map | steps.CopyRect]] = {}

    def translation(self, entry: Entry, data: bytes | None) -> Translation | None:
        """None for any other call. `data` is missing if the call failed or was not waited for."""
        name, operands = entry.call.removeprefix("clEnqueue"), entry.operands
        match name, operands:
            case "ReadBuffer" | "WriteBuffer", (buffer, blocks, offset, size, host):
                device: _Place | None = self._catalogue[buffer], _number(offset)
                other = self._pointed(host)
                sides = (device, other) if name == "ReadBuffer" else (other, device)
                return self._linear(*sides, _number(size), bool(blocks.number), data)
            case "SVMMemcpy" | "MemcpyINTEL", (blocks, target, source, size):
                sides = self._pointed(source), self._pointed(target)
                return self._linear(*sides, _number(size), bool(blocks.number), data)
            case "CopyBuffer", (source, target, start, end, size):
                sides = (
                    (self._catalogue[source], _number(start)),
                    (self._catalogue[target], _number(end)),
                )
                return self._linear(*sides, _number(size), False, None)
            case "FillBuffer", (buffer, width, offset, size):
                return self._fill(buffer, _number(offset), size, data or _zeros(_number(width)))
            case "SVMMemFill" | "MemFillINTEL", (pointer, width, size):
                return self._fill(pointer, pointer.offset, size, data or _zeros(_number(width)))
            case "MemsetINTEL", (pointer, value, size):
                return self._fill(pointer, pointer.offset, size, bytes([_number(value) & 255]))
            case "FillImage", (given, origin, region) if isinstance(
                i := self._catalogue[given], Image
            ):
                color = Data(exact_color((data or b"").ljust(16, b"\0")[:16], i))
                fill = steps.FillImage(
                    i.name, color, region.numbers, origin.numbers, blocking=False
                )
                return Translation(fill)
            case "MapBuffer", (buffer, blocks, flags, offset, size):
                return self._map(entry, buffer, _number(offset), blocks, flags, size, data)
            case "SVMMap", (blocks, flags, pointer, size):
                return self._map(entry, pointer, pointer.offset, blocks, flags, size, data)
            case "UnmapMemObject", (memory, pointer):
                return self._unmap(memory, _number(pointer), data)
            case "SVMUnmap", (pointer,):
                return self._unmap(pointer, pointer.address or 0, data)
        return self._with_host(entry, name, data) or self._on_device(name, operands)

    def _on_device(self, name: str, operands: tuple[Argument, ...]) -> Translation | None:
        pitches: tuple[int, ...] = (0, 0, 0, 0)
        match name, operands:
            case "CopyBufferRect" | "CopyImage", (source, target, start, end, region, *rest):
                origins, pitches = (
                    (start.numbers, end.numbers),
                    tuple(map(_number, rest)) or pitches,
                )
            case "CopyImageToBuffer", (source, target, start, region, offset):
                origins = start.numbers, (_number(offset), 0, 0)
            case "CopyBufferToImage", (source, target, offset, end, region):
                origins = (_number(offset), 0, 0), end.numbers
            case _:
                return None
        names = self._catalogue[source].name, self._catalogue[target].name
        shape = region.numbers, *origins, pitches[:2], pitches[2:]
        return Translation(steps.CopyRect(*names, *shape, blocking=False))

    def _with_host(self, entry: Entry, name: str, data: bytes | None) -> Translation | None:
        """Each is set up as a read, and a write is then turned round."""
        pitches: tuple[int, ...] = (0, 0, 0, 0)
        host_origin: tuple[int, ...] = _ORIGIN
        match name, entry.operands:
            case "ReadBufferRect" | "WriteBufferRect", (
                given,
                blocks,
                origin,
                at,
                region,
                *rest,
                _,
            ):
                host_origin, pitches = at.numbers, tuple(map(_number, rest))
            case "ReadImage" | "WriteImage", (given, blocks, origin, region, row, layer, _):
                is_array = getattr(self._catalogue[given], "kind", "") == "image1d_array_t"
                pitches = 0, 0, _number(row), _number(layer)
                pitches = (0, 0, pitches[3] or pitches[2], 0) if is_array else pitches
            case "MapImage", (given, blocks, _, origin, region):
                pass
            case _:
                return None
        memory = self._catalogue[given]
        shape = region.numbers, origin.numbers, host_origin, pitches[:2], pitches[2:]
        read = self._into_array(memory, steps.CopyRect(memory.name, "", *shape))
        read = replace(read, blocking=bool(blocks.number))
        if name == "MapImage":
            self._maps.setdefault((given.memory, entry.address), []).append(read)
        return self._turned(read, data) if "Write" in name else Translation(read, seen=data)

    def _into_array(self, memory: Memory, read: steps.CopyRect) -> steps.CopyRect:
        size = pixel_size(memory)
        if {*map(len, (read.region, read.source_origin, read.target_origin))} == {3}:
            sizing = Buffer("", "uchar", 1, allocation="host")
            size = accesses(read, {memory.name: memory, "": sizing})[1].end
        start = (
            0 if isinstance(memory, Image) else sum(read.source_origin[:1] + read.target_origin[:1])
        )
        return replace(read, target=self._catalogue.host_array(max(size, 1), memory, start).name)

    def _turned(self, read: steps.CopyRect, data: bytes | None) -> Translation:
        """The write that is its opposite, from an array that holds the data."""
        objects = self._catalogue.objects
        array = objects[read.target]
        if data and isinstance(array, Buffer) and not violation(read, objects):
            raw = np.zeros(size_of(array), np.uint8)
            box = model.view(accesses(read, objects)[1], objects, {array.name: raw})
            box[...] = np.frombuffer(data, np.uint8).reshape(box.shape)
            objects[array.name] = replace(array, contents=Data(raw.tobytes()))
        shape = read.target_origin, read.source_origin, read.target_pitches, read.source_pitches
        write = steps.CopyRect(
            read.target, read.source, read.region, *shape, blocking=read.blocking
        )
        return Translation(write)

    def _pointed(self, pointer: Argument) -> _Place | None:
        """None for the host's own memory."""
        return None if pointer.memory is None else (self._catalogue[pointer], pointer.offset)

    def _linear(
        self,
        source: _Place | None,
        target: _Place | None,
        size: int,
        blocks: bool,
        data: bytes | None,
    ) -> Translation:
        if source is None:
            if target is None:
                return Translation(steps.Marker(blocking=blocks))
            raw = Data(data or _zeros(size))
            return Translation(steps.Write(target[0].name, raw, target[1], blocking=blocks))
        memory, start = source
        end = target or (self._catalogue.host_array(max(size, 1), memory, start), 0)
        copy = steps.Copy(memory.name, end[0].name, size, start, end[1], blocking=blocks)
        if target and data and is_open_to_host(memory):
            return Translation(copy, before=(steps.Store(memory.name, Data(data), start),))
        return Translation(copy, seen=data if is_pointer(end[0]) else None)

    def _fill(self, given: Argument, offset: int, size: Argument, pattern: bytes) -> Translation:
        name = self._catalogue[given].name
        return Translation(steps.Fill(name, Data(pattern), _number(size), offset, blocking=False))

    def _map(
        self,
        entry: Entry,
        given: Argument,
        offset: int,
        blocks: Argument,
        flags: Argument,
        size: Argument,
        data: bytes | None,
    ) -> Translation:
        memory, access = self._catalogue[given], _ACCESS.get(_number(flags), "read_write")
        # Where the shim has the bytes, it has waited for them.
        has_ended = bool(blocks.number) or data is not None
        step = steps.Map(memory.name, _number(size), offset, access, blocking=has_ended)
        self._maps.setdefault((given.memory, entry.address), []).append(step)
        return Translation(step, after=self._load(step) if has_ended else (), seen=data)

    def _load(self, step: steps.Map) -> tuple[steps.Step, ...]:
        if "read" not in step.access:
            return ()
        memory = self._catalogue.objects[step.memory]
        array = self._catalogue.host_array(max(step.size, 1), memory, step.offset)
        return (steps.Load(step.memory, array.name, step.size, step.offset),)

    def _unmap(self, given: Argument, address: int, data: bytes | None) -> Translation:
        name = self._catalogue[given].name
        if not (maps := self._maps.get((given.memory, address))):
            return Translation(steps.Unmap(name, NOT_MAPPED, blocking=False))
        opened = maps.pop()
        if isinstance(opened, steps.CopyRect):
            if not data:
                return Translation(steps.Marker(blocking=False))
            again = self._into_array(self._catalogue[given], replace(opened, target=""))
            return self._turned(replace(again, blocking=False), data)
        before = () if opened.blocking else self._load(opened)
        before += (steps.Store(name, Data(data), opened.offset),) if data else ()
        return Translation(steps.Unmap(name, opened.offset, blocking=False), before)


def _number(operand: Argument) -> int:
    return operand.number or 0


def _zeros(size: int) -> bytes:
    check_size(size, "its data")
    return bytes(size)
