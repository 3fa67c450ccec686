"""What the operating system and the processor are called, and what the processor can do."""

import platform
import re
from contextlib import suppress
from pathlib import Path


def system_rows() -> list[tuple[str, str]]:
    name = platform.platform(terse=True)
    with suppress(OSError):
        name = platform.freedesktop_os_release()["PRETTY_NAME"]
    processor = platform.machine()
    with suppress(OSError):
        processor = ", ".join([*_of_each_core("model name")[:1], processor])
    return [
        ("Operating system", name),
        ("System kernel", f"{platform.system()} {platform.release()}"),
        ("CPU", processor),
    ]


def processor_flags() -> set[str]:
    """Only for Linux on x86."""
    return set(_of_each_core("flags")[0].split())


def _of_each_core(field: str) -> list[str]:
    return re.findall(rf"^{field}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
