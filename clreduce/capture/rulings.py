"""Whether the specification says that a call which failed should have failed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from clreduce.capture.memories import placed
from clreduce.capture.recording import Call, Recording
from clreduce.capture.replay import Programs, context_in, context_of, replay_of
from clreduce.capture.schema import Argument
from clreduce.capture.transcript import Transcript
from clreduce.capture.transfers import NOT_MAPPED
from clreduce.case import steps
from clreduce.case.check import check
from clreduce.case.importers.signature import Parameter, parameters_of
from clreduce.case.layout import dtype_of
from clreduce.case.memory import Allocation, Buffer, Data, Memory
from clreduce.case.model import Case
from clreduce.case.sequence.rules import violation
from clreduce.driver.codes import error_name
from clreduce.driver.devices import platform_of
from clreduce.driver.observation import Observation
from clreduce.errors import InputError
from clreduce.oracle.causes.claims import unclaimed_feature

_ACCESS, _USE_HOST, _ALLOC_HOST, _COPY_HOST = 7, 8, 16, 32
_NO_HOST_READ, _NO_HOST_WRITE = 1 << 7 | 1 << 9, 1 << 8 | 1 << 9
_POINTER_SIZE = 8
_OF_EVENTS = ("CL_INVALID_EVENT", "CL_INVALID_EVENT_WAIT_LIST")
_UNRECORDED = {
    "CL_INVALID_CONTEXT": "which context each of its objects has",
    "CL_INVALID_COMMAND_QUEUE": "whether its queue still existed",
    "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST": "why a command before it failed",
}


@dataclass(frozen=True)
class Ruling:
    broken: str = ""
    """The rule that the application broke, as a clause."""
    unchecked: str = ""
    """Why there is no ruling, as a clause."""
    case: Case | None = None
    """For a call that is legal and no command: one that makes the call."""

    def __str__(self) -> str:
        if self.broken:
            return f"The specification says that it should: {self.broken}."
        if self.unchecked:
            return f"Whether it should was not checked: {self.unchecked}."
        return "It breaks none of the specification's rules that clreduce checks."


def ruling_on(recording: Recording, call: Call) -> Ruling:
    if call.entry.bad_wait:
        return Ruling("its wait list has a length and no address, or the reverse")
    if unknown := _UNRECORDED.get(error_name(call.status or 0)):
        return Ruling(unchecked=f"the recording does not say {unknown}")
    try:
        if call.name == "clSetKernelArg":
            return _on_argument(recording, call)
        if call.name.startswith(("clCreateBuffer", "clSVMAlloc")):
            return _on_allocation(recording, call)
        if call.name == "clCreateSubBuffer":
            return _on_sub_buffer(call)
        if call.name == "clCreateKernel":
            return _on_kernel(recording, call)
        if call.is_launch:
            return _on_launch(recording, call)
        if call.name.startswith("clEnqueue") or call.name in (
            "clFlush",
            "clFinish",
            "clWaitForEvents",
        ):
            return _on_command(recording, call)
    except InputError as problem:
        return Ruling(unchecked=_clause(str(problem)))
    except (ValueError, IndexError):
        return Ruling(unchecked="the recording lacks its arguments")
    return Ruling(unchecked="clreduce does not know the rules for this call")


def _clause(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:].removesuffix(".")


def _by_device(case: Case, call: Call) -> str:
    """What the case needs, and its device does not claim."""
    assert case.context
    devices = platform_of(case.context).devices
    if max(case.context.devices) >= len(devices):
        raise InputError("this machine lacks its device.")
    seen = Observation("error", call.name, len(case.steps) - 1, call.status or 0)
    return unclaimed_feature(case, [devices[n] for n in case.context.devices], seen) or ""


def _on_kernel(recording: Recording, call: Call) -> Ruling:
    maker = call.needs[0]
    if maker and maker.status:
        return Ruling("its program was not built")
    case = replay_of(recording, [call]).case
    is_mentioned = any(call.kernel in file.text for p in case.programs for file in p.files)
    if not (is_mentioned or case.modules):
        return Ruling(f"the program has no kernel `{call.kernel}`")
    step = case.steps[-1]
    if (
        isinstance(step, steps.CreateKernel)
        and parameters_of(case, step.program, step.kernel) is None
    ):
        return Ruling(unchecked=f"the source mentions `{call.kernel}`, perhaps not as a kernel")
    return Ruling()


def _on_argument(recording: Recording, call: Call) -> Ruling:
    programs = Programs(recording, context_of(call))
    parameters = programs.parameters(call)
    position, length, given = call.entry.operands
    index, size = position.number or 0, length.number or 0
    if index >= len(parameters):
        return Ruling(
            f"`{call.kernel}` has {len(parameters)} parameters, and index {index} was given"
        )
    if broken := next(_misfits(parameters[index], size, given), ""):
        return Ruling(broken)
    # The other arguments were not recorded, so the case has plain ones.
    memory: list[Memory] = []
    arguments = tuple(_stand_in(parameter, memory) for parameter in parameters)
    if parameters[index].kind == "local":
        arguments = (*arguments[:index], steps.LocalMemory(size), *arguments[index + 1 :])
    launch = steps.Launch(programs.program_of(call), call.kernel, (1,), arguments=arguments)
    case = programs.case([*(s for s in programs.steps if not isinstance(s, Call)), launch], memory)
    return Ruling(_by_device(case, call), case=case)


def _misfits(parameter: Parameter, size: int, given: Argument) -> Iterator[str]:
    name, is_null = f"`{parameter.name}`", given.size is not None
    if parameter.kind == "local":
        if not is_null or not size:
            yield f"{name} is local memory, which takes a size above 0 and a null pointer"
        return
    if parameter.kind == "unknown" or (parameter.kind == "value" and not parameter.type):
        raise InputError(f"the size of {name} is not known.")
    wanted = dtype_of(parameter.type or "").itemsize if parameter.kind == "value" else _POINTER_SIZE
    if size != wanted:
        yield f"{name} takes {wanted} bytes, and {size} were given"
    if is_null and parameter.kind != "buffer":
        yield f"{name} takes a value, and a null pointer was given"
    if parameter.kind == "buffer" and (given.number or given.sampler or given.image):
        yield f"{name} takes a buffer, and what was given is none, or was released"
    if parameter.kind == "handle" and not (given.sampler or given.image):
        yield f"{name} takes an image or a sampler, and what was given is neither, or was released"


def _stand_in(parameter: Parameter, memory: list[Memory]) -> steps.Argument:
    if parameter.kind == "buffer":
        memory.append(Buffer(parameter.name, parameter.type or "uchar", 64))
        return steps.MemoryArgument(parameter.name)
    if parameter.kind == "local":
        return steps.LocalMemory(256)
    if parameter.kind != "value" or not parameter.type:
        raise InputError(f"it depends on the type and the access of `{parameter.name}`.")
    return steps.Value(parameter.type, bytes(dtype_of(parameter.type).itemsize))


def _on_allocation(recording: Recording, call: Call) -> Ruling:
    given, length, last = call.entry.operands
    flags, size, is_buffer = given.number or 0, length.number or 0, call.name != "clSVMAlloc"
    if not size:
        return Ruling("its size is 0")
    if (flags & _ACCESS).bit_count() > 1 or (
        flags & _USE_HOST and flags & (_ALLOC_HOST | _COPY_HOST)
    ):
        return Ruling(f"its flags, {flags:#x}, exclude each other")
    if is_buffer and bool(last.address) != bool(flags & (_USE_HOST | _COPY_HOST)):
        return Ruling("a host pointer goes with CL_MEM_USE_HOST_PTR or COPY_HOST_PTR, and only so")
    if flags & ~(0x3F if is_buffer else 0x407) or (not is_buffer and last.number):
        raise InputError(f"a case cannot hold its flags, {flags:#x}, or its alignment.")
    kind: Allocation = "buffer" if is_buffer else "svm_fine" if flags & 0x400 else "svm"
    memory = placed(Buffer("memory", "uchar", size), Argument(flags=flags, allocation=kind))
    programs = Programs(recording, context_in(call.entry))
    case = programs.case([steps.Write(memory.name, Data(b"\0"))], [memory])
    if broken := _by_device(case, call):
        return Ruling(broken)
    check(case)
    return Ruling(case=case)


def _on_sub_buffer(call: Call) -> Ruling:
    parent, _, region = call.entry.operands
    if parent.memory is None or parent.parent is not None or parent.image is not None:
        return Ruling("its parent is no buffer, is a sub-buffer itself, or was released")
    offset, size = region.numbers
    if not 0 < size <= parent.length - offset:
        return Ruling(
            f"bytes {offset} to {offset + size} are not a part of a buffer of {parent.length}"
        )
    if "MISALIGNED" in error_name(call.status or 0) and offset % 64:
        return Ruling(f"it starts at byte {offset}, which is not aligned for a `long16`")
    return Ruling(unchecked="its flags and its alignment were not held against the device's")


def _on_launch(recording: Recording, call: Call) -> Ruling:
    programs = Programs(recording, context_of(call))
    for given, parameter in zip(call.entry.arguments, programs.parameters(call), strict=True):
        if given == Argument():
            return Ruling(f"its argument `{parameter.name}` was not set")
    launch = programs.launch(call)
    bare = programs.case([*(s for s in programs.steps if not isinstance(s, Call)), launch], [])
    try:
        check(bare)
    except InputError as problem:
        # Since OpenCL 2.1, a global size of 0 is a launch that does nothing.
        is_allowed = 0 in launch.global_size and programs.context.version >= "OpenCL 2.1"
        return Ruling() if is_allowed else Ruling(_clause(str(problem).partition(": ")[2]))
    with suppress(InputError):
        bare = replay_of(recording, [call]).case
    return _on_events(recording, call) or Ruling(_by_device(bare, call))


def _on_events(recording: Recording, call: Call) -> Ruling | None:
    if error_name(call.status or 0) not in _OF_EVENTS:
        return None
    waited = [
        event
        for s in Transcript(recording, call).lines[-1].steps
        for event in getattr(s, "wait", ())
    ]
    if len(waited) < len(set(call.entry.wait)) or not waited:
        return Ruling("it waits for something that is no event, or was released")
    return None


def _on_command(recording: Recording, call: Call) -> Ruling:
    operands, name = call.entry.operands, call.name
    if Argument() in operands and error_name(call.status or 0) == "CL_INVALID_MEM_OBJECT":
        return Ruling("what it was given is no buffer or image, or was released")
    if any(each.address == 0 for each in operands):
        return Ruling("it was given a null pointer")
    reads = "Read" in name or (
        "Map" in name and "SVM" not in name and (operands[2].number or 0) & 1
    )
    writes = "Write" in name or (
        "Map" in name and "SVM" not in name and (operands[2].number or 0) & 6
    )
    flags = operands[0].flags if operands else 0
    if (reads and flags & _NO_HOST_READ) or (writes and flags & _NO_HOST_WRITE):
        return Ruling("the CL_MEM_HOST_ flags of its memory object forbid that")
    if ruling := _on_events(recording, call):
        return ruling
    transcript = Transcript(recording, call)
    if not transcript.lines or transcript.lines[-1].call is not call:
        raise InputError("its queue is not known.")
    line = transcript.lines[-1]
    if line.problem:
        raise InputError(line.problem)
    for step in line.steps:
        if broken := violation(step, transcript.catalogue.objects):
            return Ruling(_clause(broken))
        if isinstance(step, steps.Unmap) and step.offset == NOT_MAPPED:
            return Ruling("no open map of that memory object gave its pointer")
        if isinstance(step, steps.Marker) and "Marker" not in name:
            raise InputError("clreduce does not know the rules for this call.")
    return Ruling()
