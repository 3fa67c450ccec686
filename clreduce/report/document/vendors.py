"""What each vendor's tracker asks for. A new vendor is one more entry in the table."""

import re
from dataclasses import dataclass

from clreduce.errors import InputError


@dataclass(frozen=True)
class Command:
    """A program whose output the vendor wants."""

    line: str
    keep: str = ""
    """Only lines that match this are quoted."""


@dataclass(frozen=True)
class Vendor:
    title: str
    platforms: str
    """Matches the names of the vendor's platforms."""
    tracker: str
    variables: str
    """Matches the environment variables that its drivers read."""
    commands: tuple[Command, ...] = ()
    version_parts: tuple[tuple[str, str], ...] = ()
    """Labels, with the patterns that find their values in the platform's version."""
    asks_regression: bool = False
    debug_switch: str = ""


VENDORS = {
    "pocl": Vendor(
        "PoCL",
        "Portable Computing Language",
        "https://github.com/pocl/pocl/issues",
        r"POCL_\w+",
        version_parts=(("LLVM version", r"LLVM ([\w.]+)"),),
        debug_switch="POCL_DEBUG=all",
    ),
    "oclgrind": Vendor(
        "Oclgrind", "Oclgrind", "https://github.com/jrprice/Oclgrind/issues", r"OCLGRIND_\w+"
    ),
    "mesa": Vendor(
        "Mesa",
        "rusticl|Clover",
        "https://gitlab.freedesktop.org/mesa/mesa/-/issues",
        r"RUSTICL_\w+",
        (Command("lspci -nn", "VGA|Display|3D"),),
        asks_regression=True,
        debug_switch="RUSTICL_DEBUG=program",
    ),
    "intel": Vendor(
        "Intel",
        "Intel",
        "https://github.com/intel/compute-runtime/issues",
        r"(IGC|NEO|CL_CONFIG)_\w+",
        (Command("lspci -nn", "VGA|Display|3D"),),
        asks_regression=True,
        debug_switch="IGC_ShaderDumpEnable=1",
    ),
    "amd": Vendor(
        "AMD",
        "AMD",
        "https://github.com/ROCm/ROCm/issues",
        r"(HSA|AMD_OCL|AMD_COMGR)_\w+|ROCR_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL",
        (Command("hipconfig --version"), Command("rocminfo", "Version|Name:|Device Type")),
        debug_switch="AMD_COMGR_SAVE_TEMPS=1",
    ),
    "nvidia": Vendor(
        "NVIDIA",
        "NVIDIA",
        "https://developer.nvidia.com/nvidia_bug/add",
        "CUDA_VISIBLE_DEVICES|CUDA_DEVICE_ORDER",
        (Command("nvidia-smi -L"),),
    ),
}


def check_vendor(name: str) -> Vendor:
    """The vendor that `--vendor` names."""
    vendor = VENDORS.get(name.strip().lower())
    if vendor is None:
        raise InputError(f"'{name}' is not a known vendor. Choose from {', '.join(VENDORS)}.")
    return vendor


def vendor_of(platform_name: str) -> Vendor | None:
    matching = (v for v in VENDORS.values() if re.search(v.platforms, platform_name, re.IGNORECASE))
    return next(matching, None)
