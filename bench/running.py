"""Runs one reduction in a process of its own, and measures it from start to end."""

import json
import os
import resource
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / "results"
KERNELS = Path(__file__).parents[1] / "kernels"
Figures = dict[str, Any]


def measured(input: Path, cores: int, environment: Mapping[str, str], **options: Any) -> Figures:
    """Wall time includes starting Python. Memory and `own_seconds` are our own process's."""
    started = time.time()
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_reduce, input, cores, environment, options, started).result()


def _reduce(
    input: Path, cores: int, environment: Mapping[str, str], options: Figures, started: float
) -> Figures:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:])
    os.environ.update(environment)
    import clreduce
    from bench.peers.source import is_valid
    from clreduce.passes.table import PASSES

    series: list[tuple[float, int]] = []

    class Recorder(clreduce.Watcher):
        def say(self, message: str) -> None:
            print(message, flush=True)

        def progress(self, progress: clreduce.Progress) -> None:
            if not series or series[-1][1] != progress.tokens:
                series.append((round(time.time() - started, 2), progress.tokens))

    with tempfile.TemporaryDirectory() as out:
        result = clreduce.reduce(input, clreduce.Options(out=out, **options), Recorder())
    seconds = time.time() - started
    informed = {entry.name for entry in PASSES if entry.reads == "tree"}
    verdicts = sum((Counter(v) for name, v in result.passes.items() if name in informed), Counter())
    return {
        "status": result.status,
        "cores": cores,
        "tokens_before": result.tokens_before,
        "tokens": result.tokens_after,
        "driver_runs": result.driver_runs,
        "candidates": result.candidates,
        "informed_candidates": verdicts.total(),
        "informed_invalid": verdicts["invalid"],
        "seconds": round(seconds, 1),
        "own_seconds": round(time.process_time(), 1),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
        "valid": is_valid(result.kernel),
        "result": result.kernel,
        "series": series,
    }


def record(file: str, name: str, figures: Figures) -> None:
    """Adds the figures to a file of results, in place of earlier ones of that name."""
    path = RESULTS / file
    rows = (json.loads(path.read_text()) if path.exists() else {}) | {name: figures}
    lines = (f"{json.dumps(key)}: {json.dumps(row)}" for key, row in sorted(rows.items()))
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(name, {key: value for key, value in figures.items() if key not in ("series", "result")})
