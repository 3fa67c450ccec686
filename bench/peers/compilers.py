"""Reduces the offline compilers' bugs with clreduce and then with C-Vise, on one core.

Each one's time is the CPU time of its whole process tree, from its start to its end.
`ocloc` 22.43 and `clang` 23 must be the first of their names on PATH.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from bench.peers.measure import measure
from bench.peers.source import is_valid
from bench.peers.watch import watch
from bench.running import KERNELS, Figures, record

CASES = ("clang-spirv-null-event", "ocloc-runtime-fence")
_KEPT = ("tokens", "valid", "cpu_seconds", "wall_seconds", "ending", "result")


def ours(case: Path, cap: float) -> Figures:
    command = json.loads((case / "about.json").read_text())["compiler"]
    with tempfile.TemporaryDirectory(prefix="bench-peers-") as name:
        file, out = Path(shutil.copy(case / "big.cl", name)), Path(name, "out")
        words = [sys.executable, "-m", "clreduce", file.name, "--compiler", command, "--out", "out"]
        trace = watch(words, os.environ, file, None, cap)
        result, kernel = json.loads((out / "result.json").read_text()), (out / "kernel.cl")
        return {
            "tokens": result["tokens_after"],
            "valid": is_valid(kernel.read_text()),
            "cpu_seconds": round(trace.cpu_seconds, 1),
            "wall_seconds": round(trace.wall_seconds, 1),
            "ending": trace.ending,
            "result": kernel.read_text(),
            "compiler_runs": result["driver_runs"],
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.peers.compilers", description=__doc__)
    parser.add_argument("--case", choices=CASES)
    parser.add_argument("--only", choices=("clreduce", "cvise"))
    parser.add_argument("--cap", type=float, default=1200, metavar="S", help="seconds of CPU time")
    options = parser.parse_args()
    tools = ("cvise", "clang", "ocloc", "taskset")
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        parser.error(f"Not on PATH: {', '.join(missing)}. docs/compilers.md has the installs.")
    for case in [options.case] if options.case else CASES:
        if options.only != "cvise":
            record("compilers.json", f"{case} clreduce", ours(KERNELS / case, options.cap))
        if options.only != "clreduce":
            theirs = measure("cvise", KERNELS / case, "compiler", options.cap)
            kept = {key: theirs[key] for key in (*_KEPT, "version", "tests", "reproduces")}
            record("compilers.json", f"{case} cvise", kept)


if __name__ == "__main__":
    main()
