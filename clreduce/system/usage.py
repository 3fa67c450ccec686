"""The time and memory that processes use, and how much of both there is."""

import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


def _container_limit(name: str) -> list[int]:
    """The numbers in a file of our control group. Empty where it sets no limit."""
    try:
        return [int(word) for word in Path("/sys/fs/cgroup", name).read_text().split()]
    except (OSError, ValueError):
        return []


def usable_cores() -> int:
    if sys.platform != "linux":
        return os.cpu_count() or 1
    cores = len(os.sched_getaffinity(0))
    if quota := _container_limit("cpu.max"):
        return min(cores, math.ceil(quota[0] / quota[1]))
    return cores


def usable_memory() -> int:
    return min([psutil.virtual_memory().total, *_container_limit("memory.max")])


def memory_per_run(jobs: int) -> int:
    """Runs seldom peak together, so that each may have more than an equal share."""
    return min(max(usable_memory() // (2 * jobs), 4 << 30), usable_memory() // 2)


def resident_memory(pid: int) -> int:
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.Error:
        return 0


def resident_memory_of_tree(pid: int) -> int:
    return sum(map(resident_memory, {pid, *(t.id for t in _threads(pid) if t.is_main)}))


def cpu_seconds_of_tree(pid: int) -> float:
    return sum(thread.seconds + thread.reaped_seconds for thread in _threads(pid))


class _Thread(NamedTuple):
    id: int
    is_main: bool
    runnable: bool
    seconds: float
    reaped_seconds: float
    """What the finished children of its process have used."""


def _threads(pid: int) -> Iterator[_Thread]:
    """The threads of a process and its descendants. Only Linux tells, so none elsewhere."""
    if sys.platform != "linux":
        return
    with suppress(OSError):
        for name in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError), open(f"/proc/{pid}/task/{name}/stat", "rb") as stat:
                fields = stat.read().rpartition(b")")[2].split()
                user, system, *reaped = (int(f) / os.sysconf("SC_CLK_TCK") for f in fields[11:15])
                is_main = int(name) == pid
                runnable = fields[0] == b"R"
                yield _Thread(int(name), is_main, runnable, user + system, sum(reaped) * is_main)
                for child in Path(f"/proc/{pid}/task/{name}/children").read_bytes().split():
                    yield from _threads(int(child))


class Stopwatch:
    """Counts the time that a process would have taken on an idle machine.

    While it wants a CPU, only the time that it gets counts. While it sleeps, all time counts.
    """

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._used: dict[int, float] | None = None
        self._total = 0.0
        self.busiest = pid
        """The thread that worked most between the last two readings."""
        self.restart()

    def restart(self) -> None:
        self._seconds = 0.0
        self._read_at = time.monotonic()

    def exceeds(self, limit: float) -> bool:
        """Cheap to ask often, as it reads seldom while the limit is far off."""
        pause = min((limit - self._seconds) / 2, 0.5) if self._used else 0
        return time.monotonic() - self._read_at >= pause and self.read() > limit

    def read(self) -> float:
        threads, now = list(_threads(self._pid)), time.monotonic()
        total = sum(thread.seconds + thread.reaped_seconds for thread in threads)
        passed = now - self._read_at
        if any(thread.runnable for thread in threads):
            before = self._used or {}
            worked, self.busiest = max((t.seconds - before.get(t.id, 0), t.id) for t in threads)
            # The total also covers children that came and went between two readings.
            worked = max(worked, (total - self._total) / usable_cores())
            passed = min(passed, worked) if self._used else 0
        self._used = {thread.id: thread.seconds for thread in threads}
        self._total, self._read_at = total, now
        self._seconds += passed
        return self._seconds
