"""Where a job's time goes. The counts are the process's, so jobs side by side share them."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

_Seconds = defaultdict[tuple[str, str], float]
"""By activity and clock."""
_counts: _Seconds = defaultdict(float)
_lock = threading.Lock()
_thread = threading.local()
_SEARCH = "search"
_ACTIVITIES = ("validity", "checker", "driver", "time-outs")


def count_run(activity: str, wall: float, cpu: float = 0.0, timed_out: bool = False) -> None:
    """For another process that we waited for. The system counts the CPU time of our children."""
    name = "time-outs" if timed_out else getattr(_thread, "activity", "") or activity
    with _lock:
        _counts[name, "wall"] += wall
        _counts[name, "cpu"] += cpu


@contextmanager
def counted_as(activity: str) -> Iterator[None]:
    """For the runs of this thread."""
    _thread.activity = activity
    try:
        yield
    finally:
        _thread.activity = ""


def _now() -> _Seconds:
    times = os.times()
    with _lock:
        counts = _counts.copy()
    counts["driver", "cpu"] += times.children_user + times.children_system
    return counts | {("own", "wall"): time.monotonic(), ("own", "cpu"): time.process_time()}


class Timing:
    """The stages of a job follow each other. That of the search is split by activity."""

    def __init__(self, jobs: int) -> None:
        self.jobs, self.started = jobs, time.monotonic()
        self._stage, self._last = "start-up", _now()
        self._spent: dict[str, _Seconds] = {}

    def begin(self, stage: str) -> None:
        now, spent = _now(), self._spent.setdefault(self._stage, defaultdict(float))
        for key, seconds in now.items():
            spent[key] += seconds - self._last[key]
        self._stage, self._last = stage, now

    def seconds(self) -> dict[str, dict[str, float]]:
        """An activity's wall time is its share of the jobs, so that all add up to the whole."""
        self.begin(self._stage)
        rows: dict[str, tuple[float, float]] = {}
        for stage, spent in self._spent.items():
            if stage != _SEARCH:
                cpu = sum(seconds for (_, clock), seconds in spent.items() if clock == "cpu")
                rows[stage] = spent["own", "wall"], cpu
                continue
            rows["own Python"] = spent["own", "wall"] * (1 - self.busy), spent["own", "cpu"]
            rows |= {a: (spent[a, "wall"] / self.jobs, spent[a, "cpu"]) for a in _ACTIVITIES}
        return {name: {"wall": round(a, 2), "cpu": round(b, 2)} for name, (a, b) in rows.items()}

    @property
    def busy(self) -> float:
        """The share of the search in which a job had a run going."""
        spent = self._spent.get(_SEARCH, defaultdict(float))
        working = sum(spent[activity, "wall"] for activity in _ACTIVITIES)
        return min(1.0, working / self.jobs / spent["own", "wall"]) if working else 0.0
