"""Runs clreduce and its results as a user does."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

KERNELS = Path(__file__).parents[2] / "kernels"


def clreduce(*words, environment=None, folder=None):
    command = [sys.executable, "-m", "clreduce", *map(str, words)]
    variables = os.environ | (environment or {})
    return subprocess.run(command, env=variables, cwd=folder, capture_output=True, text=True)


@dataclass(frozen=True)
class Reduced:
    folder: Path
    said: str

    def __getitem__(self, name):
        return (self.folder / name).read_text()

    @property
    def kernel(self):
        return " ".join(self["kernel.cl"].split())

    @property
    def result(self):
        return json.loads(self["result.json"])

    def repro(self, *words, environment=None):
        """Compiles and runs repro.c as the report says."""
        if not (self.folder / "a.out").exists():
            subprocess.run(["cc", "repro.c", "-lOpenCL"], cwd=self.folder, check=True)
        variables = os.environ | {"OCL_ICD_VENDORS": str(self.folder / "vendors")}
        return subprocess.run(
            ["./a.out", *words],
            cwd=self.folder,
            env=variables | (environment or {}),
            capture_output=True,
            text=True,
        )


def reduced(name, out, *words, environment=None):
    """The reduction of a case in `kernels/`."""
    words = ["big.cl", "--out", out, "--jobs", 1, *words]
    finished = clreduce(*words, environment=environment, folder=KERNELS / name)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return Reduced(out, finished.stderr + finished.stdout)
