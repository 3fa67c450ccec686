"""A reduction that costs little, and ways to stop it."""

import json
import sys
from pathlib import Path

import pytest

from clreduce import Options, Watcher, reduce

VERSION1 = Path(__file__).parents[1] / "workdir/version1"
KERNEL = """int twice(int x) { return 2 * x; }
kernel void scale(global int *out, int n) {
  int i = get_global_id(0), sum = 0;
  for (int j = 0; j < n; j++) sum += twice(j);
  if (sum > 3) out[i] = 4711 + sum;
  out[i + 1] = n;
}
"""
CRASH = "kernel void k(global float2 *o, float4 v, int n) { if (n) o[n] = v.xyz.hi * 2; }\n"


def script(folder, text="grep -q 4711 big.cl", name="test.sh"):
    path = folder / name
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


class Listener(Watcher):
    """Remembers what is said, and calls `act` the first time that `when` holds."""

    def __init__(self, when=lambda progress: False, act=None):
        self.when, self.act, self.said = when, act, ""

    def say(self, message):
        self.said += f"{message}\n"

    def progress(self, progress):
        if self.when and self.when(progress):
            self.when = None
            self.act()


def ctrl_c():
    raise KeyboardInterrupt


def left_at_first_progress(job, *arguments):
    """Ends the job as soon as its search begins, with no time for a report."""
    with pytest.raises(SystemExit):
        job(*arguments, Listener(lambda progress: True, sys.exit))


def has_shrunk(progress):
    return progress.tokens < progress.tokens_before


def reduced(folder, watcher=None, test="grep -q 4711 big.cl", **options):
    """Reduces KERNEL under a script, into `folder / "out"`."""
    (folder / "big.cl").write_text(KERNEL)
    options = {"predicates": [script(folder, test)], "out": folder / "out", "jobs": 1, **options}
    return reduce(folder / "big.cl", Options(**options), watcher)


def stored_result(folder):
    return json.loads((folder / "result.json").read_text())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
