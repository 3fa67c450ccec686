"""Kinds of memory and of queue that a device does not claim."""

from collections.abc import Iterator, Sequence

from clreduce.case.memory import allocation_of
from clreduce.case.model import Case
from clreduce.case.steps import HostStep, OnQueue, Step
from clreduce.driver.device import Device

_SVM = {
    "svm": (1, "COARSE_GRAIN_BUFFER"),
    "svm_fine": (2, "FINE_GRAIN_BUFFER"),
    "svm_atomics": (8, "ATOMICS"),
}
_USM = "cl_intel_unified_shared_memory"


def unclaimed(case: Case, reached: Sequence[Step], devices: Sequence[Device]) -> Iterator[str]:
    uses_memory = any(isinstance(step, HostStep) for step in reached)
    for memory in case.memory if uses_memory else ():
        kind = allocation_of(memory)
        for device in devices:
            lacks = f"'{memory.name}' is {kind} memory, and {device.name} does not claim"
            if kind in _SVM and not device.limits.svm_capabilities & _SVM[kind][0]:
                yield f"{lacks} CL_DEVICE_SVM_{_SVM[kind][1]}"
            elif kind.startswith("usm") and _USM not in device.extensions:
                yield f"{lacks} {_USM}"
    for step in reached:
        if isinstance(step, OnQueue) and step.queue.out_of_order:
            device = devices[step.device]
            if not device.limits.queue_properties & 1:
                yield f"the queue '{step.queue.name}' is out of order, which {device.name} lacks"
