"""Launches and memory objects that pass a limit which the device states."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from math import prod

from clreduce.case import contents
from clreduce.case.memory import Image, Memory, SubBuffer
from clreduce.case.model import Case
from clreduce.case.steps import Launch, LocalMemory, MemoryArgument, Sampler, Value
from clreduce.case.units import kernel_of, unit_of
from clreduce.driver.device import Device
from clreduce.driver.devices import image_formats
from clreduce.driver.observation import Observation
from clreduce.graphs import reachable
from clreduce.oracle.causes.features import TABLE, as_read_by
from clreduce.syntax.attributes import required_group
from clreduce.syntax.options import language_version
from clreduce.syntax.spelling import size_of
from clreduce.syntax.tree import Declarator, Function, Node
from clreduce.syntax.types import Handle, Pointer
from clreduce.syntax.unit import Unit

_IMAGE_LIMITS = {
    "image1d": ("image2d_max_width",),
    "image1d_buffer": ("image_max_buffer_size",),
    "image1d_array": ("image2d_max_width", "image_max_array_size"),
    "image2d": ("image2d_max_width", "image2d_max_height"),
    "image2d_array": ("image2d_max_width", "image2d_max_height", "image_max_array_size"),
    "image3d": ("image3d_max_width", "image3d_max_height", "image3d_max_depth"),
}


def _above(device: Device, limit: str, amount: int, what: str, most: int = 0) -> Iterator[str]:
    """`what` has `{}` for the amount."""
    most = most or getattr(device.limits, limit, 0)
    if 0 < most < amount:
        wanted = what.replace("{}", f"{amount:,}")
        yield f"{wanted}, and {device.name} allows {most:,} (CL_DEVICE_{limit.upper()})"


def of_program(case: Case, program: str, device: Device, seen: Observation) -> Iterator[str]:
    """For a build that returned an error. Its log must speak of the limit's subject."""
    unit = unit_of(as_read_by(case, device), program)
    for kernel in unit.kernels:
        if re.search("local|shared|SLM|LDS", seen.log):
            yield from _local_memory(kernel, 0, device)
        if re.search("work.?group|threads", seen.log, re.IGNORECASE):
            yield from _group(kernel.name, required_group(unit, kernel), device)
        if re.search("constant", seen.log):
            used = _bytes_in("constant", [*reachable(unit.graph, [kernel])])
            what = f"{kernel.name} uses {{}} bytes of constant variables"
            yield from _above(device, "max_constant_buffer_size", used, what)
        if re.search("parameter|argument", seen.log):
            size = sum(size_of(p.declared_type) or 0 for p in kernel.parameters)
            what = f"the arguments of {kernel.name} take {{}} bytes"
            yield from _above(device, "max_parameter_size", size, what)


def _bytes_in(space: str, items: Sequence[Node]) -> int:
    """What the variables in this address space take. A compiler drops those that are unused."""
    symbols = {declarator.symbol for item in items for declarator in item.find(Declarator)}
    types = [s.type for s in symbols if s and s.role == "variable" and s.uses]
    return sum(size_of(kind) or 0 for kind in types if kind and kind.space == space)


def _local_memory(kernel: Function, given: int, device: Device) -> Iterator[str]:
    what = f"{kernel.name} needs {{}} bytes of local memory"
    return _above(device, "local_mem_size", given + _bytes_in("local", [kernel]), what)


def _group(kernel: str, group: tuple[int, ...], device: Device) -> Iterator[str]:
    what = f"a work-group of {kernel} has {{}} work-items"
    yield from _above(device, "max_work_group_size", prod(group), what, device.max_work_group_size)
    for axis, (size, most) in enumerate(zip(group, device.max_work_item_sizes, strict=False)):
        yield from _above(device, "max_work_item_sizes", size, f"{what} in dimension {axis}", most)


def of_launch(case: Case, launch: Launch, device: Device) -> Iterator[str]:
    name, group = launch.kernel, launch.local_size
    yield from _group(name, group, device)
    ends = map(sum, zip(launch.global_size, launch.offset or (0, 0, 0), strict=False))
    if max(ends) >> device.address_bits:
        yield f"the global size of {name} does not fit the {device.address_bits} bits of size_t"
    size = sum(
        len(argument.raw) if isinstance(argument, Value) else device.address_bits // 8
        for argument in launch.arguments
    )
    yield from _above(
        device, "max_parameter_size", size, f"the arguments of {name} take {{}} bytes"
    )
    samplers = sum(isinstance(argument, Sampler) for argument in launch.arguments)
    yield from _above(device, "max_samplers", samplers, f"{name} takes {{}} samplers")
    if found := kernel_of(as_read_by(case, device), launch):
        yield from _against_the_source(launch, *found, device)
        yield from _arguments(case, launch, found[1], device)


def _against_the_source(
    launch: Launch, unit: Unit, kernel: Function, device: Device
) -> Iterator[str]:
    group, required = launch.local_size, required_group(unit, kernel)
    if required and (*group, 1, 1, 1)[:3] != required and (group or device.api_version < 300):
        given = ",".join(map(str, group)) or "none"
        wanted = ",".join(map(str, required))
        yield f"{kernel.name} requires the local size {wanted}, and the launch gives {given}"
    yield from _group(kernel.name, required, device)
    if any(size % part for size, part in zip(launch.global_size, group or required, strict=False)):
        uneven = f"the local size of {kernel.name} does not divide its global size"
        if not device.non_uniform_groups:
            yield f"{uneven}, and {device.name} does not claim non-uniform work-groups"
        elif language_version(unit.options) < 200 or "-cl-uniform-work" in unit.options:
            yield f"{uneven}, which its build options do not allow"


def _arguments(case: Case, launch: Launch, kernel: Function, device: Device) -> Iterator[str]:
    given = sum(argument.size for argument in launch.arguments if isinstance(argument, LocalMemory))
    yield from _local_memory(kernel, given, device)
    counts: Counter[tuple[str, str]] = Counter()
    for parameter, argument in zip(kernel.parameters, launch.arguments, strict=False):
        kind = parameter.declared_type
        if isinstance(kind, Pointer) and kind.target.space == "constant":
            counts["max_constant_args", "constant buffers"] += 1
            if isinstance(argument, MemoryArgument) and argument.name:
                size = contents.size_of(case.memory_object(argument.name))
                what = f"the constant buffer '{argument.name}' has {{}} bytes"
                yield from _above(device, "max_constant_buffer_size", size, what)
        elif isinstance(kind, Handle) and kind.name.startswith("image"):
            if "write_only" in kind.qualifiers:
                counts["max_write_image_args", "images to write"] += 1
            elif "read_write" not in kind.qualifiers:
                counts["max_read_image_args", "images to read"] += 1
    for (limit, things), count in counts.items():
        yield from _above(device, limit, count, f"{kernel.name} takes {{}} {things}")


def of_memory(case: Case, devices: Sequence[Device], seen: Observation) -> Iterator[str]:
    """Creating an object takes one device that can hold it, and a launch takes its own."""
    wholes = [memory for memory in case.memory if not isinstance(memory, SubBuffer)]
    launches = case.launches if seen.outcome == "ok" else case.steps[: seen.step + 1]
    for memory in case.memory:
        users = [
            devices[step.device]
            for step in launches
            if isinstance(step, Launch) and MemoryArgument(memory.name) in step.arguments
        ]
        for device in users:
            yield from _of_object(memory, device)
        if not users and all(problems := [next(_of_object(memory, d), "") for d in devices]):
            yield problems[0]
    largest = max(devices, key=lambda device: device.limits.global_mem_size)
    total = sum(map(contents.size_of, wholes))
    yield from _above(largest, "global_mem_size", total, "the buffers take {} bytes")


def _of_object(memory: Memory, device: Device) -> Iterator[str]:
    if isinstance(memory, SubBuffer):
        alignment = device.limits.mem_base_addr_align // 8
        if alignment and memory.offset % alignment:
            yield (
                f"the sub-buffer '{memory.name}' starts at byte {memory.offset:,}, and "
                f"{device.name} needs a multiple of {alignment} (CL_DEVICE_MEM_BASE_ADDR_ALIGN)"
            )
        return
    size = contents.size_of(memory)
    yield from _above(device, "max_mem_alloc_size", size, f"'{memory.name}' has {{}} bytes")
    if not isinstance(memory, Image):
        return
    if not device.image_support:
        yield f"'{memory.name}' is an image, and {device.name} claims no support for images"
        return
    limits = _IMAGE_LIMITS[memory.kind.removesuffix("_t").removesuffix("_depth")]
    for limit, length in zip(limits, memory.shape, strict=True):
        yield from _above(device, limit, length, f"the image '{memory.name}' has a side of {{}}")
    if memory.channel in TABLE["images"].get(memory.order, ()) and device.profile == "FULL_PROFILE":
        return
    formats = image_formats(device, memory.kind, memory.access)
    if formats is not None and [memory.order, memory.channel] not in formats:
        yield (
            f"the image '{memory.name}' has the format CL_{memory.order}, CL_{memory.channel}, "
            f"which {device.name} does not list for a {memory.access} {memory.kind}"
        )
