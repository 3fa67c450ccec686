"""Reduces the real bugs in kernels/, and patches each: `python -m bench.workaround [NAME...]`.

The NVIDIA cases run only if they are named. Each patch is applied to a copy, which is run again.
"""

import json
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from bench.cases import PEERS_HANG_SECONDS, WITH_PEERS, WRONG_OUTPUT
from bench.running import KERNELS, Figures, record


def _clreduce(folder: Path, *words: object) -> tuple[int, float, float]:
    """The exit code, the wall time and the CPU time, from the start of Python."""
    began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    code = subprocess.run(
        [sys.executable, "-m", "clreduce", *map(str, words)], cwd=folder
    ).returncode
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return code, round(time.monotonic() - began, 1), round(used, 1)


def _experiment(name: str) -> list[str]:
    about = json.loads((KERNELS / name / "about.json").read_text())
    device = "nvidia" if name.startswith("nvidia") else "portable"
    words, launch = ["big.cl", "--predicate", about["failure"], "--device", device], about["big"]
    if about["failure"] == "hang":
        words += ["--timeout", str(PEERS_HANG_SECONDS)]
    if "kernel" in launch:
        words += ["--kernel", launch["kernel"]]
        words += [
            w for key in ("global", "local") for w in (f"--{key}", ",".join(map(str, launch[key])))
        ]
        words += [word for spec in launch["args"] for word in ("--arg", spec)]
    return words


def measured(name: str, home: Path, jobs: list[str]) -> Figures:
    out, words = home / "out", _experiment(name)
    _, reducing, reducing_cpu = _clreduce(home, *words, "--out", out, *jobs)
    _, searching, searching_cpu = _clreduce(home, "workaround", out, *jobs)
    found = json.loads((out / "result.json").read_text())["workarounds"]
    figures = {
        "reduction_seconds": reducing,
        "reduction_cpu_seconds": reducing_cpu,
        "seconds": searching,
        "cpu_seconds": searching_cpu,
        "verified": [each["rewrite"] for each in found],
    }
    if not (found and found[0]["patch"]):
        return figures
    subprocess.run(["patch", "-p1", "-i", out / "workaround.patch"], cwd=home, check=True)
    if "--kernel" not in words:
        # Any launch builds the whole program, and inferring one for each kernel takes minutes.
        words += ["--kernel", re.findall(r"kernel void (\w+)", (home / "big.cl").read_text())[-1]]
    command = [sys.executable, "-m", "clreduce", "run", *words]
    said = subprocess.run(command, cwd=home, capture_output=True, text=True).stdout
    return figures | {
        "changed_lines": found[0]["changed_lines"],
        "cured": "every call succeeded, and the output is right" in said.partition("\n")[0],
        "result": (out / "workaround.patch").read_text(),
    }


def main(
    names: Annotated[list[str] | None, typer.Argument()] = None, jobs: int | None = None
) -> None:
    for name in names or (*WITH_PEERS, *WRONG_OUTPUT):
        with tempfile.TemporaryDirectory() as scratch:
            home = shutil.copytree(KERNELS / name, Path(scratch, name))
            record("workaround.json", name, measured(name, home, ["-j", str(jobs)] if jobs else []))


if __name__ == "__main__":
    typer.run(main)
