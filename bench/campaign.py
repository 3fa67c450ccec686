"""Runs a batch on generated variants of three real PoCL bugs, and sees how it groups them.

python -m bench.campaign [VARIANTS_OF_EACH]
"""

import json
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from clreduce import Options, Watcher, batch

RESULTS = Path(__file__).with_name("results") / "campaign.json"
BODIES = {
    "swizzle-hi-of-vec3": """{type}4 {x} = ({type}4)({m}, {a}, {b}, 0);
  {o}[get_global_id(0)] = {x}.xyz.hi.x {operator} {a};""",
    "switch-local-pointers": """local {type} {x}[8], *p = {x};
  switch ({m}) {{ case 0: p += 1; break; case 1: p += {a}; break; case 2: p += {b}; }}
  *p = {m} {operator} {a};""",
    "return-after-optional-barrier": """int {x} = get_local_id(0);
  if ({m}) {{ barrier(CLK_LOCAL_MEM_FENCE); if ({x}{test}) return; }}
  {o}[get_global_id(0)] = {a} {operator} {b};""",
}
"""The heart of each bug in kernels/."""
NAMES = ("lane", "acc", "mode", "dst", "flag", "tile", "count", "item", "value", "stage")
PADDING = ("", "int spare = 3;", "float unused[2] = {0, 1};", "const uint n = get_local_size(0);")


def variant(bug: str, chance: random.Random) -> str:
    name, o, m, x = chance.sample(NAMES, 4)
    a, b = chance.sample(range(2, 8), 2)
    type, operator = chance.choice(("int", "uint", "float")), chance.choice("+*")
    test = chance.choice(("", " > 0", " != 0"))
    body = BODIES[bug].format(type=type, o=o, m=m, x=x, a=a, b=b, operator=operator, test=test)
    head = f"kernel void {name}(global {type} *{o}, int {m})"
    return f"{head} {{\n  {chance.choice(PADDING)}\n  {body}\n}}\n"


class Narrator(Watcher):
    def say(self, message: str) -> None:
        print(message, file=sys.stderr)


def main(variants: int) -> None:
    chance, started = random.Random(1), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        truth = {f"{scratch}/{bug}-{n}.cl": bug for bug in BODIES for n in range(variants)}
        for path, bug in truth.items():
            Path(path).write_text(variant(bug, chance))
        launch = {"global_size": (4,), "local_size": (4,)}
        options = Options(out=Path(scratch, "out"), device="portable", **launch)
        index = batch(list(truth), options, Narrator())
        figures = {
            "inputs": len(truth),
            "reduced": len(list(index.out.glob("*/REPORT.md"))),
            "groups": [Counter(truth[name] for name in bug.inputs) for bug in index.bugs],
            "kernels": [bug.kernel for bug in index.bugs],
            "left_out": {Path(name).name: why for name, why in index.others.items()},
            "seconds": round(time.monotonic() - started),
        }
    print(text := json.dumps(figures, indent=2))
    RESULTS.write_text(f"{text}\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
