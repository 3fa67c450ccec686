"""Passes that put plain buffers in the place of shared memory."""

from collections.abc import Iterator

from clreduce.case.contents import initial_bytes
from clreduce.case.edit import Change, Edit
from clreduce.case.importers.signature import as_contents, elements, parameters_for
from clreduce.case.layout import dtype_of
from clreduce.case.memory import Allocation, Buffer, Data, SubBuffer
from clreduce.case.model import Case
from clreduce.case.sequence.accesses import memory_names
from clreduce.case.steps import Launch, MemoryArgument

_Path = tuple[str, int, str, int]
_Pointers = dict[_Path, int]
"""The offset of each argument that points into one allocation, by its path."""


def _special_buffers(case: Case) -> Iterator[tuple[int, Buffer, _Pointers]]:
    for position, memory in enumerate(case.memory):
        if isinstance(memory, Buffer) and memory.allocation not in ("buffer", "host"):
            pointers: _Pointers = {
                ("steps", number, "arguments", index): argument.offset
                for number, step in enumerate(case.steps)
                for index, argument in enumerate(step.arguments if isinstance(step, Launch) else ())
                if isinstance(argument, MemoryArgument) and argument.name == memory.name
            }
            yield position, memory, pointers


def use_plain_buffers(case: Case) -> Iterator[Edit]:
    """Makes a buffer of a sub-buffer or of shared memory, or one for each pointer into that."""
    for position, part in enumerate(case.memory):
        whole = case.memory_object(part.parent) if isinstance(part, SubBuffer) else None
        if isinstance(part, SubBuffer) and isinstance(whole, Buffer):
            raw = as_contents(initial_bytes(whole)[part.offset :][: part.size])
            own = Buffer(part.name, *elements(whole.type, part.size), raw, whole.access)
            yield Edit.of(Change(("memory", position), own))
    transferred = {n for s in case.steps if not isinstance(s, Launch) for n in memory_names(s)}
    for position, memory, pointers in _special_buffers(case):
        starts = sorted(set(pointers.values()))
        if not any(starts):
            yield Edit.of(Change(("memory", position, "allocation"), "buffer"))
        elif memory.name not in transferred:
            # The output that is wrong must keep its name, and we do not know which part that is.
            for named in starts:
                yield _split(case, memory, pointers, named, "buffer")
            for named in starts:
                yield _split(case, memory, pointers, named, memory.allocation)


def _split(case: Case, whole: Buffer, pointers: _Pointers, named: int, kind: Allocation) -> Edit:
    raw, taken = initial_bytes(whole), {memory.name for memory in case.memory}
    types = {start: _pointee(case, path) for path, start in pointers.items()}
    parts = {}
    for start in set(pointers.values()):
        name = whole.name
        while start != named and name in taken:
            name += f"_{start}"
        type = types[start] or "uchar"
        count, rest = divmod(len(raw) - start, dtype_of(type).itemsize)
        type, count, rest = (type, count, rest) if count else ("uchar", rest, 0)
        contents = (
            whole.contents if whole.contents == "zeros" else Data(raw[start : len(raw) - rest])
        )
        parts[start] = Buffer(name, type, count, contents, whole.access, kind)
    others = (memory for memory in case.memory if memory is not whole)
    return Edit.of(
        Change(("memory",), (*others, *(parts[start] for start in sorted(parts)))),
        *(Change(path, MemoryArgument(parts[start].name)) for path, start in pointers.items()),
    )


def _pointee(case: Case, path: _Path) -> str | None:
    launch = case.steps[path[1]]
    assert isinstance(launch, Launch)
    return parameters_for(case, launch.program, launch.kernel, len(launch.arguments))[path[3]].type


def shrink_offsets(case: Case) -> Iterator[Edit]:
    """Moves a pointer nearer to the start of its allocation."""
    for _, memory, pointers in _special_buffers(case):
        unit = dtype_of(memory.type).itemsize
        for path, offset in pointers.items():
            for nearer in sorted({0, unit, offset // unit // 2 * unit}):
                if nearer < offset:
                    yield Edit.of(Change(path, MemoryArgument(memory.name, nearer)))
