"""Reduces a real bug of PoCL's under a million work-items and 100 MB of buffers."""

import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from bench.running import measured, record

WORK_ITEMS = 1 << 20
SAMPLES = 23
"""For each work-item. With its two results, that makes 100 MiB."""
SOURCE = f"""
kernel void drift(global const int *samples, global int *drifts, global int *shown, int sparse) {{
  size_t item = get_global_id(0), first = item * {SAMPLES};
  int drift = samples[first + {SAMPLES - 1}] - samples[first];
  drifts[item] = drift;
  if (sparse) {{
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) != 0) return;
  }}
  shown[item] = drift;
}}
"""
"""PoCL 3.0 miscompiles the `return` after an optional barrier, so that this kernel segfaults."""
SAMPLE_SECONDS = 0.5


def memory_of_children() -> int:
    """In bytes. A page that several processes share counts once."""
    total = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += child.memory_full_info().pss
    return total


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as thread:
        source, data = Path(folder, "drift.cl"), Path(folder, "samples.bin")
        source.write_text(SOURCE)
        np.random.default_rng(0).integers(1000, size=WORK_ITEMS * SAMPLES, dtype="i4").tofile(data)
        results = f"int[{WORK_ITEMS}]=zeros"
        launch = {"global_size": [WORK_ITEMS], "local_size": [16], "device": "portable"}
        launch["args"] = [f"int[{WORK_ITEMS * SAMPLES}]=@{data}", results, results, "int=1"]
        # The same bug makes some candidates run for ever, and each costs a whole time limit.
        job, peak = thread.submit(measured, source, 2, {}, timeout=3, **launch), 0
        while wait([job], SAMPLE_SECONDS).not_done:
            peak = max(peak, memory_of_children())
    record("large_launch.json", "drift", job.result() | {"peak_mb_with_workers": peak >> 20})


if __name__ == "__main__":
    main()
