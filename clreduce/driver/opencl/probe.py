"""The child process that describes one driver's platforms."""

import json
import os
from pathlib import Path
from typing import Any

import pyopencl as cl

from clreduce.system.loader import hide_other_drivers

_TYPES = {cl.device_type.GPU: "GPU", cl.device_type.CPU: "CPU"}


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
    }


def main() -> None:
    hide_other_drivers()
    found = [
        {
            "name": platform.name.strip(),
            "version": platform.version.strip(),
            "vendor": platform.vendor.strip(),
            "devices": [_described(device) for device in platform.get_devices()],
        }
        for platform in cl.get_platforms()
    ]
    Path("platforms.json").write_text(json.dumps(found))
    os._exit(0)  # Drivers also crash and hang while they shut down.
