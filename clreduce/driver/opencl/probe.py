"""Describes one driver's platforms, or one device's image formats."""

import json
import os
import re
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyopencl as cl

from clreduce.driver.device import DeviceLimits

_TYPES = {cl.device_type.GPU: "GPU", cl.device_type.CPU: "CPU"}


def _asked(device: cl.Device, query: str) -> Any:
    """None where the device is too old for the query."""
    try:
        return getattr(device, query)
    except cl.Error:
        return None


def _since_version_3(device: cl.Device) -> dict[str, Any]:
    """Oclgrind answers these too, though it is a device of OpenCL 1.2."""
    if device.version < "OpenCL 3":
        return {"non_uniform_groups": device.version >= "OpenCL 2"}
    versions = [entry.version for entry in _asked(device, "opencl_c_all_versions") or ()]
    return {
        "c_versions": sorted((v >> 22) * 100 + (v >> 12 & 0x3FF) * 10 for v in versions),
        "c_features": [entry.name for entry in _asked(device, "opencl_c_features") or ()],
        "non_uniform_groups": bool(_asked(device, "non_uniform_work_group_support")),
    }


def _described(device: cl.Device) -> dict[str, Any]:
    return {
        "name": device.name.strip(),
        "type": next((name for bit, name in _TYPES.items() if device.type & bit), "accelerator"),
        "vendor": device.vendor.strip(),
        "version": device.version.strip(),
        "driver_version": device.driver_version.strip(),
        "c_version": device.opencl_c_version.strip(),
        "extensions": device.extensions.split(),
        "max_work_group_size": device.max_work_group_size,
        "address_bits": device.address_bits,
        "profile": device.profile.strip(),
        "single_fp_config": device.single_fp_config,
        "image_support": bool(device.image_support),
        "max_work_item_sizes": _asked(device, "max_work_item_sizes") or [],
        "spirv_versions": re.findall(r"SPIR-V_(\d\.\d)", _asked(device, "il_version") or ""),
        "limits": {limit.name: _asked(device, limit.name) or 0 for limit in fields(DeviceLimits)},
        **_since_version_3(device),
    }


def _platforms() -> list[dict[str, Any]]:
    return [
        {
            "name": platform.name.strip(),
            "version": platform.version.strip(),
            "vendor": platform.vendor.strip(),
            "devices": [_described(device) for device in platform.get_devices()],
        }
        for platform in cl.get_platforms()
    ]


def _image_formats(version: str, index: str, kind: str, access: str) -> list[tuple[str, str]]:
    platform = next(p for p in cl.get_platforms() if p.version.strip() == version)
    formats = cl.get_supported_image_formats(
        cl.Context([platform.get_devices()[int(index)]]),
        getattr(cl.mem_flags, access.upper()),
        getattr(cl.mem_object_type, kind.removesuffix("_t").removesuffix("_depth").upper()),
    )
    orders, channels = _names_in(cl.channel_order), _names_in(cl.channel_type)
    return [
        (orders.get(each.channel_order, ""), channels.get(each.channel_data_type, ""))
        for each in formats
    ]


def _names_in(constants: type) -> dict[int, str]:
    return {value: name for name, value in vars(constants).items() if isinstance(value, int)}


def describe(*question: str) -> None:
    answer = _image_formats(*question) if question else _platforms()
    Path("answer.json").write_text(json.dumps(answer))
    os._exit(0)  # Drivers also crash and hang while they shut down.
