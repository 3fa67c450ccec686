"""The application's name and version. Its arguments may be private, and are never kept."""

import os
import re
import shutil
from pathlib import Path

from clreduce.capture.files import KEPT
from clreduce.system import run_command

_SECONDS = 20.0


def take_application(recording: Path) -> str:
    """The shim has noted the path of the program that loaded a driver. Only its name is kept."""
    note = recording / KEPT / "application"
    if not note.is_file():
        return ""
    program = Path(os.fsdecode(note.read_bytes()))
    note.unlink()
    name = "".join(filter(str.isprintable, program.name))
    return f"{name} {_version(program)}".strip()


def _version(program: Path) -> str:
    """From the package manager. An unknown program could do anything on `--version`."""
    for path in dict.fromkeys((str(program), str(program).removeprefix("/usr"))):
        if owner := re.match(r"[\w.+-]+(:\w+)?(?=[:,] )", _answer("dpkg-query", "-S", path)):
            return _answer("dpkg-query", "-W", "-f=${Version}", owner[0])
    return _answer("rpm", "-qf", "--queryformat=%{VERSION}-%{RELEASE}", str(program))


def _answer(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    finished = run_command(command, Path("/"), _SECONDS)
    return finished.output.strip() if finished.returncode == 0 else ""
