"""Refuses a case that contradicts itself, so that no failure is the case's own fault."""

import re
from collections import Counter
from collections.abc import Iterable

from clreduce.case import contents
from clreduce.case.arguments.specs import NAME
from clreduce.case.layout import SCALARS, dtype_of
from clreduce.case.memory import Buffer, Data, Image, Memory, SubBuffer, is_pointer
from clreduce.case.model import Case, Expectation
from clreduce.case.sequence.accesses import whole_of
from clreduce.case.sequence.ordering import Flaw, flaws, gone_by_the_end
from clreduce.case.steps import (
    Argument,
    Build,
    Compile,
    Launch,
    Link,
    LocalMemory,
    OnQueue,
    ProgramStep,
    Queue,
    Step,
    Value,
)
from clreduce.errors import InputError
from clreduce.spirv.module import Parts
from clreduce.syntax.options import include_folder, split_options

_BUILT_IN_PREDICATE = re.compile(
    r"auto|segfault|crash|hang|memory|wrong-output|(log|output):.*"
    r"|slow(:[0-9.e+x]*)?|error(:[-\w ]*)?(@ ?\w+)?",
    re.IGNORECASE | re.DOTALL,
)
_ALLOWS_PARTIAL_GROUPS = re.compile(r"-cl-std=CL(2|3|C\+\+)", re.IGNORECASE)

_Built = dict[str, Build | Compile | Link]
"""For each program, the step that made it what it is now."""


def check(case: Case) -> None:
    """Raises InputError at the first inconsistency."""
    _check_programs(case)
    _require_distinct((memory.name for memory in case.memory), "memory objects")
    for memory in case.memory:
        _check_memory(memory, case)
    _require(
        contents.total_size(case.memory) <= contents.MAX_TOTAL_SIZE,
        f"The buffers and images take more than {contents.MAX_TOTAL_SIZE >> 30} GiB together, "
        "which is the limit. Try smaller ones.",
    )
    if case.context:
        devices = case.context.devices
        _require(bool(devices) and min(devices) >= 0, "The context needs device indexes from 0 up.")
    built: _Built = {}
    for number, step in enumerate(case.steps, 1):
        try:
            _check_step(step, case, built)
        except InputError as problem:
            raise InputError(f"{_where(step, number)}: {problem}") from None
    for flaw in flaws(case)[:1]:
        raise InputError(_refusal(flaw, case))
    for expectation in case.expectations:
        _check_expectation(expectation, case)
    for predicate in case.predicates:
        _require(
            bool(_BUILT_IN_PREDICATE.fullmatch(predicate)),
            f"'{predicate}' is not a built-in predicate, and a case may name no script or "
            "function. Give those with --predicate.",
        )


def _where(step: Step, number: int) -> str:
    return f"The launch of {step.kernel}" if isinstance(step, Launch) else f"Step {number}"


def _refusal(flaw: Flaw, case: Case) -> str:
    if flaw.earlier is None:
        return f"{_where(case.steps[flaw.position], flaw.position + 1)}: {flaw.text}"
    return (
        f"Steps {flaw.earlier + 1} and {flaw.position + 1} race for '{flaw.text}': one may write "
        "it, and nothing orders them. Give the first an event for the second to wait for, or let "
        "it block. A kernel that only reads it can say so with const."
    )


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message)


def _require_distinct(names: Iterable[str], what: str) -> None:
    for name, count in Counter(names).items():
        _require(count == 1, f"{count} {what} are called '{name}'. Give each its own name.")


def _check_programs(case: Case) -> None:
    _require(bool(case.programs), "The case has no program.")
    _require_distinct((program.name for program in case.programs), "programs")
    for program in case.programs:
        has_code = bool(program.files or program.module)
        _require(has_code, f"The program '{program.name}' has no source.")
        if program.module:
            _check_constants(program.module.parts, program.constants)
        headers = [header.name for header in program.files[1:]]
        _require_distinct(headers, "headers")
        for name in headers:
            plain = name not in ("", ".", "..") and not re.search(r"[/\\\0]", name)
            _require(plain, f"The header '{name}' needs a plain file name, with no folder.")


def _check_constants(parts: Parts, constants: tuple[tuple[int, bytes], ...]) -> None:
    _require_distinct((str(number) for number, _ in constants), "constants")
    for number, raw in constants:
        known = ", ".join(map(str, sorted(parts.specialisations))) or "none"
        missing = f"The module has no specialisation constant {number}. It has: {known}."
        _require(number in parts.specialisations, missing)
        type = parts.declared[parts.specialisations[number].type]
        size = 1 if type.op == "TypeBool" else type.operands[0] // 8
        _require(len(raw) == size, f"The constant {number} takes {size} bytes, not {len(raw)}.")


def _find(name: str, case: Case) -> Memory:
    for memory in case.memory:
        if memory.name == name:
            return memory
    known = ", ".join(memory.name for memory in case.memory) or "none"
    raise InputError(f"No buffer or image is called '{name}'. The case has: {known}.")


def _check_memory(memory: Memory, case: Case) -> None:
    name = memory.name
    _require(bool(re.fullmatch(NAME, name)), f"'{name}' cannot name a buffer. Use a plain word.")
    if isinstance(memory, SubBuffer):
        parent = _find(memory.parent, case)
        earlier = isinstance(parent, Buffer) and parent in case.memory[: case.memory.index(memory)]
        _require(earlier, f"The parent of '{name}' must be a buffer that is listed before it.")
        pointer = f"&{parent.name}[{memory.offset}:]"
        _require(not is_pointer(parent), f"'{parent.name}' has no sub-buffers. Write {pointer}.")
        _check_range(parent, memory.offset, memory.size)
    else:
        check_object(memory)


def check_object(memory: Buffer | Image) -> None:
    name = memory.name
    if isinstance(memory, Image):
        known = (
            contents.IMAGE_DIMENSIONS.get(memory.kind) == len(memory.shape)
            and min(memory.shape) > 0
            and memory.order in contents.CHANNEL_COUNTS
            and memory.channel in contents.CHANNEL_SCALARS
        )
        _require(known, f"The kind, shape and format of the image '{name}' do not fit together.")
    size = contents.size_of(memory)
    _require(size > 0, f"'{name}' has no elements.")
    contents.check_size(size, f"'{name}'")
    if isinstance(memory.contents, Data):
        found = len(memory.contents.raw)
        _require(found == size, f"'{name}' takes {size:,} bytes, but its data has {found:,}.")


def _check_range(memory: Memory, offset: int, size: int) -> None:
    limit = contents.size_of(memory)
    _require(
        0 <= offset < offset + size <= limit,
        f"Bytes {offset} to {offset + size} are not a part of '{memory.name}', which has {limit}.",
    )


def _check_expectation(expectation: Expectation, case: Case) -> None:
    size, what = len(expectation.values.raw), f"What is expected of '{expectation.memory}'"
    _check_range(_find(expectation.memory, case), expectation.offset, size)
    whole = whole_of(_find(expectation.memory, case))[0]
    _require(whole not in gone_by_the_end(case), f"{what} cannot be read, as a step releases it.")
    _require(expectation.type in SCALARS, f"{what} needs a scalar type, as in int[4]=1,2,3,4.")
    width = dtype_of(expectation.type).itemsize
    aligned = size % width == 0 and expectation.offset % width == 0
    _require(aligned, f"{what} must start and end at a multiple of {width} bytes.")
    usable = expectation.ulps >= 0 and expectation.absolute >= 0
    _require(usable, f"{what} has a tolerance below 0.")


def _check_step(step: Step, case: Case, built: _Built) -> None:
    if isinstance(step, Build | Compile | Link):
        _check_build(step, case, built)
        built[step.program] = step
    elif isinstance(step, ProgramStep | Launch):
        _require(step.program in built, f"No earlier step builds a program '{step.program}'.")
        if isinstance(step, Launch):
            _check_launch(step, case, built[step.program])
    if isinstance(step, OnQueue):
        _check_device(step.device, case)
        is_named = bool(re.fullmatch(NAME, step.queue.name))
        _require(is_named or step.queue == Queue(), "A queue with properties needs a plain name.")


def _check_build(step: Build | Compile | Link, case: Case, built: _Built) -> None:
    sources = [program.name for program in case.programs]
    if isinstance(step, Link):
        _require(step.program not in sources, f"The link's '{step.program}' needs a new name.")
        _require(bool(step.inputs), "A link needs inputs.")
        for name in step.inputs:
            _require(name in built, f"No earlier step compiles a program '{name}'.")
    else:
        _require(
            step.program in sources,
            f"No program is called '{step.program}'. The case has: {', '.join(sources)}.",
        )
        parts = step.headers_in.split("/") if step.headers_in else []
        _require(
            all(re.fullmatch(r"[^./\\:\0-\x1f][^/\\:\0-\x1f]{0,200}", part) for part in parts)
            and parts[:1] in ([], ["include"]),
            "'headers_in' must be the folder include, or one below it.",
        )
        _require(
            names_folder(step.options, step.headers_in),
            f"The headers lie in {step.headers_in}, so the options need that folder after -I.",
        )
    _require("\0" not in step.options, "The options hold a NUL character.")
    for position in step.devices:
        _check_device(position, case)


def names_folder(options: str, folder: str) -> bool:
    """Whether a build with these options finds headers that lie there. "" needs no option."""
    return not folder or folder in map(include_folder, split_options(options))


def _check_device(position: int, case: Case) -> None:
    _require(position >= 0, "Devices are counted from 0.")
    if case.context:
        count = len(case.context.devices)
        _require(
            position < count,
            f"There is no device {position}: the context has {count}, counted from 0.",
        )


def _check_launch(launch: Launch, case: Case, build: Build | Compile | Link) -> None:
    _check_device(launch.device, case)
    _require(
        not build.devices or launch.device in build.devices,
        f"It runs on device {launch.device}, which the program is not built for.",
    )
    sizes, group = launch.global_size, launch.local_size
    _require(1 <= len(sizes) <= 3, "The global size needs one to three dimensions.")
    _require(all(0 < size < 1 << 63 for size in sizes + group), "Sizes must be above 0.")
    _require(all(0 <= start < 1 << 63 for start in launch.offset), "An offset is out of range.")
    for what, numbers in ("local size", group), ("offset", launch.offset):
        _require(
            len(numbers) in (0, len(sizes)),
            f"The global size has {len(sizes)} dimensions, but the {what} has {len(numbers)}.",
        )
    if not _ALLOWS_PARTIAL_GROUPS.search(build.options):
        for whole, part in zip(sizes, group, strict=False):
            _require(
                whole % part == 0, f"The local size {part} does not divide the global {whole}."
            )
    for argument in launch.arguments:
        _check_argument(argument)


def _check_argument(argument: Argument) -> None:
    match argument:
        case Value(type, raw):
            size = dtype_of(type).itemsize
            _require(len(raw) == size, f"A {type} takes {size} bytes, not {len(raw)}.")
        case LocalMemory(size):
            _require(size > 0, "Local memory needs a size above 0.")
            contents.check_size(size, "Local memory")
