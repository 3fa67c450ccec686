"""What a SPIR-V module needs, and a device does not claim or its program does not hold."""

import re
from collections.abc import Iterator

from clreduce.case.model import Case
from clreduce.driver.device import Device
from clreduce.driver.observation import Observation
from clreduce.oracle.causes.features import claims_of
from clreduce.oracle.checkers.modules import module_faults
from clreduce.spirv.grammar import code_of, name_of, version_name
from clreduce.spirv.memory import pointer_bytes
from clreduce.spirv.module import Module
from clreduce.tables import table

_CLAIMS: dict[str, list[str]] = table("spirv_capabilities")
_REFUSES = re.compile(
    r"unsupported|not (be )?(supported|enabled|allowed)|unknown|disabled|invalid", re.I
)
_MISSES = re.compile(
    r"undefined|unresolved|(cannot|can't|could not) find|not (found|defined)|missing", re.I
)
_BUILT_IN = re.compile(r"_Z\d+__spirv_|__spirv_|llvm\.|printf$")


def unclaimed_by(device: Device, module: Module) -> str:
    """Why the device need not take the module at all, as a clause."""
    parts = module.parts
    version, bits = version_name(parts.header.version), 8 * pointer_bytes(parts)
    if not device.spirv_versions:
        return f"{device.name} takes no SPIR-V (CL_DEVICE_IL_VERSION)"
    if version not in device.spirv_versions:
        taken = ", ".join(device.spirv_versions)
        return f"the module is SPIR-V {version}, and {device.name} takes only {taken}"
    if bits != device.address_bits:
        return f"the module has {bits}-bit pointers, and {device.name} has {device.address_bits}"
    claims = claims_of(device)
    for each in parts.declarations:
        name = name_of("Capability", each.operands[0]) if each.op == "Capability" else ""
        if name in _CLAIMS and claims.isdisjoint(_CLAIMS[name]):
            wanted = _CLAIMS[name][0]
            return f"the module needs the capability {name}, and {device.name} lacks {wanted}"
    return ""


def module_cause(case: Case, devices: list[Device], seen: Observation) -> str:
    """What explains a failure without a bug in the driver or the compiler, as a clause."""
    return next(filter(None, _causes(case, devices, seen)), "")


def _causes(case: Case, devices: list[Device], seen: Observation) -> Iterator[str]:
    yield from (fault.message.replace(", not the driver", "") for fault in module_faults(case))
    yield from (unclaimed_by(device, module) for module in case.modules for device in devices)
    if seen.outcome == "ok":
        return
    # Few devices say which of SPIR-V's extensions they take, so only a refusal tells.
    said = f"{seen.log}\n{seen.messages}".splitlines()
    refusals, misses = ("\n".join(filter(words.search, said)) for words in (_REFUSES, _MISSES))
    exported = {name for module in case.modules for name in _linked(module, "Export")}
    for module in case.modules:
        for name in _optional(module):
            if re.search(rf"\b{re.escape(name)}\b", refusals):
                yield f"the module needs {name}, which is optional and was refused"
        for name in set(_linked(module, "Import")) - exported if case.is_all_spirv else ():
            # The built-in functions of OpenCL C are no part of SPIR-V's environment either.
            if not _BUILT_IN.match(name) and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", misses):
                yield f"the module imports '{name[:80]}', which nothing defines"


def _optional(module: Module) -> Iterator[str]:
    for each in module.parts.declarations:
        if each.op == "Extension":
            yield each.string()[0]
        elif each.op == "Capability" and (name := name_of("Capability", each.operands[0])):
            yield from [name, f"Capability{name}"] if each.operands[0] > 1000 else []


def _linked(module: Module, how: str) -> Iterator[str]:
    parts, code = module.parts, code_of("LinkageType", how)
    for id_ in parts.notes:
        if any(found[-1:] == (code,) for found in parts.decorations(id_, "LinkageAttributes")):
            yield from filter(None, [parts.linkage_name(id_)])
