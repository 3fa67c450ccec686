"""Reduces modules with a real bug and with simulated ones: `python -m bench.spirv.cases [NAME...]`.

The first device that takes SPIR-V is used, so set OCL_ICD_VENDORS to choose one.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from bench.running import KERNELS, Figures, record
from bench.spirv.building import built
from tests.spirv import faults

REAL = KERNELS / "spirv-mul-extended/big.spv"
LAUNCH = "clEnqueueNDRangeKernel"
SIMULATED = {
    "miscompile of UMod": ("full-switch-before-barrier", (), {"old": "UMod", "new": "UDiv"}),
    "miscompile of FSub": ("return-after-optional-barrier", (), {"old": "FSub", "new": "FAdd"}),
    "crash on Switch": (
        "full-switch-before-barrier",
        ("Switch", "ControlBarrier"),
        {"crash": LAUNCH},
    ),
    "crash on SRem": ("switch-local-pointers", ("SRem", "FDiv"), {"crash": LAUNCH}),
}


def reduced(module: Path, environment: Mapping[str, str], *flags: str) -> Figures:
    """Through the command line. `repro_fails` says that repro.c shows the failure."""
    environment, started = os.environ | dict(environment), time.time()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "clreduce", module, "--out", out, *flags]
        subprocess.run(command, env=environment, check=True)
        seconds, after = time.time() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        result = json.loads(Path(out, "result.json").read_text())
        subprocess.run(["cc", "repro.c", "-lOpenCL"], cwd=out, check=True)
        repro = subprocess.run(["./a.out"], cwd=out, env=environment, capture_output=True)
        is_valid = subprocess.run(["spirv-val", "kernel.spv"], cwd=out).returncode == 0
    verdicts = sum(map(Counter, result["passes"].values()), Counter())
    print(json.dumps(result["passes"]))
    keys = ("status", "device", "bytes_before", "bytes_after", "candidates", "driver_runs")
    return {key: result[key] for key in keys} | {
        "invalid_candidates": verdicts["invalid"],
        "valid": is_valid,
        "repro_fails": repro.returncode not in (0, 2),
        "seconds": round(seconds, 1),
        "cpu_seconds": round(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime),
        "peak_mb": after.ru_maxrss >> 10,
    }


def main(names: Annotated[list[str] | None, typer.Argument()] = None, jobs: int = 2) -> None:
    def is_wanted(name: str) -> bool:
        return not names or any(each in name for each in names)

    if is_wanted("spirv-mul-extended"):
        figures = reduced(REAL, {}, "--jobs", str(jobs))
        record("spirv.json", f"spirv-mul-extended on {figures['device']}", figures)
    for fault, (folder, needs, settings) in SIMULATED.items():
        for level in ("-O0", "-O2"):
            if is_wanted(name := f"simulated {fault} at {level}"):
                module = built(KERNELS / folder / "big.cl", level)
                assert module, "clang has no SPIR-V back end: set CLANG"
                environment = faults.environment(*needs, **settings)
                record("spirv.json", name, reduced(module, environment, "--jobs", str(jobs)))


if __name__ == "__main__":
    typer.run(main)
