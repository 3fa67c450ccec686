"""Failures that come from the machine.

Each needs a symptom in the run and a state of the machine that explains it. So a driver that
itself uses up a generous limit, or merely prints such words, is still to blame.
"""

import re
import shutil
from collections.abc import Iterator

import psutil

from clreduce.driver.codes import error_name
from clreduce.driver.observation import Observation
from clreduce.system import resources, usable_cores
from clreduce.system.processes import children
from clreduce.system.usage import usable_memory

_MIB, _GIB = 1 << 20, 1 << 30
_AMPLE_FILE = 256 * _MIB
_AMPLE_DISK = 16 * _MIB
_AMPLE_MEMORY = 2 * _GIB
_AMPLE_OPEN_FILES = 256
_ADDRESSES_OF_A_THREAD = 128 * _MIB
"""Its stack and its arena for malloc, which a CPU driver reserves for each core."""
_NO_MEMORY = (
    r"bad_alloc|out of memory|cannot allocate|allocation (of \d+ bytes )?failed|failed to map"
    r"|MemoryError|CL_OUT_OF_(HOST_MEMORY|RESOURCES)|CL_MEM_OBJECT_ALLOCATION_FAILURE"
)
_NO_TASK = (
    r"temporarily unavailable|pthread_create|(cannot|can't|couldn't|failed to) v?fork|posix_spawn"
    r"|(start|create|spawn) (a )?(new )?thread|Final linking of kernel|CL_OUT_OF_"
)


def machine_fault(observation: Observation) -> str | None:
    """To be asked soon after the run, on the machine that ran it.

    Wrong output counts too: PoCL 7.1 reports success for a kernel that it could not link.
    """
    code = error_name(observation.error) if observation.error else ""
    said = "\n".join((observation.log, observation.messages, observation.signal, code))
    causes = (*_files(said), *_linker(said), *_memory(observation, said), *_tasks(said))
    return causes[0] if causes else None


def _says(said: str, pattern: str) -> bool:
    return bool(re.search(pattern, said, re.IGNORECASE))


def _files(said: str) -> Iterator[str]:
    largest, most = resources.soft_limit("FSIZE"), resources.soft_limit("NOFILE")
    too_large = _says(said, "File too large|SIGXFSZ|File size limit|signal 25")
    if too_large and largest is not None and largest < _AMPLE_FILE:
        yield f"files may have only {largest >> 10:,} KiB here. Raise `ulimit -f`"
    if _says(said, "Too many open files") and most is not None and most < _AMPLE_OPEN_FILES:
        yield f"a process may open only {most} files here. Raise `ulimit -n`"
    scratch = children().scratch
    advice = "Set TMPDIR to another folder"
    cannot_write = _says(said, "No space left|quota exceeded|Permission denied|Read-only file")
    if cannot_write and (error := resources.write_error(scratch, _AMPLE_DISK)):
        yield f"the driver cannot write to {scratch.parent} ({error.strerror}). {advice}"
    cannot_load = _says(said, "failed to map segment|not permitted|Permission denied|dlopen")
    if cannot_load and resources.forbids_programs(scratch):
        yield f"{scratch.parent} is mounted with noexec, so kernels cannot be loaded. {advice}"


def _linker(said: str) -> Iterator[str]:
    links = _says(said, r"Final linking of kernel|linker command failed|Executable \"ld")
    if links and (_says(said, r"cannot find (-l|crt)") or not shutil.which("ld")):
        yield (
            "the driver needs the system's linker `ld` and libgcc. "
            "Install them, on Debian with `apt install binutils gcc`"
        )


def _memory(seen: Observation, said: str) -> Iterator[str]:
    if seen.peak_memory >= _AMPLE_MEMORY:
        return
    if seen.signal == "SIGKILL":
        yield "the driver was killed from outside (SIGKILL), as happens when memory runs short"
    if seen.outcome == "memory" and usable_memory() < _AMPLE_MEMORY // 2:
        yield f"this machine has only {usable_memory() >> 20:,} MiB of memory"
    # A thread cannot start without addresses for its stack.
    if not _says(said, f"{_NO_MEMORY}|temporarily unavailable|pthread_create"):
        return
    ample = 2 * _AMPLE_MEMORY + usable_cores() * _ADDRESSES_OF_A_THREAD
    for name, flag in ("AS", "-v"), ("DATA", "-d"):
        if (limit := resources.soft_limit(name)) is not None and limit < ample:
            yield f"a process may have only {limit >> 20:,} MiB here. Raise `ulimit {flag}`"
    if (free := psutil.virtual_memory().available) < 256 * _MIB:
        yield f"this machine has only {free >> 20} MiB of memory free"


def _tasks(said: str) -> Iterator[str]:
    if "SIGXCPU" in said and (seconds := resources.soft_limit("CPU")) is not None:
        yield f"a process may use only {seconds} s of CPU time here. Raise `ulimit -t`"
    left = resources.tasks_left() if _says(said, _NO_TASK) else None
    # The threads of the failed run are gone by now, and it had a few for each core.
    if left is not None and left < 16 + 4 * usable_cores():
        yield (
            f"only {max(left, 0)} more processes or threads may start here. "
            "Raise `ulimit -u`, or the container's limit"
        )
