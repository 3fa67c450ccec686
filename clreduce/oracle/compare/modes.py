"""Which modes of `grammars/freedoms.toml` hold for a case, by its options, device and memory."""

from collections import defaultdict

from clreduce.case.memory import Image, SubBuffer
from clreduce.case.model import Case
from clreduce.case.steps import Build, Compile, Copy, CopyRect, Link, Load, MemoryArgument
from clreduce.case.units import kernel_of, unit_of
from clreduce.driver.devices import Device, platforms
from clreduce.instrument.variants.padding import padding_of, shows_padding
from clreduce.instrument.variants.table import Modes, modes_of_embedded_device, modes_of_options
from clreduce.syntax.options import split_options
from clreduce.syntax.spelling import layout, size_of
from clreduce.syntax.types import Pointer, Type


def option_modes(case: Case) -> Modes:
    steps = (step for step in case.steps if isinstance(step, Build | Compile | Link))
    return modes_of_options(option for step in steps for option in split_options(step.options))


def modes_of(case: Case) -> Modes:
    embedded = (device for device in devices_of(case) if device.profile == "EMBEDDED_PROFILE")
    modes = option_modes(case).union(
        *(modes_of_embedded_device(d.single_fp_config) for d in embedded)
    )
    copies = any(isinstance(step, Copy | CopyRect | Load) for step in case.steps)
    units = [unit_of(case, program.name) for program in case.programs]
    images = (memory for memory in case.memory if isinstance(memory, Image))
    facts = {
        "normalised channels": any("NORM" in image.channel for image in images),
        "reread": copies
        or len(case.launches) > 1
        or any(word.endswith("read_write") for unit in units for word in unit.view.texts),
        "visible padding": copies or any(map(shows_padding, units)) or _shares_padding(case),
    }
    return modes.union(mode for mode, holds in facts.items() if holds)


def devices_of(case: Case) -> list[Device]:
    """None where the case has no context, or this machine lacks its platform."""
    context = case.context
    named = [p for p in platforms() if p.name == context.platform] if context else []
    if not (context and named):
        return []
    platform = next((each for each in named if each.version == context.version), named[0])
    return [device for index, device in enumerate(platform.devices) if index in context.devices]


def _shares_padding(case: Case) -> bool:
    """Whether a buffer is passed as two types, of which one has padding."""
    types: defaultdict[str, list[Type]] = defaultdict(list)
    for launch in case.launches:
        kernel = kernel_of(case, launch)
        parameters = kernel[1].parameters if kernel else []
        for parameter, argument in zip(parameters, launch.arguments, strict=False):
            type = parameter.declared_type
            if isinstance(argument, MemoryArgument) and argument.name and isinstance(type, Pointer):
                memory = case.memory_object(argument.name)
                name = memory.parent if isinstance(memory, SubBuffer) else memory.name
                types[name].append(type.target)
    return any(
        len({(layout(type), size_of(type)) for type in some}) > 1 and any(map(padding_of, some))
        for some in types.values()
    )
