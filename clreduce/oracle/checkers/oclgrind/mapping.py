"""Turns any case into one that Oclgrind's single device runs as faithfully as it can."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from clreduce.case import steps
from clreduce.case.contents import size_of
from clreduce.case.memory import Buffer, Memory, SubBuffer
from clreduce.case.model import Case, Context
from clreduce.case.moves import in_order
from clreduce.case.steps import Build, Compile, Launch, Link, MemoryArgument, Step
from clreduce.errors import InputError
from clreduce.syntax.options import (
    define_option,
    include_folder,
    include_option,
    language_version,
    option_macros,
    split_options,
)

# A lowered program has no generic pointers, and is mostly OpenCL C 1.2. Version 3.0 adds the rest,
# such as variables at program scope, but has no precompiled header and so comes second.
_WITHOUT_GENERIC = (
    "-cl-std=CL3.0 -cl-ext=+__opencl_c_fp64,+__opencl_c_images,+__opencl_c_3d_image_writes,"
    "+__opencl_c_read_write_images,+__opencl_c_program_scope_global_variables"
)
# The optimiser would remove undefined behaviour. Guards need `attribute((cleanup))`, and nest deep.
_ALWAYS = "-cl-opt-disable -cl-ext=+__cl_clang_function_pointers -fbracket-depth 8192"


def mappings(case: Case, context: Context) -> Iterator[Case]:
    """The modes in which to run a lowered case on Oclgrind, quickest first."""
    case = _with_plain_buffers(case)
    # Version 1.2 runs whatever is older, and has a precompiled header.
    yield _mapped(case, context, lambda _: _standard(120))
    builds = (step for step in case.steps if isinstance(step, Build | Compile))
    if any(language_version(step.options) >= 200 for step in builds):
        yield _mapped(case, context, lambda _: _WITHOUT_GENERIC)


def for_compiling(case: Case, context: Context) -> Case:
    return _mapped(case, context, _standard)


def _standard(version: int) -> str:
    """Version 2.0 has all that is optional in 3.0."""
    return "-cl-std=CL2.0" if version >= 200 else f"-cl-std=CL1.{version // 10 % 10}"


def _with_plain_buffers(case: Case) -> Case:
    """A pointer into shared memory becomes a sub-buffer.

    Oclgrind takes one at any offset, and lets a kernel reach all of its parent through it.
    """
    parts: dict[str, SubBuffer] = {}

    def plain(memory: Memory) -> Memory:
        if isinstance(memory, Buffer) and memory.allocation != "host":
            return replace(memory, allocation="buffer")
        return memory

    def whole(argument: steps.Argument) -> steps.Argument:
        if not (isinstance(argument, MemoryArgument) and argument.name and argument.offset):
            return argument
        name, start = f"{argument.name} from {argument.offset}", argument.offset
        size = size_of(case.memory_object(argument.name)) - start
        parts[name] = SubBuffer(name, argument.name, start, size)
        return MemoryArgument(name)

    case = case.with_each(Launch, lambda s: replace(s, arguments=tuple(map(whole, s.arguments))))
    return replace(case, memory=(*map(plain, case.memory), *parts.values()))


def _mapped(case: Case, context: Context, standard: Callable[[int], str]) -> Case:
    mapped = (_mapped_step(step, standard) for step in case.steps)
    return replace(case, context=context, steps=tuple(filter(None, mapped)))


def _mapped_step(step: Step, standard: Callable[[int], str]) -> Step | None:
    """None for a step that cannot change what the kernels compute."""
    match step:
        case Build() | Compile():
            options = _options(step.options, standard(language_version(step.options)))
            return replace(step, options=options, devices=())
        case Link():
            library = "-create-library" if "-create-library" in step.options else ""
            return replace(step, options=library, devices=())
        case Launch():
            return replace(in_order(step), device=0)
        case steps.Store():
            return steps.Write(step.memory, step.data, step.offset, queue=steps.MODEL)
        case steps.Load():
            return steps.Copy(step.memory, step.target, step.size, step.offset, queue=steps.MODEL)
    # The model also writes whole buffers: after a part, Oclgrind takes the rest for uninitialised.
    if isinstance(step, steps.Transfer):
        return replace(in_order(step), queue=steps.MODEL, device=0)
    return None


def _options(options: str, standard: str) -> str:
    """Only what decides the program's text: the rest is for optimisers, or for one vendor."""
    kept = [standard, _ALWAYS]
    for head, body in option_macros(options).items():
        with suppress(InputError):  # A macro with an open quote can be defined, but not used.
            kept.append(define_option(f"{head}={body}"))
    for option in split_options(options):
        if folder := include_folder(option):
            kept.append(include_option(folder))
        elif option.startswith("-include"):
            kept.append(option)
        elif option == "-cl-fast-relaxed-math":
            kept.append("-D__FAST_RELAXED_MATH__=1")
    return " ".join(kept)
