"""What each vendor's tracker asks for. A new vendor is one more entry in the table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from clreduce.driver.compiler.known import recognised
from clreduce.driver.devices import Device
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
    """Matches the names of the vendor's platforms. Empty for the makers of a compiler."""
    tracker: str
    variables: str
    """Matches the environment variables that its drivers read."""
    commands: tuple[Command, ...] = ()
    version_parts: tuple[tuple[str, str], ...] = ()
    """Labels, with the patterns that find their values in the platform's version."""
    asks_regression: bool = False
    debug_switch: str = ""
    device_type: str = ""
    """Where the vendor has a tracker for each type of device."""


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
    "intel-cpu": Vendor(
        "Intel",
        "Intel",
        "https://github.com/intel/llvm/issues",
        r"CL_CONFIG_\w+",
        device_type="CPU|accelerator",
    ),
    "intel": Vendor(
        "Intel",
        "Intel",
        "https://github.com/intel/compute-runtime/issues",
        r"(IGC|NEO)_\w+",
        (
            Command("lspci -nn", "VGA|Display|3D"),
            Command("ls -la /dev/dri/by-path/", "pci-"),
            Command("lsmod", r"^(i915|xe) "),
        ),
        asks_regression=True,
        debug_switch="IGC_ShaderDumpEnable=1",
    ),
    "amd": Vendor(
        "AMD",
        "AMD",
        "https://github.com/ROCm/TheRock/issues",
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
    "igc": Vendor(
        "Intel",
        "",
        "https://github.com/intel/intel-graphics-compiler/issues",
        r"(IGC|NEO)_\w+",
        debug_switch="IGC_ShaderDumpEnable=1",
    ),
    "llvm": Vendor(
        "LLVM", "", "https://github.com/llvm/llvm-project/issues", "CCC_OVERRIDE_OPTIONS"
    ),
    "dpcpp": Vendor("Intel", "", "https://github.com/intel/llvm/issues", "CCC_OVERRIDE_OPTIONS"),
    "clspv": Vendor("clspv", "", "https://github.com/google/clspv/issues", ""),
    "llvm-spirv": Vendor(
        "Khronos", "", "https://github.com/KhronosGroup/SPIRV-LLVM-Translator/issues", ""
    ),
}


def check_vendor(name: str) -> Vendor:
    """The vendor that `--vendor` names."""
    vendor = VENDORS.get(name.strip().lower())
    if vendor is None:
        raise InputError(f"'{name}' is not a known vendor. Choose from {', '.join(VENDORS)}.")
    return vendor


def vendor_of(platform_name: str, devices: Sequence[Device] = ()) -> Vendor | None:
    kind = devices[0].type if devices else "GPU"
    named = (v for v in VENDORS.values() if v.platforms and re.search(v.device_type, kind))
    return next((v for v in named if re.search(v.platforms, platform_name, re.IGNORECASE)), None)


def vendor_of_compiler(words: Sequence[str], version: str) -> Vendor | None:
    """The version also tells of a vendor's own clang, and of one behind a wrapper."""
    for pattern, name in _VERSIONS.items():
        if re.search(pattern, version):
            return VENDORS[name]
    return VENDORS.get(recognised(words)[1].vendor)


_VERSIONS = {r"AMD clang|ROCm": "amd", r"DPC\+\+|intel/llvm": "dpcpp", r"clang version": "llvm"}
