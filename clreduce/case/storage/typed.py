"""Checks what a person wrote in a `case.toml` against the types that its kernels have."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from clreduce.case.arguments.fitting import misfit
from clreduce.case.model import Case
from clreduce.case.steps import Launch, MemoryArgument
from clreduce.case.units import kernel_of
from clreduce.errors import InputError
from clreduce.syntax.language import default_macros

_MOST_MACROS = 32


def check_arguments(case: Case, specs: Mapping[str, str]) -> None:
    """`specs` holds the spelling of each memory object, by its name."""
    for launch in case.launches:
        problem = next(_misfits(case, launch, specs), None)
        if problem and not _may_fit_otherwise(case, launch, specs):
            raise InputError(problem)


def _may_fit_otherwise(case: Case, launch: Launch, specs: Mapping[str, str]) -> bool:
    """The device's macros or the user's `-D`, which are yet to come, may choose other types."""
    found = kernel_of(case, launch)
    assert found
    usual = default_macros(found[0].options)
    tested = sorted(found[0].view.tested_macros)
    for name in tested[:_MOST_MACROS]:
        macros = {key: value for key, value in usual.items() if key != name}
        macros |= {} if name in usual else {name: "1"}
        other = replace(case, driver_macros=tuple(macros.items()))
        if kernel_of(other, launch) and not any(_misfits(other, launch, specs)):
            return True
    return False


def _misfits(case: Case, launch: Launch, specs: Mapping[str, str]) -> Iterator[str]:
    if not (found := kernel_of(case, launch)):
        return
    unit, kernel = found
    if len(kernel.parameters) != len(launch.arguments):
        yield (
            f"The kernel {kernel.name}({', '.join(map(unit.text, kernel.parameters))}) has "
            f"{len(kernel.parameters)} parameters, and 'args' lists {len(launch.arguments)}."
        )
        return
    pairs = zip(kernel.parameters, launch.arguments, strict=True)
    for number, (parameter, argument) in enumerate(pairs, 1):
        name = argument.name if isinstance(argument, MemoryArgument) else None
        memory = case.memory_object(name) if name else None
        if problem := misfit(parameter.declared_type, specs.get(name or "", ""), argument, memory):
            yield (
                f"Argument {number} of {kernel.name} does not fit its parameter, "
                f"'{unit.text(parameter)}'. {problem}"
            )
