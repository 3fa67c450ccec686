"""Describes the devices and the settings under which a failure shows."""

import os
import re
import shlex
import shutil
from contextlib import suppress

from clreduce.case.model import Context
from clreduce.driver.devices import Device, Platform, platform_of
from clreduce.driver.environment import CACHES_OFF
from clreduce.errors import InputError
from clreduce.report.document.vendors import Command, Vendor
from clreduce.report.privacy import scrubbed
from clreduce.system import run_command, scratch_folder

_COMMAND_SECONDS = 20.0


def installed(context: Context | None) -> tuple[Platform | None, list[Device]]:
    """The context's platform and devices, as far as this machine has them."""
    if context is not None:
        with suppress(InputError, IndexError):
            found = platform_of(context)
            return found, [found.devices[index] for index in context.devices]
    return None, []


def exports(vendor: Vendor | None) -> list[str]:
    """Shell lines for the variables that change what this vendor's driver does."""
    settings = f"OPENCL_LAYERS|{vendor.variables}" if vendor else "OPENCL_LAYERS"
    names = (name for name in sorted(os.environ) if re.fullmatch(settings, name))
    return [
        f"export {name}={_shell_word(scrubbed(os.environ[name]))}"
        for name in names
        if name not in CACHES_OFF and not name.endswith("CACHE_DIR")
    ]


def _shell_word(value: str) -> str:
    return '"$HOME"'.join(part and shlex.quote(part) for part in re.split(r"~(?=/)", value))


def output_of(command: Command) -> str | None:
    """None where the program is not installed, or fails."""
    words = command.line.split()
    if not shutil.which(words[0]):
        return None
    with scratch_folder() as scratch:
        finished = run_command(words, scratch, _COMMAND_SECONDS)
    lines = [line for line in finished.output.splitlines() if re.search(command.keep, line)]
    return "\n".join(lines) if finished.returncode == 0 and lines else None
