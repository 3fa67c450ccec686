"""Kills reductions of a real crash at random moments, and resumes each to its end.

python -m bench.kills [KILLS]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from clreduce.case.storage.store import read_case
from clreduce.driver.devices import select
from clreduce.driver.pool import Driver

ROOT = Path(__file__).parents[1]
INPUT = ROOT / "kernels/swizzle-hi-of-vec3/big.cl"
MARK = "KILLS_BENCHMARK"
TOO_EARLY = "before the first save"


def start(folder: Path) -> subprocess.Popen[bytes]:
    has_begun = (folder / ".resume/state.json").exists()
    words = ["resume", folder] if has_begun else [INPUT, "--out", folder]
    return subprocess.Popen(
        [sys.executable, "-m", "clreduce", *words, "--jobs", "1"],
        env=os.environ | {MARK: str(folder)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def survivors(folder: Path) -> int:
    """The processes that stem from the run, once they have had some time to go."""
    for _ in range(100):
        found = psutil.process_iter(["environ"])
        count = sum((p.info["environ"] or {}).get(MARK) == str(folder) for p in found)
        if not count:
            break
        time.sleep(0.1)
    return count


def left_behind(folder: Path, driver: Driver) -> str:
    if not (folder / "kernel.cl").exists():
        return TOO_EARLY
    seen = driver.run(read_case(folder), timeout=300)
    return "a failing case" if seen.signal == "SIGSEGV" else "A CASE THAT DOES NOT FAIL"


def counted(outcomes: Counter[str]) -> int:
    return outcomes.total() - outcomes[TOO_EARLY]


def tokens(folder: Path) -> int:
    return int(json.loads((folder / "result.json").read_text())["tokens_after"])


def main(kills: int) -> None:
    chance, outcomes, results, orphans = random.Random(1), Counter[str](), [], 0
    with tempfile.TemporaryDirectory() as scratch, Driver(select("portable"), 1) as driver:
        unbroken, started = Path(scratch, "unbroken"), time.monotonic()
        assert start(unbroken).wait() == 0
        seconds = time.monotonic() - started
        while counted(outcomes) < kills:
            folder = Path(scratch, str(len(results)))
            while True:
                process = start(folder)
                with suppress(subprocess.TimeoutExpired):
                    more = counted(outcomes) < kills
                    assert process.wait(chance.uniform(0, 0.6 * seconds) if more else None) == 0
                    break
                process.kill()
                process.wait()
                orphans += survivors(folder)
                outcomes[left_behind(folder, driver)] += 1
                print(dict(outcomes), f"orphans: {orphans}", results, file=sys.stderr)
            results.append(tokens(folder))
        figures = {
            "kills": outcomes,
            "processes_left": orphans,
            "tokens_unbroken": tokens(unbroken),
            "tokens_after_kills": results,
        }
    print(text := json.dumps(figures, indent=2))
    (ROOT / "bench/results/kills.json").write_text(f"{text}\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
