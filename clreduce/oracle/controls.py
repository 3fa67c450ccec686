"""Runs whose outcome is known beforehand, and so tests the device or the predicate."""

from collections.abc import Iterator
from dataclasses import replace

from clreduce.case.memory import Buffer
from clreduce.case.model import Case, Program
from clreduce.case.moves import in_order
from clreduce.case.steps import (
    CreateKernel,
    Launch,
    MemoryArgument,
    ProgramStep,
    QueryKernel,
)
from clreduce.case.units import sources_of
from clreduce.oracle.oracle import Oracle
from clreduce.spirv.module import Module
from clreduce.spirv.trivial import trivial_module
from clreduce.syntax.source import Source

TRIES = 3


def control(case: Case) -> Case:
    """The same host calls, on kernels that write one number."""
    launch = {"global_size": (1,), "local_size": (), "offset": ()}
    steps = dict.fromkeys(
        replace(in_order(step), **launch, arguments=(MemoryArgument("out"),))  # type: ignore[arg-type]
        if isinstance(step, Launch)
        else step
        for step in case.steps
        if isinstance(step, ProgramStep | Launch)
    )
    named = [step for step in steps if isinstance(step, Launch | CreateKernel | QueryKernel)]

    def trivial(index: int, program: Program) -> Program:
        names = {s.kernel for s in named if sources_of(case, s.program)[0] == program.name}
        if program.module:
            return _with_kernels(program, program.module, sorted(names) or [f"control{index}"])
        kernels = (f"kernel void {n}(global int *out) {{ *out = 1; }}\n" for n in sorted(names))
        return _with_text(program, "".join(kernels) or f"kernel void control{index}() {{}}\n")

    programs = tuple(trivial(*each) for each in enumerate(case.programs))
    return replace(case, programs=programs, steps=tuple(steps), memory=(Buffer("out", "int", 1),))


def _with_kernels(program: Program, like: Module, names: list[str]) -> Program:
    return Program(program.name, (), trivial_module(like, names))


def _with_text(program: Program, text: str) -> Program:
    if program.module:
        return _with_kernels(program, program.module, [])
    return replace(program, files=(Source(program.files[0].name, text),))


def failures(case: Case, oracle: Oracle) -> Iterator[bool]:
    """Whether each of several runs fails. One that comes and goes could fool a few by chance."""
    for _ in range(TRIES * (2 if oracle.criteria.repeats.is_flaky else 1)):
        yield oracle.showing(oracle.new_run(case)) is not None


def control_fails(case: Case, oracle: Oracle) -> bool:
    if any(predicate.measures_time for predicate in oracle.predicates):
        return True  # A trivial kernel's time is all noise.
    runs = failures(control(case), oracle)
    return any(runs) if oracle.criteria.repeats.is_flaky else next(runs)


def accepts_empty_file(case: Case, oracle: Oracle) -> bool:
    programs = tuple(_with_text(program, "") for program in case.programs)
    return next(failures(replace(case, programs=programs), oracle))


def still_fails(case: Case, oracle: Oracle) -> bool:
    return any(oracle.accepts(case) for _ in range(TRIES))
