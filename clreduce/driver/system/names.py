"""What the operating system and the processor are called."""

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
        models = re.findall(
            r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE
        )
        processor = ", ".join([*models[:1], processor])
    return [
        ("Operating system", name),
        ("System kernel", f"{platform.system()} {platform.release()}"),
        ("CPU", processor),
    ]
