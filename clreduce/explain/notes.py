"""Sentences for the report: what is wrong with the kernel itself."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from clreduce.case.model import Case
from clreduce.case.order import tokens_of
from clreduce.case.steps import Build
from clreduce.case.units import unit_of
from clreduce.options import Options
from clreduce.oracle.blame import is_compilers
from clreduce.oracle.checkers.modules import PRODUCERS, module_faults
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind, Simulation
from clreduce.oracle.checkers.undefined import simulate
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from clreduce.oracle.run import Run
from clreduce.oracle.signature import LAUNCH
from clreduce.oracle.validity import Validity, forbidden_constructs
from clreduce.reproduce.guessing import launches_of
from clreduce.reproduce.reproduction import Reproduction

_GUESS_SECONDS = 3.0
_LARGEST_GUESSED = 50_000
"""Tokens. Oclgrind would take longer than the limit just to build more."""
_REGARDLESS = "A compiler must not fail on it all the same."
_NEVER_ENDS = (
    "never ends: on Oclgrind, with inferred arguments, it was still running after "
    f"{_GUESS_SECONDS:g} s. {_REGARDLESS}"
)


@dataclass(frozen=True)
class Note:
    text: str
    quotes: tuple[str, ...] = ()
    """Lines that hold the input's text, which may be secret. They go to the terminal only."""


def about_input(found: Reproduction, allowed: bool) -> list[Note]:
    """What the user must not miss about the input."""
    notes, run = list(_notes_on(found, allowed)), found.run
    if notes:
        warnings = compile_on_oclgrind(run.runners.oclgrind, run.case).warnings[:10]
        notes[-1] = replace(notes[-1], quotes=notes[-1].quotes + warnings)
    return notes


def _notes_on(found: Reproduction, allowed: bool) -> Iterator[Note]:
    run = found.run
    if invalid := module_faults(run.case):
        yield Note(f"The original is not valid SPIR-V, so {PRODUCERS}.", (str(invalid[0]),))
    elif invalid := forbidden_constructs(run.case):
        yield Note(f"The original is not valid OpenCL C ({invalid[0].kind}).", (str(invalid[0]),))
    elif found.examination is None:
        yield from _on_validity(run)
        for name in _endless_kernels(run.case, run.runners.oclgrind):
            yield Note(f"A kernel of the original {_NEVER_ENDS}", (f"That kernel is '{name}'.",))
    elif found.faults and not found.attempt.guessed:
        how = "with --allow-undefined" if allowed else "as the predicate asked"
        is_early = run.observation and is_compilers(run.observation, run.runners.on_cpu)
        why = _REGARDLESS if is_early else f"It was reduced {how}, so this may be no driver bug."
        fault = found.faults[0]
        yield Note(f"The original has undefined behaviour ({fault.kind}). {why}", (str(fault),))
    elif not found.examination.ended:
        yield Note(f"The original did not end on Oclgrind within {run.limits.reference:g} s.")


def _on_validity(run: Run) -> Iterator[Note]:
    """With a device, its own verdict on the source is there to read."""
    if run.runners.driver or run.case.modules or Validity.of(run.case, run.runners).compiler:
        return
    errors = compile_on_oclgrind(run.runners.oclgrind, run.case).errors[:3]
    advice = () if run.case.compiler else ("If it needs -D or -I, give those to clreduce too.",)
    yield Note(
        "No compiler here accepts the original, so the result may not be valid either.",
        errors + advice,
    )


def _endless_kernels(case: Case, oclgrind: Oclgrind) -> Iterator[str]:
    """Where nothing is launched, we launch each kernel on Oclgrind to learn if it ends."""
    builds = tuple(step for step in case.steps if isinstance(step, Build))
    if case.compiler or len(builds) != 1 or tokens_of(case) > _LARGEST_GUESSED:
        return
    program = builds[0].program
    unit, built = unit_of(case, program), replace(case, steps=builds)
    for kernel in unit.kernels[:8]:
        # One guess may just be data on which a sound kernel cannot end.
        guesses = islice(launches_of(built, program, unit, kernel, Options()), 3)
        runs = (simulate(oclgrind, launched, _GUESS_SECONDS) for launched in guesses)
        if all(not run.ended and run.observation.call == LAUNCH for run in runs):
            yield kernel.name


def about_result(run: Run) -> tuple[str, ...]:
    """What the reader must not miss."""
    if module_faults(run.case):
        return (f"The module is not valid SPIR-V, so {PRODUCERS}.",)
    if forbidden_constructs(run.case):
        return (
            "The kernel is not valid OpenCL C, so a driver may refuse it, but should not fail.",
        )
    if run.case.launches:
        return tuple(_faults(run.examine()))
    endless = _endless_kernels(run.case, run.runners.oclgrind)
    return tuple(f"The kernel '{name}' {_NEVER_ENDS}" for name in endless)


def _faults(examination: Simulation) -> Iterator[str]:
    if not examination.ended:
        yield "The kernel never ends on Oclgrind."
    for fault in examination.faults[:3]:
        yield f"The kernel has undefined behaviour ({fault.kind}: {fault.message})."
