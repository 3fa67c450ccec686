"""The same experiment under other build options, or on other devices."""

from collections.abc import Sequence
from dataclasses import replace

from clreduce.case.model import Case, Context
from clreduce.case.steps import Build, Compile, Launch, Link


def with_options(case: Case, options: str) -> Case:
    """The case with more build options, after its own."""

    def extended(step: Build | Compile) -> Build | Compile:
        return replace(step, options=f"{step.options} {options}".strip())

    return case.with_each(Build | Compile, extended)


def built_for(case: Case, devices: Sequence[int]) -> Case:
    """The case with each build for these positions in its context, or with none for all."""

    def limited(step: Build | Compile | Link) -> Build | Compile | Link:
        return replace(step, devices=tuple(devices))

    def moved(launch: Launch) -> Launch:
        is_built = not devices or launch.device in devices
        return launch if is_built else replace(launch, device=devices[0])

    return case.with_each(Build | Compile | Link, limited).with_each(Launch, moved)


def on_one_device(case: Case, context: Context) -> Case:
    case = built_for(case, ()).with_each(Launch, lambda launch: replace(launch, device=0))
    return replace(case, context=replace(context, devices=context.devices[:1]))
