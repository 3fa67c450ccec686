"""The platforms and devices of this machine, and the selectors that name them."""

import json
import logging
import os
import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from clreduce.case.model import Context
from clreduce.driver.device import Device as Device
from clreduce.driver.device import DeviceLimits
from clreduce.driver.environment import WORKER, driver_environment
from clreduce.driver.pocl.retarget import can_retarget, retargeted, target_for
from clreduce.errors import InputError
from clreduce.system import run_command, scratch_folder
from clreduce.system.forkserver import Call
from clreduce.system.loader import embedded_drivers, installed_drivers
from clreduce.system.names import processor_flags
from clreduce.system.processes import cause_of_death

NO_DRIVER = "Found no OpenCL driver: install your GPU's, or PoCL."
PROBE_SECONDS = 20.0
_DRIVER_SETTINGS = ("OCL", "OPENCL_", "POCL_", "CUDA_", "RUSTICL_", "LD_")


@dataclass(frozen=True)
class Platform:
    name: str
    version: str
    vendor: str
    devices: tuple[Device, ...]
    library: str = ""
    """The path of an embedded driver. Empty for the system's."""
    icd: str = ""
    """The library as the loader is told of it. Empty where the system picks the libraries."""
    target: str = ""
    """The processor that the embedded PoCL was made to compile for, if it does not know ours."""

    @property
    def is_oclgrind(self) -> bool:
        return self.name == "Oclgrind"

    @property
    def is_pocl(self) -> bool:
        return self.name == "Portable Computing Language"


_probing = threading.Lock()


def platforms() -> tuple[Platform, ...]:
    """All platforms that have a device, the system's first."""
    settings = frozenset(v for v in os.environ.items() if v[0].startswith(_DRIVER_SETTINGS))
    with _probing:
        return _platforms_under(settings)


@cache
def _platforms_under(_settings: frozenset[tuple[str, str]]) -> tuple[Platform, ...]:
    with ThreadPoolExecutor() as threads:
        found = [p for some in threads.map(_platforms_in, installed_drivers()) for p in some]
    # A context names its platform by these two, so a second copy could never be chosen.
    distinct: dict[tuple[str, str], Platform] = {}
    for platform in found:
        distinct.setdefault((platform.name, platform.version), platform)
    return tuple(distinct.values())


def _platforms_in(icd: str) -> list[Platform]:
    """One driver's platforms. An embedded PoCL that could build nothing gives way to its copy."""
    found = _probe(icd)
    if icd not in embedded_drivers():
        return found
    # PoCL ends a device's version with LLVM's name for the processor.
    if any(d.version.endswith("-generic") for p in found for d in p.devices) and can_retarget(icd):
        return _retarget(icd)
    return [replace(platform, library=icd) for platform in found]


def _retarget(library: str) -> list[Platform]:
    target = target_for(processor_flags())
    try:
        copy = retargeted(library, target)
    except OSError as problem:
        cause = f"cannot be written ({problem})"
    else:
        if found := _probe(copy):
            return [replace(platform, library=copy, target=target) for platform in found]
        cause = f"does not start. Delete {copy} if it is damaged"
    logging.getLogger(__name__).warning(
        "Left out the embedded PoCL. On this processor it runs from a copy in your cache folder, "
        "which %s. Set XDG_CACHE_HOME to a folder that has 170 MB free and allows programs.",
        cause,
    )
    return []


def _ask(icd: str, *question: str) -> Any:
    """The answer of the probe, or None."""
    with scratch_folder() as scratch:
        command = Call(WORKER, ["describe", *question])
        finished = run_command(command, scratch, PROBE_SECONDS, driver_environment(icd, scratch))
        if finished.returncode == 0:
            return json.loads((scratch / "answer.json").read_text())
    if not question:
        _report_left_out(icd, finished.returncode, finished.output)
    return None


def _probe(icd: str) -> list[Platform]:
    found = [
        Platform(**entry | {"devices": tuple(map(_device, entry["devices"]))}, icd=icd)
        for entry in _ask(icd) or ()
    ]
    return [platform for platform in found if platform.devices]


def _device(described: dict[str, Any]) -> Device:
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in described.items()
    }
    fields["limits"] = DeviceLimits(**described["limits"])
    return Device(**fields)


@cache
def image_formats(device: Device, kind: str, access: str) -> list[list[str]] | None:
    """Each order and channel type that the device lists for such an `Image`. None if unknown.

    Start-up does not ask this, as it takes a context, which costs a GPU seconds.
    """
    platform = next((platform for platform in platforms() if device in platform.devices), None)
    if platform is None:
        return None
    index = str(platform.devices.index(device))
    formats: list[list[str]] | None = _ask(platform.icd, platform.version, index, kind, access)
    return formats


def _report_left_out(icd: str, returncode: int | None, output: str) -> None:
    if "PLATFORM_NOT_FOUND" in output:
        return  # A driver without its hardware is nothing unusual.
    cause = "it hangs" if returncode is None else cause_of_death(returncode)
    last_words = "".join(f": {line}" for line in output.strip().splitlines()[-1:])
    what = f"the OpenCL driver {icd}" if icd else "the system's OpenCL"
    logging.getLogger(__name__).warning(
        "Left out %s, which fails to start (%s%s).", what, cause, last_words
    )


def select(selector: str) -> Context:
    """The devices that `nvidia` or `portable:0,1` names."""
    with_indexes = re.fullmatch(r"(.*):(\s*\d+\s*(?:,\s*\d+\s*)*)", selector, re.DOTALL)
    text = with_indexes[1] if with_indexes else selector
    match = next(_matches(text), None)
    if match is None:
        raise InputError(f"No device matches '{selector}'. {_found()}")
    platform, first = match
    indexes = tuple(map(int, with_indexes[2].split(","))) if with_indexes else (first,)
    if len(set(indexes)) < len(indexes):
        raise InputError(f"'{selector}' names a device twice. Give each index once.")
    check_indexes(platform, indexes)
    return Context(platform.name, platform.version, indexes)


def _matches(text: str) -> Iterator[tuple[Platform, int]]:
    """Names come before versions, as one vendor's version can hold another's name."""
    text = text.strip().casefold()
    devices = [(p, index) for p in platforms() for index in range(len(p.devices))]
    for platform, index in devices:
        if text in platform.name.casefold() or text in platform.devices[index].name.casefold():
            yield platform, index
    for platform, index in devices:
        if text in f"{platform.name} {platform.version}".casefold():
            yield platform, index


def check_indexes(platform: Platform, indexes: Sequence[int]) -> None:
    for index in indexes:
        if not 0 <= index < len(platform.devices):
            raise InputError(f"{platform.name} has no device {index}. {_found()}")


def selector_for(platform: Platform, index: int) -> str:
    """The fewest words that pick this device and no other platform's."""
    name, version = (text.lower().split() for text in (platform.name, platform.version))
    # Two words of a version, as in `pocl 3.0`, say more than a bare number.
    runs = [version[i : i + n] for n in range(2, len(version) + 1) for i in range(len(version))]
    texts = [re.split(r"\W", name[0])[0], " ".join(name)]
    texts += [" ".join(run) for run in runs if len(run) > 1 and run[0].isalpha()]
    unique = (t for t in texts if {match for match, _ in _matches(t)} == {platform})
    text = next(unique, f"{platform.name} {platform.version}".lower())
    return f"{text}:{index}" if len(platform.devices) > 1 else text


def platform_of(context: Context) -> Platform:
    """The context's platform, or else another version of it."""
    named = [platform for platform in platforms() if platform.name == context.platform]
    if not named:
        raise InputError(
            f"This machine has no platform '{context.platform}'. "
            f"Choose another with --device. {_found()}"
        )
    return next((platform for platform in named if platform.version == context.version), named[0])


def _found() -> str:
    devices = [
        f"'{selector_for(platform, index)}' ({device.name})"
        for platform in platforms()
        for index, device in enumerate(platform.devices)
    ]
    if not devices:
        return NO_DRIVER
    return f"Found: {', '.join(devices)}."
