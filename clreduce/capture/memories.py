"""The buffers and images of recorded launches, and what the host wrote to them in between."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from clreduce.capture import schema
from clreduce.capture.pointers import refuse_stored_pointers
from clreduce.capture.recording import Call, Recording
from clreduce.case.contents import check_size
from clreduce.case.importers.images import image_from, sampler_from
from clreduce.case.importers.signature import Parameter, as_contents, elements, typed_value
from clreduce.case.memory import Allocation, Buffer, Data, Image, Memory, SubBuffer, is_shared
from clreduce.case.steps import Argument, LocalMemory, MemoryArgument, Write
from clreduce.errors import InputError

_ACCESS: dict[int, Any] = {2: "write_only", 4: "read_only"}
_HOST_POINTERS: dict[int, Allocation] = {8: "use_host_ptr", 16: "alloc_host_ptr"}
_ALIGNMENT = 1 << 20
"""More than any device asks of a sub-buffer's offset."""


@dataclass(frozen=True)
class _Use:
    """A buffer, sub-buffer or image as one argument of one launch."""

    argument: schema.Argument
    parameter: Parameter
    serial: int
    before: str
    after: str

    @property
    def root(self) -> int:
        return self.serial if self.argument.parent is None else self.argument.parent

    @property
    def start(self) -> int:
        """All of an allocation is saved, wherever in it the argument points."""
        return 0 if self.argument.parent is None else self.argument.offset

    @property
    def end(self) -> int:
        return self.start + schema.blob_size(self.before)


class Memories:
    """Ask for the writes of each launch once, in order: that also follows what the launches did."""

    def __init__(
        self, recording: Recording, launches: Sequence[tuple[Call, list[Parameter]]]
    ) -> None:
        self._recording, self._parameters = recording, dict(launches)
        self._uses = {call: list(_uses(call, parameters)) for call, parameters in launches}
        self._objects: dict[int, Memory] = {}
        self._bytes: dict[int, bytearray] = {}
        self._skipped: dict[int, int] = {}
        for call, parameters in launches:
            refuse_stored_pointers(recording, call, parameters)
        by_root: dict[int, list[_Use]] = {}
        for uses in self._uses.values():
            for use in uses:
                by_root.setdefault(use.root, []).append(use)
        for root, uses in by_root.items():
            self._add(root, uses)

    @property
    def objects(self) -> tuple[Memory, ...]:
        return tuple(self._objects.values())

    @property
    def outputs(self) -> dict[str, bytes]:
        return {self._objects[root].name: bytes(raw) for root, raw in self._bytes.items()}

    def writes_before(self, launch: Call) -> list[Write]:
        """Whatever differs from what the last launch left was written, copied or mapped since."""
        writes = []
        for use in self._uses[launch]:
            raw, region = self._recording.blob(use.before), self._region(use)
            if self._bytes[use.root][region] != raw:
                writes.append(Write(self._objects[use.root].name, Data(raw), region.start))
                self._bytes[use.root][region] = raw
        for use in self._uses[launch]:
            if use.after:
                self._bytes[use.root][self._region(use)] = self._recording.blob(use.after)
        return writes

    def arguments_of(self, launch: Call) -> tuple[Argument, ...]:
        return tuple(map(self._argument, launch.entry.arguments, self._parameters[launch]))

    def _argument(self, given: schema.Argument, parameter: Parameter) -> Argument:
        if given.memory is not None:
            return reference_to(self._objects[given.memory], given)
        return plain_argument(given, parameter)

    def _region(self, use: _Use) -> slice:
        return slice(use.start - self._skipped[use.root], use.end - self._skipped[use.root])

    def _add(self, root: int, uses: list[_Use]) -> None:
        # Of a large arena, only the stretch that holds the sub-buffers in use is kept.
        self._skipped[root] = min(use.start for use in uses) // _ALIGNMENT * _ALIGNMENT
        size = max(use.end for use in uses) - self._skipped[root]
        check_size(size, f"its argument '{uses[0].parameter.name}'")
        raw = self._bytes[root] = bytearray(size)
        first_uses: dict[int, _Use] = {}
        for use in uses:
            first_uses.setdefault(use.serial, use)
        # Where they overlap, the earliest must be written last.
        for use in reversed(first_uses.values()):
            raw[self._region(use)] = self._recording.blob(use.before)
        self._objects[root] = self._whole(root, uses, bytes(raw))
        for use in first_uses.values():
            if use.serial != root:
                name, start = self._unused(use.parameter.name), self._region(use).start
                parent = self._objects[root].name
                self._objects[use.serial] = SubBuffer(name, parent, start, use.end - use.start)

    def _whole(self, root: int, uses: list[_Use], raw: bytes) -> Buffer | Image:
        direct = next((use for use in uses if use.serial == root), None)
        is_divided = len({use.argument.offset for use in uses if use.argument.address}) > 1
        name = direct.parameter.name if direct else "parent"
        name = self._unused("allocation" if is_divided else name)
        given = direct.argument if direct else schema.Argument()
        memory: Buffer | Image
        if given.image is not None:
            memory = image_from(name, given.image, given.region, given.order, given.channel)
        else:
            # Where kernels disagree about the type, only bytes are sure to be compared rightly.
            types = {use.parameter.type for use in uses} - {None}
            memory = Buffer(name, *elements(types.pop() if len(types) == 1 else None, len(raw)))
        return replace(placed(memory, given), contents=as_contents(raw))

    def _unused(self, name: str) -> str:
        taken = {memory.name for memory in self._objects.values()}
        names = (f"{name}_{number}" for number in range(2, len(taken) + 3))
        return name if name not in taken else next(n for n in names if n not in taken)


def reference_to(memory: Memory, given: schema.Argument) -> MemoryArgument:
    return MemoryArgument(memory.name, given.offset if is_shared(memory) else 0)


def plain_argument(given: schema.Argument, parameter: Parameter) -> Argument:
    """One that is no memory object."""
    if given == schema.Argument():
        raise InputError(
            f"its argument '{parameter.name}' was not set, or was set through an extension that "
            "cannot be captured."
        )
    if given.shared:
        raise InputError("it uses shared virtual memory, which its recording's version lacks.")
    if given.address:
        raise InputError(
            f"its argument '{parameter.name}' points outside every allocation of shared memory. "
            "That was freed, or it is the host's own (system SVM), whose size is not known."
        )
    if given.sampler:
        return sampler_from(*given.sampler)
    if given.size is not None:
        is_null = parameter.kind == "buffer"
        return MemoryArgument(None) if is_null else LocalMemory(given.size)
    raw = bytes.fromhex(given.bytes or "")
    if parameter.kind not in ("buffer", "handle"):
        return typed_value(parameter.type, raw)
    if any(raw):
        raise InputError(
            f"its argument '{parameter.name}' comes from graphics interop, a pipe or an "
            "extension, which cannot be captured."
        )
    return MemoryArgument(None)


def placed(memory: Buffer | Image, given: schema.Argument) -> Buffer | Image:
    """With the access and the kind of allocation that the application asked for."""
    memory = replace(memory, access=_ACCESS.get(given.flags & sum(_ACCESS), "read_write"))
    if isinstance(memory, Image):
        return memory
    by_flags = _HOST_POINTERS.get(given.flags & sum(_HOST_POINTERS))
    return replace(memory, allocation=by_flags or given.allocation)


def _uses(launch: Call, parameters: list[Parameter]) -> Iterator[_Use]:
    arguments = launch.entry.arguments
    afters = launch.entry.after or [""] * len(arguments)
    for given, parameter, after in zip(arguments, parameters, afters, strict=True):
        if given.memory is None:
            continue
        if given.before is None or not launch.entry.waited:
            raise InputError(
                "its buffers could not be read first, as it waited for a user event or was "
                "captured with --no-wait."
            )
        if not given.before:
            raise InputError(f"the driver would not read its argument '{parameter.name}' back.")
        yield _Use(given, parameter, given.memory, given.before, after)
