"""`python -m bench.lowest_versions` reduces with the lowest versions that pyproject.toml allows.

It needs a package index, and Linux on x86-64. The exit code is 0 if the bounds are true.
"""

import json
import shutil
import subprocess
import tempfile
import tomllib
import venv
from pathlib import Path

from bench.running import KERNELS

ROOT = Path(__file__).parents[1]
_COMMANDS = ("reduce", "run", "devices", "resume", "verify", "capture", "batch")
_ON_A_CLUSTER = """
import clreduce, distributed
with distributed.LocalCluster(1, processes=False, host="127.0.0.1", protocol="tcp",
                              dashboard_address=None) as cluster:
    clreduce.reduce("crash.cl", clreduce.Options(out="cluster", device="portable",
                                                 scheduler=cluster.scheduler_address))
"""


def lowest_requirements() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["dask"]
    return [requirement.replace(">=", "==") for requirement in wanted]


def check(folder: Path) -> None:
    def run(program: str, *words: str | Path) -> None:
        print("$", program, *words, flush=True)
        subprocess.run([folder / "venv/bin" / program, *words], cwd=folder, check=True, timeout=900)

    venv.create(folder / "venv", with_pip=True)
    run("pip", "install", "--quiet", "--no-compile", ROOT, *lowest_requirements())
    for command in _COMMANDS:
        run("clreduce", command, "--help")

    shutil.copy(KERNELS / "swizzle-hi-of-vec3/minimal.cl", folder / "crash.cl")
    run("clreduce", "crash.cl", "--device", "portable", "--out", "crash")
    run("clreduce", "resume", "crash")
    launch = "--global", "4", "--local", "4", "--arg", "int[4]=zeros", "--arg", "int=1"
    miscompiled = KERNELS / "full-switch-before-barrier/minimal.cl"
    run("clreduce", miscompiled, "--device", "portable", "--out", "wrong", *launch)
    shutil.copytree(ROOT / "tests/capture/release1", folder / "captured")
    run("clreduce", "capture", "--out", "captured", "--launch", "1")
    run("python", "-c", _ON_A_CLUSTER)

    for out in ("crash", "wrong", "cluster"):
        result = json.loads((folder / out / "result.json").read_text())
        print(out, result["status"], result["tokens_after"], "tokens")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        check(Path(name))
