"""The parsed form of a case's programs, shared so that each is parsed once."""

from functools import lru_cache

from clreduce.case.model import Case
from clreduce.case.outlines import Given, outline, types_given
from clreduce.case.steps import Build, Compile, CreateKernel, Launch, Link, QueryKernel
from clreduce.syntax.source import Source
from clreduce.syntax.tree import Function
from clreduce.syntax.unit import Unit, parse

_SMALL = 6000
"""Characters. Many such programs are kept, as a candidate is checked long after its test."""

KernelStep = Launch | CreateKernel | QueryKernel
"""The steps that name a kernel."""


def options_of(case: Case, program: str) -> str:
    """The options with which the program is first built or compiled."""
    builds = (step for step in case.steps if isinstance(step, Build | Compile))
    return next((step.options for step in builds if step.program == program), "")


def unit_of(case: Case, program: str) -> Unit:
    """That of a module has only the outlines of its kernels."""
    if module := case.program(program).module:
        return outline(module, _given(case, program))
    files = case.program(program).files
    # Equal text can stem from different lines, which equality of sources ignores.
    marks = tuple(file.marks for file in files)
    is_small = sum(len(file.text) for file in files) < _SMALL
    return (_parse_small if is_small else _parse_large)(
        files, marks, options_of(case, program), case.driver_macros
    )


def _given(case: Case, program: str) -> Given:
    memory = {each.name: each for each in case.memory}
    return tuple(
        (s.kernel, types_given([(a, memory.get(getattr(a, "name", ""))) for a in s.arguments]))
        for s in case.launches
        if program in sources_of(case, s.program)
    )


def _parse(
    files: tuple[Source, ...],
    _marks: object,
    options: str,
    macros: tuple[tuple[str, str], ...] | None,
) -> Unit:
    return parse(files, options, None if macros is None else dict(macros))


_parse_small, _parse_large = lru_cache(maxsize=64)(_parse), lru_cache(maxsize=4)(_parse)


def sources_of(case: Case, program: str) -> tuple[str, ...]:
    """The programs whose source ends up in `program`: itself, or what was linked into it."""
    for step in case.steps:
        if isinstance(step, Link) and step.program == program:
            return tuple(name for part in step.inputs for name in sources_of(case, part))
    return (program,)


def kernel_of(case: Case, launch: Launch) -> tuple[Unit, Function] | None:
    """The definition of the kernel that the launch runs, if we can find it."""
    for program in sources_of(case, launch.program):
        unit = unit_of(case, program)
        for kernel in unit.kernels:
            if kernel.name == launch.kernel:
                return unit, kernel
    return None
