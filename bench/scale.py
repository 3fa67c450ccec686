"""Reduces large inputs with simulated faults: `python -m bench.scale ROOT`.

ROOT is as for `bench.corpus`.
"""

import re
import tempfile
from pathlib import Path

import typer

from bench.corpus import PROJECTS, options_for
from bench.real_kernels import crash_on
from bench.running import KERNELS, measured, record
from clreduce.syntax.language import is_builtin
from tests import faults

HASHCAT_KERNEL = "m00000_a0-pure.cl"
HASHCAT_NEEDS = [r"=\s*apply_rules\s*\(", r"md5_update\s*\(\s*&", r"md5_final\s*\(\s*&"]
"""Three calls in the kernel, each of which needs a function from deep in the headers."""


def copies(count: int) -> str:
    """That many renamed copies of one program. Only the middle one has what the fault needs."""
    text = (KERNELS / "switch-local-pointers/big.cl").read_text()

    def renamed(number: int) -> str:
        plain = text if number == count // 2 else text.replace("smoothstep", "clamp")
        own = r"(?<![#.\w])[A-Za-z_]\w{2,}|(?<=\.)(temp|flux)\b|\be[xy]\b"
        return re.sub(own, lambda m: m[0] if is_builtin(m[0]) else f"{m[0]}_{number}", plain)

    return "".join(map(renamed, range(count)))


def main(root: Path) -> None:
    common = {"predicates": ["segfault"], "device": "portable"}
    path = root / PROJECTS["hashcat"] / HASHCAT_KERNEL
    figures = measured(
        path,
        2,
        faults.environment("crash", patterns=HASHCAT_NEEDS),
        options=options_for("hashcat", path),
        **common,
    )
    print(figures.pop("result"))
    record("scale.json", f"hashcat/{HASHCAT_KERNEL}", figures)
    for count in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "copies.cl")).write_text(copies(count))
            record(
                "scale.json",
                f"{count} copies",
                measured(path, 2, crash_on(["smoothstep", "fmin"]), **common),
            )


if __name__ == "__main__":
    typer.run(main)
