"""Times the commands beside another release's, on all cores: `python -m bench.speed OTHER`."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import typer

from bench.cases import PEERS_HANG_SECONDS, WITH_PEERS, WRONG_OUTPUT
from bench.running import KERNELS, RESULTS, Figures, record

_SMALL = "kernel void k(global int *o) { o[get_global_id(0)] += 2; }\n"
_RUNS = {
    "run, inferred launch": [],
    "run, given launch": ["--device", "portable", "--global", "16", "--arg", "int[16]=range"],
}


def _words(name: str) -> list[str]:
    if name in _RUNS:
        return ["run", "small.cl", *_RUNS[name]]
    about = json.loads((KERNELS / name / "about.json").read_text())
    words = [KERNELS / name / "big.cl", "--out", "out", "--device", "portable"]
    words += ["--predicate", about["failure"]]
    if about["failure"] == "hang":
        words += ["--timeout", PEERS_HANG_SECONDS]
    if name in WRONG_OUTPUT:
        launch = about["big"]
        words += ["--kernel", launch["kernel"], "--global", *launch["global"]]
        words += ["--local", *launch["local"], *(f"--arg={spec}" for spec in launch["args"])]
    return list(map(str, words))


def _timed(command: Path, name: str) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "small.cl").write_text(_SMALL)
        started = time.monotonic()
        subprocess.run([command, *_words(name)], cwd=folder, check=True, capture_output=True)
        figures = {"seconds": round(time.monotonic() - started, 1)}
        if name in _RUNS:
            return figures
        result = json.loads(Path(folder, "out/result.json").read_text())
    return figures | {k: result.get(k) for k in ("tokens_after", "driver_runs", "time", "busy")}


def main(other: Path, names: list[str] = typer.Argument(None), times: int = 3) -> None:  # noqa: B008
    """OTHER is that release's `clreduce`. Each figure is added to those already measured."""
    commands = {"ours": Path(sys.executable).with_name("clreduce"), "other": other}
    path = RESULTS / "speed.json"
    for name in [*(names or (*_RUNS, *WITH_PEERS, *WRONG_OUTPUT))] * times:
        row = (json.loads(path.read_text()) if path.exists() else {}).get(name, {})
        runs = {who: [*row.get(who, []), _timed(each, name)] for who, each in commands.items()}
        ours, theirs = (median(run["seconds"] for run in runs[who]) for who in commands)
        record("speed.json", name, runs | {"ratio": round(ours / theirs, 2)})


if __name__ == "__main__":
    typer.run(main)
