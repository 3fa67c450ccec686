"""Reduces the PoCL bugs on which the peers were measured: `python -m bench.cases [NAME...]`."""

import json
from typing import Annotated

import typer

from bench.running import KERNELS, measured, record

WITH_PEERS = ("swizzle-hi-of-vec3", "switch-local-pointers", "optional-barriers-blowup")
"""These run on one core, as the peers do, and with nothing but their predicate."""
WRONG_OUTPUT = ("full-switch-before-barrier", "return-after-optional-barrier")
PEERS_HANG_SECONDS = 2


def main(names: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    for name in names or WITH_PEERS:
        about = json.loads((KERNELS / name / "about.json").read_text())
        options = {"predicates": [about["failure"]], "device": "portable"}
        if about["failure"] == "hang":
            options["timeout"] = PEERS_HANG_SECONDS
        record("cases.json", name, measured(KERNELS / name / "big.cl", 1, {}, **options))


if __name__ == "__main__":
    typer.run(main)
