"""Runs a peer on one core, and follows its CPU time and its file until it ends or is stopped.

A peer's time is the user and system time of its whole process tree. On one core that is a lower
bound of its wall time, and other load on the machine hardly changes it.
"""

import contextlib
import ctypes
import os
import resource
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.peers.scripts import Script

# Shrink Ray can go on for many minutes without calling the script.
STALL_CPU_SECONDS = 120
STALL_WALL_SECONDS = 900
_POLL_SECONDS = 0.5
_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Trace:
    """How a run ended (finished, failed, capped or stalled), and its file over CPU time."""

    ending: str
    cpu_seconds: float
    wall_seconds: float
    last_test_cpu_seconds: float
    versions: Sequence[tuple[float, str]]


def watch(
    command: Sequence[str],
    environment: Mapping[str, str],
    file: Path,
    script: Script | None,
    cap: float,
) -> Trace:
    """Runs `command` beside `file` for at most `cap` seconds of CPU time."""
    # Peers kill tests and orphan their children. Adopting those keeps their time in our count.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    core = min(os.sched_getaffinity(0))
    versions = [(0.0, file.read_text())]
    cpu_start, wall_start = _tree_cpu_seconds(), time.monotonic()
    cpu = last_test_cpu = last_test_wall = 0.0
    logged, ending = 0, None
    peer = subprocess.Popen(
        ["taskset", "-c", str(core), *command],
        cwd=file.parent,
        env=environment,
        stdin=subprocess.DEVNULL,
    )
    try:
        while ending is None:
            time.sleep(_POLL_SECONDS)
            status = peer.poll()
            cpu, wall = max(cpu, _tree_cpu_seconds() - cpu_start), time.monotonic() - wall_start
            if (size := script.log.stat().st_size if script else logged + 1) > logged:
                logged, last_test_cpu, last_test_wall = size, cpu, wall
            if (text := _read(file)) and text != versions[-1][1]:
                versions.append((cpu, text))
            if status is not None:
                ending = "failed" if status else "finished"
            elif cpu >= cap:
                ending = "capped"
            elif (
                cpu - last_test_cpu > STALL_CPU_SECONDS
                or wall - last_test_wall > STALL_WALL_SECONDS
            ):
                ending = "stalled"
    finally:
        _end_tree()
    return Trace(ending, cpu, wall, last_test_cpu, versions)


def _read(file: Path) -> str:
    """The file's text, or nothing while the peer is replacing it."""
    try:
        return file.read_text(errors="replace")
    except FileNotFoundError:
        return ""


def _tree_cpu_seconds() -> float:
    reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
    total = reaped.ru_utime + reaped.ru_stime
    # Parents come first, so a child that is reaped meanwhile is missed once, not counted twice.
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def _end_tree() -> None:
    while processes := psutil.Process().children(recursive=True):
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(processes, timeout=1)
