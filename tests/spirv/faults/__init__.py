"""Simulated faults on SPIR-V modules, from an OpenCL layer that lies over a real driver."""

import hashlib
import os
import subprocess
from functools import cache
from pathlib import Path

from clreduce.spirv.grammar import grammar

_SOURCE = Path(__file__).with_name("layer.c")


@cache
def library():
    digest = hashlib.sha256(_SOURCE.read_bytes()).hexdigest()
    target = _SOURCE.parent / "__pycache__" / digest[:12] / "libsimulated.so"
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        unfinished = target.with_suffix(f".{os.getpid()}")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", unfinished, _SOURCE], check=True)
        unfinished.replace(target)
    return target


def environment(*needs, crash="", old="Nop", new="Nop"):
    """While a module has all the instructions in `needs`, the call `crash` segfaults, and the
    driver gets `new` for each `old`, unless it builds with -cl-opt-disable.

    Instructions are named without `Op`.
    """

    def code(name):
        return str(grammar().instructions.by_name[name].code)

    settings = {
        "NEEDS": " ".join(map(code, needs)),
        "CALL": crash,
        "OLD": code(old),
        "NEW": code(new),
    }
    variables = {f"SPIRV_FAULT_{name}": value for name, value in settings.items()}
    return {"OPENCL_LAYERS": str(library()), **variables}
