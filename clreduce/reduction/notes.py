"""Sentences for the report: what was checked, and what is wrong with the kernel itself."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from clreduce.case.model import Case
from clreduce.case.order import tokens_of
from clreduce.case.steps import Build
from clreduce.case.units import unit_of
from clreduce.options import Options
from clreduce.oracle.checkers.oclgrind.runner import Simulation
from clreduce.oracle.checkers.undefined import simulate
from clreduce.oracle.judge import Judge
from clreduce.oracle.lab import Lab, Limits, Trial
from clreduce.oracle.signatures import LAUNCH, is_compilers
from clreduce.reduction.hearing import Hearing
from clreduce.reproduce.guessing import launches_of

_GUESS_SECONDS = 3.0
_LARGEST_GUESSED = 50_000
"""Tokens. Oclgrind would take longer than the limit just to build more."""
_REGARDLESS = "A compiler must not fail on it all the same."


def about_input(hearing: Hearing, allowed: bool) -> Iterator[str]:
    """What the user must not miss about the input."""
    simulation = hearing.simulation
    if simulation is None:
        yield from _endless_kernels(hearing.trial.case, hearing.trial.lab, "original kernel")
    elif hearing.faults and not hearing.attempt.guessed:
        if hearing.trial.has_run and is_compilers(
            hearing.trial.observation, hearing.trial.lab.on_cpu
        ):
            why = _REGARDLESS
        else:
            how = "with --allow-undefined" if allowed else "as the predicate asked"
            why = f"It was reduced {how}, so this may be no driver bug."
        yield f"The original has undefined behaviour ({hearing.faults[0]}). {why}"
    elif not simulation.ended:
        yield f"The original did not end on Oclgrind within {hearing.trial.limits.reference:g} s."


def _endless_kernels(case: Case, lab: Lab, what: str) -> Iterator[str]:
    """Where nothing is launched, we launch each kernel on Oclgrind to learn if it ends."""
    builds = tuple(step for step in case.steps if isinstance(step, Build))
    if len(builds) != 1 or tokens_of(case) > _LARGEST_GUESSED:
        return
    program = builds[0].program
    unit, built = unit_of(case, program), replace(case, steps=builds)
    for kernel in unit.kernels[:8]:
        # One guess may just be data on which a sound kernel cannot end.
        guesses = list(islice(launches_of(built, program, unit, kernel, Options()), 3))
        runs = (simulate(lab.oclgrind, launched, _GUESS_SECONDS) for launched in guesses)
        if all(not run.ended and run.observation.call == LAUNCH for run in runs):
            yield (
                f"The {what} '{kernel.name}' never ends: on Oclgrind, with "
                f"{guesses[0].launches[0].global_size[0]} work-items and inferred arguments, it "
                f"was still running after {_GUESS_SECONDS:g} s. {_REGARDLESS}"
            )


def about_result(case: Case, judge: Judge) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What was checked, and what the reader must not miss."""
    compiler = judge.charge.validity.compiler
    checked = [
        f"The kernel is valid OpenCL C: the front end of {compiler} accepts it."
        if compiler
        else "No compiler here accepts the input, so none has checked that the kernel is valid."
    ]
    if not case.launches:
        checked.append("No kernel runs, so undefined behaviour plays no part.")
        return tuple(checked), tuple(_endless_kernels(case, judge.lab, "kernel"))
    simulation = Trial(case, judge.lab, Limits(0, judge.charge.limits.reference)).examination
    return (*checked, *_checks(simulation)), tuple(_faults(simulation))


def _checks(simulation: Simulation) -> Iterator[str]:
    if simulation.unchecked:
        yield f"Undefined behaviour was not checked: {simulation.unchecked}."
    elif simulation.clean_in_full:
        yield (
            "Oclgrind runs this launch and finds no data race, uninitialised value, access out of "
            "bounds or barrier divergence. Instrumented guards find no signed overflow, division "
            "by zero, conversion out of range or other undefined operation."
        )
    elif simulation.clean:
        yield "Oclgrind runs this launch, and the checks that could be made find no fault."
    yield from (f"Not checked: {gap}." for gap in simulation.gaps)


def _faults(simulation: Simulation) -> Iterator[str]:
    if not simulation.ended:
        yield "The kernel never ends on Oclgrind."
    for fault in simulation.faults[:3]:
        yield f"The kernel has undefined behaviour ({fault.kind}: {fault.message})."
