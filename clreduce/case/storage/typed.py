"""Checks what a person wrote in a `case.toml` against the types that its kernels have."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from clreduce.case.arguments.fitting import buffer_misfit, is_raw, misfit
from clreduce.case.layout import dtype_of, scalar_name, scalar_views
from clreduce.case.memory import Buffer
from clreduce.case.model import Case
from clreduce.case.steps import Launch, MemoryArgument
from clreduce.case.units import kernel_of
from clreduce.syntax.language import default_macros

_MOST_MACROS = 32


@dataclass(frozen=True)
class Spellings:
    """What the file says, beyond what the case keeps of it."""

    memory: dict[str, str] = field(default_factory=dict)
    """The spelling of each memory object, by its name."""
    arrays: list[tuple[str, str, Buffer]] = field(default_factory=list)
    """For each write and expectation: its memory object, its spelling and its values."""


def first_misfit(case: Case, spellings: Spellings) -> str | None:
    for launch in case.launches:
        problem = next(_misfits(case, launch, spellings.memory), None)
        if problem and not _may_fit_otherwise(case, launch, spellings.memory):
            return problem
    for name, spec, values in spellings.arrays:
        target = case.memory_object(name)
        if not isinstance(target, Buffer) or is_raw(spec, values.type) or is_raw("", target.type):
            continue
        # Some fields of a struct, or some components of a vector, may be given alone.
        kinds = {
            scalar_name(view.dtype) for view in scalar_views(np.zeros(1, dtype_of(target.type)))
        }
        if values.type not in kinds and (problem := buffer_misfit(values, target.type)):
            return f"'{spec[:80]}' does not fit the buffer '{name}'. {problem}"
    return None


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
