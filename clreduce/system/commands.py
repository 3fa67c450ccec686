"""Runs users' scripts and our host programs, contained like the workers."""

import re
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from clreduce.errors import InputError
from clreduce.system.folders import overflows, require_disk_space, scratch_folder
from clreduce.system.processes import Child, children
from clreduce.system.spool import Spool
from clreduce.system.usage import Stopwatch
from clreduce.text import decoded, encoded

TICK = 0.05
"""The seconds between two looks at a child's time, memory and output."""
OUTPUT_LIMIT = 1 << 20
_LONGEST_SCRIPT = 100_000
"""In bytes. Linux takes no argument much longer."""
_SHELL = re.compile(r"(.*/)?(a|ba|da|k|z)?sh")


class Cancelled(Exception):
    """The run's result was no longer wanted."""


@dataclass(frozen=True)
class Finished:
    returncode: int | None
    """None if it passed the limit on time or on scratch space. Negative for a signal."""
    output: str
    """Standard output and standard error together."""
    seconds: float


def temporary_files_in(folder: Path) -> dict[str, str]:
    return dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))


def script_command(path: Path) -> list[str | Path]:
    """The words that run a user's executable, however its editor saved it.

    A script with no #! line is run by /bin/sh, as under C-Reduce. The system would not see a #!
    line behind a byte order mark, and a shell would take the CR of CRLF for part of each line.
    """
    with path.open("rb") as file:
        raw = file.read(_LONGEST_SCRIPT + 1)
    if sys.platform == "win32" or b"\0" in raw or len(raw) > _LONGEST_SCRIPT:
        return [path]
    text = decoded(raw)
    if raw.startswith(b"#!") and b"\r\n" not in raw:
        return [path]
    line = text.partition("\n")[0][2:].strip() if text.startswith("#!") else ""
    interpreter = line.split(maxsplit=1) or ["/bin/sh"]
    if encoded(text) == raw or not any(map(_SHELL.fullmatch, interpreter)):
        return [*interpreter, path]
    # Unlike a clean copy of the file, this leaves $0 as it was.
    return [*interpreter, "-c", text, path]


def run_command(
    argv: Sequence[str | Path],
    cwd: Path,
    timeout: float,
    environment: Mapping[str, str] | None = None,
    cancel: threading.Event | None = None,
) -> Finished:
    """Runs a command with `environment` on top of ours, then ends all that it has started."""
    with scratch_folder() as scratch, closing(Spool(scratch / "output", OUTPUT_LIMIT)) as spool:
        variables = {**temporary_files_in(scratch), **(environment or {})}
        started = time.monotonic()
        try:
            child = children().start(
                argv, cwd, variables, (subprocess.DEVNULL, spool.file, spool.file)
            )
        except OSError as error:
            raise InputError(
                f"Cannot run {argv[0]}: {error.strerror}. A script must be executable, "
                "and its #! line must name an installed program."
            ) from error
        try:
            returncode = _wait(child, timeout, spool, (scratch, Path(cwd)), cancel)
        finally:
            children().end(child)
        require_disk_space(but_for=scratch)
        return Finished(returncode, spool.take(), time.monotonic() - started)


def _wait(
    child: Child,
    timeout: float,
    spool: Spool,
    folders: Sequence[Path],
    cancel: threading.Event | None,
) -> int | None:
    # Popen.wait with a time limit polls, which would add up to 50 ms to each script.
    waiter = threading.Thread(target=child.wait, daemon=True)
    waiter.start()
    stopwatch = Stopwatch(child.pid)
    for ticks in count(1):
        waiter.join(TICK)
        if not waiter.is_alive():
            break
        if cancel and cancel.is_set():
            raise Cancelled
        spool.trim()
        if stopwatch.exceeds(timeout) or (ticks % 10 == 0 and any(map(overflows, folders))):
            return None
    return child.returncode
