"""Captures CLBlast's routines, and reduces simulated miscompiles: `python -m bench.clblast ROOT`.

ROOT is where Debian's libclblast1 and libclblast-dev are unpacked, or `/`.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

from bench.running import measured, record
from clreduce.driver.devices import platform_of, select
from tests import faults

_FAULTS = {"Sgemm": ("barrier", "mem_fence"), "Saxpy": ("get_global_id", "get_local_id")}


def main(root: Path) -> None:
    libraries = next(root.resolve().glob("usr/lib/*/libclblast.so")).parent
    flags = [f"-I{root}/usr/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
    on_pocl = os.environ | {"OCL_ICD_VENDORS": str(platform_of(select("portable")).icd)}
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_suffix(".c"), Path(folder, "clblast")
        subprocess.run(["cc", source, "-o", program, *flags, "-lclblast", "-lOpenCL"], check=True)
        for routine, (old, new) in _FAULTS.items():
            out = Path(folder, routine)
            capture = ["-m", "clreduce", "capture", "--out", out, "--", program, routine]
            subprocess.run([sys.executable, *capture], env=on_pocl, check=True)
            faulty = faults.environment("miscompile", old=rf"\b{old}\b", new=new)
            record("clblast.json", routine, measured(out, 2, faulty, device="portable"))


if __name__ == "__main__":
    typer.run(main)
