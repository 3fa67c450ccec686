"""Measures one peer on one case with one script."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.peers.scripts import write_script
from bench.peers.source import count_tokens, is_valid
from bench.peers.watch import watch

_SERIES_POINTS = 100


@dataclass(frozen=True)
class Peer:
    """A reducer's options, its input's name, and a launcher for its own Python if it needs one."""

    options: str
    file_name: str = "case.cl"
    launcher: str | None = None


# The scripts limit their own CPU time, so the peers' wall-clock limits can be too long to matter.
PEERS = {
    "cvise": Peer("--n 1 --timeout 300 --tidy --skip-key-off"),
    "creduce": Peer("--n 1 --timeout 300 --tidy --skip-key-off"),
    "shrinkray": Peer(
        "--parallelism 1 --timeout 300 --no-llm --ui basic --no-history --assume-deterministic",
        # Its C passes and its C grammar go by the file's extension.
        file_name="case.c",
        launcher="patient_shrinkray.py",
    ),
}


def measure(peer: str, case: Path, kind: str, cap: float) -> dict[str, object]:
    """Reduces the case's `big.cl`, and returns the record that goes into `bench/results/peers`."""
    with tempfile.TemporaryDirectory(prefix="bench-peers-") as name:
        folder = Path(name)
        file = folder / "work" / PEERS[peer].file_name
        file.parent.mkdir()
        file.write_text((case / "big.cl").read_text())
        script = write_script(kind, case, file.name, folder)
        subprocess.run([script.path], cwd=file.parent, check=True)
        script.log.write_text("")

        command = [*_program(peer), *PEERS[peer].options.split(), str(script.path), file.name]
        trace = watch(command, {**os.environ, "TMPDIR": name}, file, script, cap)
        tests, compiled = script.count("test"), script.count("compiled")
        result = trace.versions[-1][1]
        file.write_text(result)
        reproduces = subprocess.run([script.path], cwd=file.parent).returncode == 0
    return {
        "peer": peer,
        "version": _version(peer),
        "case": case.name,
        "script": kind,
        "cap": cap,
        "capped": trace.ending == "capped",
        "ending": trace.ending,
        "cpu_seconds": round(trace.cpu_seconds, 1),
        "wall_seconds": round(trace.wall_seconds, 1),
        "last_test_cpu_seconds": round(trace.last_test_cpu_seconds, 1),
        "tests": tests,
        "compiled": compiled if kind in ("tuned", "oclgrind") else None,
        "tokens": count_tokens(result),
        "valid": is_valid(result),
        "reproduces": reproduces,
        "result": result,
        "series": _series(trace.versions),
    }


def _program(peer: str) -> list[str]:
    path = Path(shutil.which(peer) or peer)
    if launcher := PEERS[peer].launcher:
        return [str(path.resolve().with_name("python")), str(Path(__file__).with_name(launcher))]
    return [str(path)]


def _version(peer: str) -> str:
    banner = subprocess.run([peer, "--version"], capture_output=True, text=True).stdout
    return str(re.findall(r"\d+(?:\.\d+)+", banner)[0])


def _series(versions: Sequence[tuple[float, str]]) -> list[tuple[float, int]]:
    """Evenly chosen changes of size, with the first and the last."""
    changes: list[tuple[float, int]] = []
    for seconds, text in versions:
        tokens = count_tokens(text)
        if not changes or tokens != changes[-1][1]:
            changes.append((round(seconds, 1), tokens))
    return [*changes[: -1 : len(changes) // _SERIES_POINTS + 1], changes[-1]]
