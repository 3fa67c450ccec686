"""Runs users' scripts and our host programs, contained like the workers."""

import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from clreduce.errors import InputError
from clreduce.system.folders import overflows, require_disk_space, scratch_folder
from clreduce.system.processes import Child, Command, children
from clreduce.system.spool import Spool
from clreduce.system.timing import count_run
from clreduce.system.usage import Stopwatch, resident_memory_of_tree

TICK = 0.05
"""The seconds between two looks at a child's time, memory and output."""
OUTPUT_LIMIT = 1 << 20


class Cancelled(Exception):
    """The run's result was no longer wanted."""


@dataclass(frozen=True)
class Finished:
    returncode: int | None
    """None if it passed the limit on time, memory or scratch space. Negative for a signal."""
    output: str
    """Standard output and standard error together."""
    seconds: float
    peak_memory: int = 0
    """Of all its processes together, if memory was limited."""


def temporary_files_in(folder: Path) -> dict[str, str]:
    return dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))


def run_command(
    argv: Command,
    cwd: Path,
    timeout: float,
    environment: Mapping[str, str] | None = None,
    cancel: threading.Event | None = None,
    memory: int | None = None,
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
            returncode, peak = _wait(child, timeout, memory, spool, (scratch, Path(cwd)), cancel)
        finally:
            children().end(child)
        count_run("driver", time.monotonic() - started, timed_out=returncode is None)
        require_disk_space(but_for=scratch)
        return Finished(returncode, spool.take(), time.monotonic() - started, peak)


def _wait(
    child: Child,
    timeout: float,
    memory: int | None,
    spool: Spool,
    folders: Sequence[Path],
    cancel: threading.Event | None,
) -> tuple[int | None, int]:
    # Popen.wait with a time limit polls, which would add up to 50 ms to each script.
    waiter = threading.Thread(target=child.wait, daemon=True)
    waiter.start()
    stopwatch, peak = Stopwatch(child.pid), 0
    for ticks in count(1):
        waiter.join(TICK)
        if not waiter.is_alive():
            break
        if cancel and cancel.is_set():
            raise Cancelled
        spool.trim()
        if memory and (peak := max(peak, resident_memory_of_tree(child.pid))) > memory:
            return None, peak
        if stopwatch.exceeds(timeout) or (ticks % 10 == 0 and any(map(overflows, folders))):
            return None, peak
    return child.returncode, peak
