"""Build options that a device need not take."""

import re
from collections.abc import Iterator

from clreduce.case.model import Case
from clreduce.case.steps import Build, Compile, Link
from clreduce.case.units import unit_of
from clreduce.driver.codes import error_name
from clreduce.driver.device import Device
from clreduce.driver.observation import Observation
from clreduce.oracle.causes.features import TABLE
from clreduce.syntax.options import language_version, option_macros, split_options

_CORRECTLY_ROUNDED = 1 << 7
_KEEP_BACKSLASHES = ("PoCL", "Oclgrind")
"""These take `\\"` for a backslash and the start of a quotation."""
_RUSTICL_REFUSES = "create Clang invocation"
_ADVICE = "Give the macro with clreduce's own -D, which every driver can take"


def refused(step: Build | Compile | Link, device: Device, seen: Observation) -> Iterator[str]:
    """Why the device was right to return an error for the step."""
    if not isinstance(step, Build) and device.api_version < 120:
        yield f"separate compilation needs OpenCL 1.2, and {device.name} has {device.version}"
    options = split_options(step.options)
    named = [option for option in options if _is_named(option, seen.log)]
    are_invalid = error_name(seen.error).endswith("_OPTIONS") or _RUSTICL_REFUSES in seen.log
    for option in named or (options if are_invalid else []):
        if problem := _problem(option, device):
            yield problem
    # PoCL builds versions that it does not list. If it points at the source, it took the option.
    asked = [option for option in options if option.startswith("-cl-std=")][-1:]
    if asked and not re.search(r":\d+:\d+:", seen.log) and (problem := _problem(asked[0], device)):
        yield problem


def _is_named(option: str, log: str) -> bool:
    """Drivers quote the word that they stumbled on, which may be the last of a value."""
    lines = re.findall(r"^(?!.*(?:warning|ignor)).*(?:option|argument).*", log, re.I | re.M)
    word = re.escape(option.split()[-1].strip("\"'\\"))
    return any(re.search(rf"(?<![\w-]){word}(?![\w-])", line) for line in lines)


def _problem(option: str, device: Device) -> str | None:
    if option.startswith("-cl-std="):
        versions = device.language_versions
        if language_version(option) in versions and re.fullmatch(r"-cl-std=CL\d\.\d", option):
            return None
        if "C++" in option.upper() and "cl_ext_cxx_for_opencl" in device.extensions:
            return None
        listed = ", ".join(f"{version / 100:.1f}" for version in versions)
        return f"the build has {option}, and {device.name} claims only OpenCL C {listed}"
    if option.startswith(("-D", "-I")):
        if re.search(r"""\\"|\s""", re.sub(r'(?<!\\)"[^"\\]*"', "", option[2:].strip())):
            return f"{device.name} does not take the quoting in {option}. {_ADVICE}"
        return None
    if option.endswith("-divide-sqrt") and not device.single_fp_config & _CORRECTLY_ROUNDED:
        return f"{option} needs CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, which {device.name} lacks"
    if since := TABLE["options"]["standard"].get(option):
        if since > device.api_version:
            return (
                f"{option} needs OpenCL {since / 100:.1f}, and {device.name} has {device.version}"
            )
        return None
    for start, extension in TABLE["options"]["extensions"].items():
        if option.startswith(start) and any(e.startswith(extension) for e in device.extensions):
            return None
    return f"{option} is no build option of OpenCL, nor of an extension that {device.name} claims"


def garbled(case: Case, step: Build | Compile, device: Device) -> Iterator[str]:
    """Macros that the program uses, and that the driver accepts but reads in another way."""
    if not any(name in device.version for name in _KEEP_BACKSLASHES):
        return
    for option in split_options(step.options):
        for head in option_macros(option) if '\\"' in option else ():
            readings = unit_of(case, step.program).view.readings
            if any(head.partition("(")[0] in reading.scan.texts for reading in readings):
                yield f"{device.name} does not take the quoting in {option}. {_ADVICE}"
