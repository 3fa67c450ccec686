"""Passes that reduce what the host does: its calls, its devices and its build options."""

from collections.abc import Iterator
from dataclasses import replace

from clreduce.case.check import names_folder
from clreduce.case.edit import Change, Edit, Remove
from clreduce.case.model import Case
from clreduce.case.steps import (
    Build,
    Compile,
    CreateKernel,
    FetchBinaries,
    Launch,
    Link,
    OnQueue,
    QueryKernel,
    ReloadBinaries,
    Step,
    Transfer,
)
from clreduce.syntax.options import split_options

Making = Build | Compile | Link


def _dependants(case: Case, position: int) -> list[int]:
    """The step, and the later ones that need the program that it makes."""
    step = case.steps[position]
    positions = [position]
    if not isinstance(step, Making) or any(
        isinstance(other, Making) and other.program == step.program
        for other in case.steps[:position]
    ):
        return positions
    lost = {step.program}
    for later, other in enumerate(case.steps[position + 1 :], position + 1):
        if getattr(other, "program", None) in lost or lost & set(getattr(other, "inputs", ())):
            lost.add(getattr(other, "program", ""))
            positions.append(later)
    return positions


def remove_steps(case: Case) -> Iterator[Edit]:
    """Removes a host step with the steps that need it."""
    # A case is about a program, or about transfers.
    needed = {n for n, step in enumerate(case.steps) if isinstance(step, Making | Transfer)}
    for position in range(len(case.steps)):
        gone = _dependants(case, position)
        if not needed.issubset(gone):
            yield Edit.of(*(Change(("steps", n), Remove) for n in gone))


def _simpler(step: Step) -> Step | None:
    if isinstance(step, Launch | QueryKernel):
        return CreateKernel(step.program, step.kernel)
    return FetchBinaries(step.program) if isinstance(step, ReloadBinaries) else None


def simplify_steps(case: Case) -> Iterator[Edit]:
    """Only creates a kernel that was launched, and builds what was compiled and linked."""
    for position, step in enumerate(case.steps):
        if simpler := _simpler(step):
            yield Edit.of(Change(("steps", position), simpler))
        if isinstance(step, Link) and len(step.inputs) > 1:
            for index in range(len(step.inputs)):
                yield Edit.of(Change(("steps", position, "inputs", index), Remove))
        elif isinstance(step, Link):
            yield Edit.of(Change(("steps",), tuple(_built_at_once(case, step))))


def _built_at_once(case: Case, link: Link) -> Iterator[Step]:
    source = link.inputs[0]
    for step in case.steps:
        if isinstance(step, Compile) and step.program == source:
            yield Build(source, step.options, step.devices, step.headers_in)
        elif step is not link:
            renamed = getattr(step, "program", None) == link.program
            yield replace(step, program=source) if renamed else step  # type: ignore[arg-type]


def remove_devices(case: Case) -> Iterator[Edit]:
    """Takes a device out of the context, or builds for all devices, or for one fewer."""
    devices = case.context.devices if case.context else ()
    count = len(devices)
    for gone in reversed(range(count)) if count > 1 else ():
        steps = [_without_device(step, gone) for step in case.steps]
        if None not in steps:
            context = Change(("context", "devices"), devices[:gone] + devices[gone + 1 :])
            yield Edit.of(context, Change(("steps",), tuple(steps)))
    for position, step in enumerate(case.steps):
        if isinstance(step, Making) and step.devices:
            yield Edit.of(Change(("steps", position, "devices"), ()))
            for index in range(len(step.devices)) if len(step.devices) > 1 else ():
                yield Edit.of(Change(("steps", position, "devices", index), Remove))


def _without_device(step: Step, gone: int) -> Step | None:
    if isinstance(step, OnQueue):
        return replace(step, device=max(0, step.device - (step.device >= gone)))
    if isinstance(step, Making) and step.devices:
        devices = tuple(device - (device > gone) for device in step.devices if device != gone)
        return replace(step, devices=devices) if devices else None
    return step


def remove_options(case: Case) -> Iterator[Edit]:
    """Removes all build options, or half of them, or one."""
    for position, step in enumerate(case.steps):
        if not isinstance(step, Making) or not step.options:
            continue
        options = split_options(step.options)
        half = len(options) // 2
        choices = [[], options[:half], options[half:]]
        choices += [options[:n] + options[n + 1 :] for n in range(len(options))]
        for text in dict.fromkeys(" ".join(choice) for choice in choices):
            changes = [Change(("steps", position, "options"), text)]
            if not isinstance(step, Link) and not names_folder(text, step.headers_in):
                changes.append(Change(("steps", position, "headers_in"), ""))
            yield Edit.of(*changes)
