"""The API's calls for a case's commands and shared memory, as data.

The worker makes these calls and both host programs spell them, so the three cannot disagree.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, assert_never

from clreduce.case import steps
from clreduce.case.contents import size_of
from clreduce.case.memory import (
    Image,
    Memory,
    allocation_of,
    is_open_to_host,
    is_pointer,
    is_shared,
)
from clreduce.case.model import Case
from clreduce.case.sequence.accesses import accesses, extent_of, memory_names, objects_of, whole_of


@dataclass(frozen=True)
class Variable:
    kind: Literal["context", "device", "queue", "kernel", "event", "memory", "mapped", "array"]
    """`array` is the host's bytes at hand: a step's data, first contents, or room for a result."""
    name: str = ""
    number: int = 0
    """The position of a device, also for its queue, or that of a map's step."""


@dataclass(frozen=True)
class Address:
    base: Variable
    offset: int


@dataclass(frozen=True)
class Constant:
    name: str
    value: int


@dataclass(frozen=True)
class Events:
    """A pointer to an array of them."""

    events: tuple[Variable, ...]


@dataclass(frozen=True)
class Output:
    """A pointer to a variable that the call sets."""

    variable: Variable


Operand = int | tuple[int, ...] | Variable | Address | Constant | Events | Output | None
"""A tuple is an array of `size_t`."""


@dataclass(frozen=True)
class Call:
    name: str
    arguments: tuple[Operand, ...]
    result: Variable | None = None
    """Where it returns an object. A pointer to the error code then follows the arguments."""
    part_of: str = ""
    """The call that a failure counts for, if not this one: a command, for the wait after it."""
    ends: bool = False
    """Whether its last argument is gone afterwards."""


MEMCPY, SVM_ALLOC, SVM_FREE = "memcpy", "clSVMAlloc", "clSVMFree"
"""These have no error code."""
CONTEXT, KERNEL, ARRAY = Variable("context"), Variable("kernel"), Variable("array")
_TRUE, _FALSE = Constant("CL_TRUE", 1), Constant("CL_FALSE", 0)
_NO_EVENTS = (0, None, None)
_FLAGS = {
    "MEM_READ_WRITE": 1,
    "MEM_WRITE_ONLY": 2,
    "MEM_READ_ONLY": 4,
    "MEM_SVM_FINE_GRAIN_BUFFER": 1 << 10,
    "MEM_SVM_ATOMICS": 1 << 11,
    "MAP_READ": 1,
    "MAP_WRITE": 2,
    "MAP_WRITE_INVALIDATE_REGION": 4,
    "QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE": 1,
    "QUEUE_PROFILING_ENABLE": 2,
}
_MAP_FLAGS = {
    "read": ["MAP_READ"],
    "write": ["MAP_WRITE"],
    "read_write": ["MAP_READ", "MAP_WRITE"],
    "write_invalidate": ["MAP_WRITE_INVALIDATE_REGION"],
}
_SVM_FLAGS = {
    "svm": [],
    "svm_fine": ["MEM_SVM_FINE_GRAIN_BUFFER"],
    "svm_atomics": ["MEM_SVM_FINE_GRAIN_BUFFER", "MEM_SVM_ATOMICS"],
}


def _flags(names: list[str]) -> Operand:
    value = sum(_FLAGS[name] for name in names)
    return Constant(" | ".join(f"CL_{name}" for name in names), value) if names else 0


def _is_usm(*memory: Memory) -> bool:
    return any(allocation_of(each).startswith("usm") for each in memory)


def _at(name: str, offset: int = 0) -> Operand:
    return Address(Variable("memory", name), offset) if offset else Variable("memory", name)


def allocation(memory: Memory) -> Iterator[Call]:
    """Makes shared memory, and fills it from the array."""
    variable, size, kind = Variable("memory", memory.name), size_of(memory), allocation_of(memory)
    if _is_usm(memory):
        device = () if kind == "usm_host" else (Variable("device"),)
        name = f"cl{kind.removeprefix('usm_').title()}MemAllocINTEL"
        yield Call(name, (CONTEXT, *device, None, size, 0), variable)
    else:
        access = "MEM_" + getattr(memory, "access", "").upper()
        yield Call(SVM_ALLOC, (CONTEXT, _flags([access, *_SVM_FLAGS[kind]]), size, 0), variable)
    yield from _exchange(memory, variable, ARRAY, "MAP_WRITE")


def read_back(memory: Memory) -> Iterator[Call]:
    """Copies shared memory, or a host array, into the array."""
    return _exchange(memory, ARRAY, Variable("memory", memory.name), "MAP_READ")


def _exchange(memory: Memory, target: Variable, source: Variable, flag: str) -> Iterator[Call]:
    queue, pointer, size = Variable("queue"), _at(memory.name), size_of(memory)
    if is_open_to_host(memory):
        yield Call(MEMCPY, (target, source, size))
    elif _is_usm(memory):
        yield Call("clEnqueueMemcpyINTEL", (queue, _TRUE, target, source, size, *_NO_EVENTS))
    else:
        yield Call("clEnqueueSVMMap", (queue, _TRUE, _flags([flag]), pointer, size, *_NO_EVENTS))
        yield Call(MEMCPY, (target, source, size))
        yield Call("clEnqueueSVMUnmap", (queue, pointer, *_NO_EVENTS))
        yield Call("clFinish", (queue,), part_of="clEnqueueSVMUnmap")


def release(memory: Memory) -> Call:
    if not is_shared(memory):
        return Call("clReleaseMemObject", (_at(memory.name),), ends=True)
    name = "clMemFreeINTEL" if _is_usm(memory) else SVM_FREE
    return Call(name, (CONTEXT, _at(memory.name)), ends=True)


class Plan:
    """The calls of a legal case. Programs, kernels, buffers and images are each host's to make."""

    def __init__(self, case: Case) -> None:
        self._objects = objects_of(case)
        self._lanes = {(s.queue, s.device) for s in case.steps if isinstance(s, steps.OnQueue)}
        self._queues: dict[Variable, None] = {}
        self._pending: dict[Variable, None] = {}
        self._unflushed: dict[Variable, set[str]] = defaultdict(set)
        self._events: dict[str, None] = {}
        self._unset: dict[str, None] = {}
        self._maps: list[tuple[steps.Map, Variable]] = []
        self._references: Counter[str] = Counter()
        self.creations = self._creations(case)
        """The memory to make before the step at each position, or after the last."""
        self.steps = [tuple(self._calls(*each)) for each in enumerate(case.steps)]
        """For a launch, they follow the creation of its kernel and its other arguments."""
        self.ending = tuple(self._ending())
        """Brings all commands to their end, so that the outputs can be read."""
        self.kept = tuple(m for m in case.memory if self._references[m.name] >= 0)
        self.cleanup = tuple(self._cleanup())
        """Releases all that these calls have made or retained."""

    def _creations(self, case: Case) -> dict[int, list[Memory]]:
        """All at once, but what is first used after a release may get the released memory."""
        uses = (position for position, step in enumerate(case.steps) if memory_names(step))
        first = latest = next(uses, len(case.steps))
        positions: dict[str, int] = {}
        for position, step in enumerate(case.steps):
            for name in memory_names(step):
                positions.setdefault(whole_of(self._objects[name])[0], latest)
            latest = position + 1 if isinstance(step, steps.Release) else latest
        creations = defaultdict(list)
        for memory in case.memory:
            # Filling shared memory takes a queue, which may be held up by then.
            late = None if is_shared(memory) else positions.get(whole_of(memory)[0])
            creations[first if late is None else late].append(memory)
        return dict(creations)

    def _calls(self, position: int, step: steps.Step) -> Iterator[Call]:
        if isinstance(step, steps.ProgramStep) or getattr(step, "queue", None) == steps.MODEL:
            return
        if isinstance(step, steps.OnQueue):
            queue = Variable("queue", step.queue.name, step.device)
            yield from self._new_queue(step.queue, queue)
        match step:
            case steps.Store() | steps.Load():
                yield self._host_copy(step)
            case steps.Flush() | steps.Finish():
                self._unflushed.pop(queue, None)
                if isinstance(step, steps.Finish):
                    self._pending.pop(queue, None)
                yield Call(f"cl{type(step).__name__}", (queue,))
            case steps.ReleaseQueue():
                del self._queues[queue]
                self._pending.pop(queue, None)
                self._unflushed.pop(queue, None)
                yield Call("clReleaseCommandQueue", (queue,), ends=True)
            case steps.Wait():
                yield from self._prepare(step.wait, None)
                yield Call("clWaitForEvents", _wait_list(step.wait))
            case steps.SetEvent():
                yield from self._prepare((step.event,), None)
                yield self._set(step.event)
            case steps.ReleaseEvent():
                del self._events[step.event]
                yield Call("clReleaseEvent", (Variable("event", step.event),), ends=True)
            case steps.Retain():
                self._references[step.memory] += 1
                yield Call("clRetainMemObject", (_at(step.memory),))
            case steps.Release():
                self._references[step.memory] -= 1
                is_last = self._references[step.memory] < 0
                yield replace(release(self._objects[step.memory]), ends=is_last)
            case _ if isinstance(step, steps.Command):
                yield from self._enqueue(position, step, queue)
            case _:
                assert_never(step)

    def _new_queue(self, queue: steps.Queue, variable: Variable) -> Iterator[Call]:
        if queue.name and variable not in self._queues:
            self._queues[variable] = None
            flags = ["QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"] if queue.out_of_order else []
            flags += ["QUEUE_PROFILING_ENABLE"] if queue.profiling else []
            device = Variable("device", number=variable.number)
            yield Call("clCreateCommandQueue", (CONTEXT, device, _flags(flags)), variable)

    def _prepare(self, events: tuple[str, ...], queue: Variable | None) -> Iterator[Call]:
        """Makes the user events. One queue may only wait for another that has been flushed."""
        for name in events:
            if name not in self._events:
                self._events[name] = self._unset[name] = None
                yield Call("clCreateUserEvent", (CONTEXT,), Variable("event", name))
        for other, unflushed in list(self._unflushed.items()):
            if other != queue and unflushed.intersection(events):
                del self._unflushed[other]
                yield Call("clFlush", (other,))

    def _enqueue(self, position: int, step: steps.Command, queue: Variable) -> Iterator[Call]:
        yield from self._prepare(step.wait, queue)
        if isinstance(step, steps.Launch):
            yield from self._pointer_arguments(step)
        call = self._command(position, step, _TRUE if step.blocking else _FALSE)
        event = Output(Variable("event", step.event)) if step.event else None
        yield replace(call, arguments=(queue, *call.arguments, *_wait_list(step.wait), event))
        if step.event:
            self._events[step.event] = None
            self._unflushed[queue].add(step.event)
        # A blocking write may return as soon as it has taken the host's bytes.
        is_over = isinstance(step, steps.Map) or "Read" in call.name
        is_alone = len(self._lanes) == 1 and not step.queue.name and not self._pending
        if not step.blocking:
            self._pending[queue] = None
        elif not (is_over or (is_alone and _TRUE in call.arguments)):
            self._pending.pop(queue, None)
            self._unflushed.pop(queue, None)
            yield Call("clFinish", (queue,), part_of=call.name)

    def _pointer_arguments(self, launch: steps.Launch) -> Iterator[Call]:
        for index, argument in enumerate(launch.arguments):
            if isinstance(argument, steps.MemoryArgument) and argument.name is not None:
                memory = self._objects[argument.name]
                kind = "MemPointerINTEL" if _is_usm(memory) else "SVMPointer"
                if is_shared(memory):
                    pointer = _at(memory.name, argument.offset)
                    yield Call(f"clSetKernelArg{kind}", (KERNEL, index, pointer))

    def _command(self, position: int, step: steps.Command, blocking: Constant) -> Call:
        """Without its queue and its events."""
        match step:
            case steps.Launch():
                sizes = step.offset or None, step.global_size, step.local_size or None
                return Call("clEnqueueNDRangeKernel", (KERNEL, len(step.global_size), *sizes))
            case steps.Write():
                return self._write(step, blocking)
            case steps.Copy():
                return self._copy(step, blocking)
            case steps.CopyRect():
                return self._copy_rect(step, blocking)
            case steps.Fill():
                memory, pattern = self._objects[step.memory], (ARRAY, len(step.pattern.raw))
                if not is_shared(memory):
                    arguments = _at(step.memory), *pattern, step.offset, step.size
                    return Call("clEnqueueFillBuffer", arguments)
                name = "clEnqueueMemFillINTEL" if _is_usm(memory) else "clEnqueueSVMMemFill"
                return Call(name, (_at(step.memory, step.offset), *pattern, step.size))
            case steps.FillImage():
                return Call(
                    "clEnqueueFillImage", (_at(step.memory), ARRAY, step.origin, step.region)
                )
            case steps.Map():
                return self._map(position, step, blocking)
            case steps.Unmap():
                return self._unmap(step)
            case steps.Marker() | steps.Barrier():
                return Call(f"clEnqueue{type(step).__name__}WithWaitList", ())
            case _:
                assert_never(step)

    def _write(self, step: steps.Write, blocking: Constant) -> Call:
        memory, size = self._objects[step.memory], len(step.data.raw)
        if isinstance(memory, Image):
            region = (0, 0, 0), extent_of(memory), 0, 0
            return Call("clEnqueueWriteImage", (_at(step.memory), blocking, *region, ARRAY))
        if is_shared(memory):
            name = "clEnqueueMemcpyINTEL" if _is_usm(memory) else "clEnqueueSVMMemcpy"
            return Call(name, (blocking, _at(step.memory, step.offset), ARRAY, size))
        return Call("clEnqueueWriteBuffer", (_at(step.memory), blocking, step.offset, size, ARRAY))

    def _copy(self, step: steps.Copy, blocking: Constant) -> Call:
        source, target = self._objects[step.source], self._objects[step.target]
        start, end = _at(step.source, step.source_offset), _at(step.target, step.target_offset)
        if is_pointer(source) and is_pointer(target):
            name = "clEnqueueMemcpyINTEL" if _is_usm(source, target) else "clEnqueueSVMMemcpy"
            return Call(name, (blocking, end, start, step.size))
        if is_pointer(target):
            arguments = _at(step.source), blocking, step.source_offset, step.size, end
            return Call("clEnqueueReadBuffer", arguments)
        if is_pointer(source):
            arguments = _at(step.target), blocking, step.target_offset, step.size, start
            return Call("clEnqueueWriteBuffer", arguments)
        offsets = step.source_offset, step.target_offset
        return Call(
            "clEnqueueCopyBuffer", (_at(step.source), _at(step.target), *offsets, step.size)
        )

    def _copy_rect(self, step: steps.CopyRect, blocking: Constant) -> Call:
        source, target = self._objects[step.source], self._objects[step.target]
        read, written = accesses(step, self._objects)
        origins = step.source_origin, step.target_origin
        pitches = step.source_pitches, step.target_pitches
        if is_pointer(source) or is_pointer(target):
            reads = is_pointer(target)
            memory, host = (source, written) if reads else (target, read)
            order, name = 1 if reads else -1, "clEnqueueRead" if reads else "clEnqueueWrite"
            (origin, host_origin), (pitch, host_pitch) = origins[::order], pitches[::order]
            arguments: tuple[Operand, ...] = (_at(memory.name), blocking, origin)
            if not isinstance(memory, Image):
                arguments += (host_origin, step.region, *pitch, *host_pitch, _at(host.memory))
                return Call(f"{name}BufferRect", arguments)
            # Each image of a 1D array is a slice, and images that have no slices take no pitch.
            layers = {1: 0, 2: host_pitch[0] if "array" in memory.kind else 0, 3: host_pitch[1]}
            arguments += (step.region, host_pitch[0], layers[len(memory.shape)])
            return Call(f"{name}Image", (*arguments, _at(host.memory, host.start)))
        arguments = _at(step.source), _at(step.target)
        match isinstance(source, Image), isinstance(target, Image):
            case True, True:
                return Call("clEnqueueCopyImage", (*arguments, *origins, step.region))
            case True, False:
                arguments += (origins[0], step.region, written.start)
                return Call("clEnqueueCopyImageToBuffer", arguments)
            case False, True:
                arguments += (read.start, origins[1], step.region)
                return Call("clEnqueueCopyBufferToImage", arguments)
        arguments += (*origins, step.region, *pitches[0], *pitches[1])
        return Call("clEnqueueCopyBufferRect", arguments)

    def _map(self, position: int, step: steps.Map, blocking: Constant) -> Call:
        mapped, flags = Variable("mapped", step.memory, position), _flags(_MAP_FLAGS[step.access])
        self._maps.append((step, mapped))
        if is_shared(self._objects[step.memory]):
            pointer = _at(step.memory, step.offset)
            return Call("clEnqueueSVMMap", (blocking, flags, pointer, step.size))
        arguments = _at(step.memory), blocking, flags, step.offset, step.size
        return Call("clEnqueueMapBuffer", arguments, mapped)

    def _unmap(self, step: steps.Unmap) -> Call:
        place = step.memory, step.offset
        ended = next(m for m in reversed(self._maps) if (m[0].memory, m[0].offset) == place)
        self._maps.remove(ended)
        if is_shared(self._objects[step.memory]):
            return Call("clEnqueueSVMUnmap", (_at(*place),))
        return Call("clEnqueueUnmapMemObject", (_at(step.memory), ended[1]))

    def _host_copy(self, step: steps.Store | steps.Load) -> Call:
        access, pointer = accesses(step, self._objects)[0], _at(step.memory, step.offset)
        for opened, mapped in () if is_pointer(self._objects[step.memory]) else self._maps:
            is_inside = opened.offset <= access.start and access.end <= opened.offset + opened.size
            if opened.memory == step.memory and is_inside:
                offset = step.offset - opened.offset
                pointer = Address(mapped, offset) if offset else mapped
        if isinstance(step, steps.Store):
            return Call(MEMCPY, (pointer, ARRAY, access.width))
        return Call(MEMCPY, (_at(step.target), pointer, access.width))

    def _set(self, event: str) -> Call:
        del self._unset[event]
        return Call("clSetUserEventStatus", (Variable("event", event), Constant("CL_COMPLETE", 0)))

    def _ending(self) -> Iterator[Call]:
        # Only a case that was cut short has any.
        yield from map(self._set, list(self._unset))
        yield from (Call("clFinish", (queue,)) for queue in self._pending)
        for opened, _ in reversed(self._maps[:]):
            yield from self._enqueue(
                0, steps.Unmap(opened.memory, opened.offset), Variable("queue")
            )

    def _cleanup(self) -> Iterator[Call]:
        for name in self._events:
            yield Call("clReleaseEvent", (Variable("event", name),), ends=True)
        yield from (Call("clReleaseCommandQueue", (queue,), ends=True) for queue in self._queues)
        for memory in reversed(self.kept):
            yield from [replace(release(memory), ends=False)] * self._references[memory.name]
            if is_shared(memory):
                yield release(memory)


def _wait_list(events: tuple[str, ...]) -> tuple[Operand, Operand]:
    return len(events), Events(tuple(Variable("event", e) for e in events)) if events else None


def main_call(planned: Sequence[Call]) -> str:
    """The call that a step is about, among those that prepare it and wait for it."""
    return planned[-1].part_of or planned[-1].name


def last_command(case: Case) -> str:
    planned = zip(case.steps, Plan(case).steps, strict=True)
    moving = [
        calls for step, calls in planned if isinstance(step, steps.Command) and memory_names(step)
    ]
    return main_call(moving[-1]) if moving else ""
