"""Compares with `spirv-reduce` under one test script: `python -m bench.spirv.peer`.

The script builds the candidate on the first driver of OCL_ICD_VENDORS, and looks
for the message of `kernels/spirv-mul-extended`. A test is one run of the script.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from bench.running import Figures, record
from bench.spirv.cases import REAL

SCRIPT = """\
#!/bin/sh
echo >> {folder}/tests
timeout 60 {folder}/a.out "$1" 2>&1 | grep -q __spirv_UMulExtended
"""
CLREDUCE = (sys.executable, "-m", "clreduce", REAL, "--jobs", "1")


def _measured(folder: Path, command: list[str | Path], result: str) -> Figures:
    (folder / "tests").write_text("")
    started = time.time()
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL)
    return {
        "bytes": (folder / result).stat().st_size,
        "tests": len((folder / "tests").read_text()),
        "seconds": round(time.time() - started),
    }


def main(steps: int = 2500) -> None:
    """`steps` is the limit of `spirv-reduce`, whose default this is."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(
            ["cc", Path(__file__).with_name("host.c"), "-lOpenCL"], cwd=folder, check=True
        )
        (script := folder / "test.sh").write_text(SCRIPT.format(folder=folder))
        script.chmod(0o755)
        ours = [*CLREDUCE, "--predicate", script, "--out", "ours"]
        record("spirv.json", "peer clreduce", _measured(folder, ours, "ours/kernel.spv"))
        theirs = ["spirv-reduce", REAL, f"--step-limit={steps}", "-o", "theirs.spv", "--", script]
        version = subprocess.check_output(["spirv-val", "--version"], text=True).split()[1]
        figures = _measured(folder, theirs, "theirs.spv") | {"version": version, "limit": steps}
        record("spirv.json", "peer spirv-reduce", figures)


if __name__ == "__main__":
    typer.run(main)
