"""What a case needs of a device, against what the device claims."""

from collections.abc import Iterator, Sequence
from math import prod

from clreduce.case.model import Case
from clreduce.case.steps import Build, Compile, HostStep, Launch, Link
from clreduce.case.units import sources_of
from clreduce.driver.device import Device
from clreduce.driver.observation import Observation
from clreduce.oracle.causes import features, limits, options, runtime


def unclaimed_feature(
    case: Case, devices: Sequence[Device], observation: Observation
) -> str | None:
    """What the failing run needed, and its device does not claim.

    `devices` are those of the case's context, in its order. Steps that the run never reached
    explain nothing, and neither does an option or pragma that the driver let pass.
    """
    return next(_causes(case, devices, observation), None)


def _causes(case: Case, devices: Sequence[Device], seen: Observation) -> Iterator[str]:
    reached = case.steps if seen.outcome == "ok" else case.steps[: seen.step + 1]
    last = reached[-1] if reached and seen.outcome != "ok" else None
    if isinstance(last, Build | Compile | Link):
        for device in [devices[position] for position in last.devices] or devices:
            if seen.outcome == "error":
                yield from options.refused(last, device, seen)
            for program in sources_of(case, last.program):
                yield from features.in_program(case, program, device, seen)
                if seen.outcome == "error":
                    yield from limits.of_program(case, program, device, seen)
    yield from runtime.unclaimed(case, reached, devices)
    for step in reached:
        if isinstance(step, Build | Compile):
            yield from options.garbled(case, step, devices[0])
        elif isinstance(step, Launch):
            yield from features.in_kernel(case, step, devices[step.device])
            yield from limits.of_launch(case, step, devices[step.device])
    if isinstance(last, Launch) and 0 < seen.kernel_group_limit < prod(last.local_size):
        yield (
            f"a work-group of {last.kernel} has {prod(last.local_size):,} work-items, and the "
            f"driver allows this kernel {seen.kernel_group_limit:,} (CL_KERNEL_WORK_GROUP_SIZE)"
        )
    if any(isinstance(step, HostStep) for step in reached) or "Create" in seen.call:
        yield from limits.of_memory(case, devices, seen)
