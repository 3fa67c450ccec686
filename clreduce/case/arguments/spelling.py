"""Spells arguments and memory objects so that `specs` reads them back exactly."""

from collections.abc import Callable

from clreduce.case.arguments.datafiles import data_path
from clreduce.case.arguments.values import spell_values
from clreduce.case.contents import scalar_type
from clreduce.case.layout import dtype_of
from clreduce.case.memory import Buffer, Data, Memory, SubBuffer, allocation_of
from clreduce.case.model import Case
from clreduce.case.steps import Argument, LocalMemory, MemoryArgument, Sampler, Value

Keep = Callable[[Data], str]
"""Gives the path of a file for data that is too large to spell out."""

_INLINE_BYTES = 256
_REPEATED_BYTES = 1 << 12
"""Larger data is not searched for repeats, as a case is spelt after each accepted step."""


def describe(argument: Argument, case: Case) -> str:
    """The argument as `--arg` takes it."""
    if isinstance(argument, MemoryArgument) and argument.name is not None and not argument.offset:
        return spell_memory(case.memory_object(argument.name), data_path, named=False)
    return spell_argument(argument, data_path)


def spell_argument(argument: Argument, keep: Keep) -> str:
    """A memory object is only referred to, by its name."""
    match argument:
        case Value(type, raw):
            return f"{type}={spell_data(Data(raw), type, keep)}"
        case MemoryArgument(name, offset) if offset:
            return f"&{name}[{offset}:]"
        case MemoryArgument(name):
            return "null" if name is None else f"&{name}"
        case LocalMemory(size):
            return f"local:{size}"
        case Sampler(normalized, addressing, filter):
            return f"sampler:{'normalized,' if normalized else ''}{addressing},{filter}"


def spell_memory(memory: Memory, keep: Keep = data_path, *, named: bool = True) -> str:
    if isinstance(memory, SubBuffer):
        region = f"&{memory.parent}[{memory.offset}:{memory.offset + memory.size}]"
        return f"{memory.name}={region}" if named else region
    name = f" {memory.name}" if named else ""
    if isinstance(memory, Buffer):
        type, head = memory.type, f"{memory.type}{name}[{memory.count}]"
    else:
        type, shape = scalar_type(memory), ",".join(map(str, memory.shape))
        head = f"{memory.kind}{name}[{shape}]:{memory.order}:{memory.channel}"
    access = "" if memory.access == "read_write" else f"{memory.access} "
    filling = memory.contents
    text = spell_data(filling, type, keep) if isinstance(filling, Data) else filling
    return f"{allocation_of(memory)} {access}{head}={text}".removeprefix("buffer ")


def spell_data(data: Data, type: str, keep: Keep) -> str:
    """What follows the `=`."""
    raw, first = data.raw, data.raw[: dtype_of(type).itemsize]
    if len(raw) <= _REPEATED_BYTES and raw == first * (len(raw) // len(first)):
        raw = first
    if len(raw) <= _INLINE_BYTES and (text := spell_values(raw, type)):
        return text
    return f"hex:{data.raw.hex()}" if len(data.raw) <= _INLINE_BYTES else f"@{keep(data)}"
