"""The limits that this machine sets our processes, and how near they are."""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")


def soft_limit(name: str) -> int | None:
    """That of `RLIMIT_<name>`, which children inherit. None where there is none."""
    if sys.platform == "win32":
        return None
    import resource

    limit = resource.getrlimit(getattr(resource, f"RLIMIT_{name}"))[0]
    return None if limit == resource.RLIM_INFINITY else limit


def tasks_left() -> int | None:
    """How many more processes and threads may start. None where there is no limit."""
    left = []
    with suppress(OSError, ValueError):
        most, used = (int((_CGROUP / f"pids.{name}").read_text()) for name in ("max", "current"))
        left.append(most - used)
    if (limit := soft_limit("NPROC")) is not None:
        user = psutil.Process().username()
        everyone = (p.info for p in psutil.process_iter(["username", "num_threads"]))
        left.append(limit - sum(p["num_threads"] or 1 for p in everyone if p["username"] == user))
    return min(left, default=None)


def forbids_programs(folder: Path) -> bool:
    """Whether the folder is on a file system that is mounted with `noexec`."""
    return sys.platform == "linux" and bool(os.statvfs(folder).f_flag & os.ST_NOEXEC)


def write_error(folder: Path, size: int) -> OSError | None:
    """What goes wrong with a new file of this size, which also shows quotas and lack of inodes."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(min(size, soft_limit("FSIZE") or size)))
    except OSError as error:
        return error
    return None
