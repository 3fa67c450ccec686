"""The same experiment with other sources, options, work-groups or devices."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import TypeVar

from clreduce.case.edit import apply
from clreduce.case.model import Case, Context, Program
from clreduce.case.sequence.ordering import mended
from clreduce.case.steps import (
    Build,
    Command,
    Compile,
    Launch,
    Link,
    OnQueue,
    Queue,
    SetEvent,
    Step,
)
from clreduce.syntax.options import split_options
from clreduce.syntax.source import Source

_LARGEST_GROUP = 256
C = TypeVar("C", bound=Command)


def with_options(case: Case, options: str) -> Case:
    """The case with more build options, after its own."""

    def extended(step: Build | Compile) -> Build | Compile:
        return replace(step, options=f"{step.options} {options}".strip())

    return case.with_each(Build | Compile, extended)


def with_sources(case: Case, sources: Mapping[str, Source]) -> Case:
    """The case with some programs replaced by text that is already preprocessed."""
    # What was made of a module's outline must never run in its place.
    sources = {name: text for name, text in sources.items() if not case.program(name).module}

    def plain(step: Build | Compile) -> Step:
        if step.program not in sources:
            return step
        kept = (
            o for o in split_options(step.options) if not o.startswith(("-D", "-U", "-include"))
        )
        return replace(step, options=" ".join(kept))

    programs = (
        Program(p.name, (sources[p.name],)) if p.name in sources else p for p in case.programs
    )
    macros = case.driver_macros if any(p.name not in sources for p in case.programs) else None
    case = replace(case, programs=tuple(programs), driver_macros=macros)
    return case.with_each(Build | Compile, plain)


def with_large_groups(case: Case, even_if_given: bool = False) -> Case:
    """Where the driver may size the work-groups, Oclgrind takes 1 and others take more."""

    def enlarged(step: Launch) -> Launch:
        if (step.local_size and not even_if_given) or case.choices.sub_groups_of(step):
            return step
        sizes: list[int] = []
        for extent in step.global_size:
            limit = _LARGEST_GROUP // prod(sizes)
            sizes.append(next(n for n in range(limit, 0, -1) if extent % n == 0))
        return replace(step, local_size=tuple(sizes))

    if any("reqd_work_group_size" in file.text for p in case.programs for file in p.files):
        return case
    return case.with_each(Launch, enlarged)


def built_for(case: Case, devices: Sequence[int]) -> Case:
    """The case with each build for these positions in its context, or with none for all."""

    def limited(step: Build | Compile | Link) -> Build | Compile | Link:
        return replace(step, devices=tuple(devices))

    def moved(launch: Launch) -> Launch:
        is_built = not devices or launch.device in devices
        return launch if is_built else replace(launch, device=devices[0])

    return mended(case.with_each(Build | Compile | Link, limited).with_each(Launch, moved))


def on_one_device(case: Case, context: Context) -> Case:
    def moved(step: OnQueue) -> Step:
        return replace(step, device=0)

    case = mended(built_for(case, ()).with_each(OnQueue, moved))
    return replace(case, context=replace(context, devices=context.devices[:1]))


def in_order(command: C) -> C:
    """The command on the plain queue, with no events, and with a host that waits for it."""
    return replace(command, queue=Queue(), wait=(), event="", blocking=True)


def first_steps(case: Case, count: int) -> Case:
    """The later steps that set user events stay, as earlier ones may wait for them."""
    setting = (step for step in case.steps[count:] if isinstance(step, SetEvent))
    return apply(replace(case, steps=(*case.steps[:count], *setting)), [])
