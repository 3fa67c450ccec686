"""Measures clreduce and its peers, and rewrites docs/benchmarks.md: `python -m bench ROOT`.

ROOT is as for `bench.corpus`.
"""

import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer


def main(
    root: Path,
    peers: Annotated[
        bool, typer.Option(help="Measure the peers too, which takes two hours.")
    ] = True,
) -> None:
    parts = [["cases"], ["real_kernels", root], ["scale", root], ["large_launch"]]
    for module, *arguments in (*parts, *[["peers"]] * peers, ["tables"]):
        subprocess.run([sys.executable, "-m", f"bench.{module}", *arguments], check=True)


typer.run(main)
