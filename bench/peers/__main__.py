"""Runs the peers, one after another on one core, and writes a JSON file for each run."""

import argparse
import json
import shutil
from pathlib import Path

from bench.peers.measure import PEERS, measure

_ROOT = Path(__file__).parents[2]

# Seconds of CPU time, for each script and each case that it is used on.
CAPS = {
    ("tuned", "swizzle-hi-of-vec3"): 600,
    ("tuned", "switch-local-pointers"): 600,
    ("tuned", "optional-barriers-blowup"): 600,
    ("plain", "swizzle-hi-of-vec3"): 300,
    ("plain", "switch-local-pointers"): 600,
    ("oclgrind", "return-after-optional-barrier"): 300,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.peers", description=__doc__)
    parser.add_argument("--peer", choices=PEERS)
    parser.add_argument("--case", choices=sorted({case for _, case in CAPS}))
    parser.add_argument("--script", choices=("tuned", "plain", "oclgrind"))
    parser.add_argument("--cap", type=float, metavar="S", help="seconds of CPU time for each run")
    parser.add_argument("--out", type=Path, default=_ROOT / "bench/results/peers", metavar="DIR")
    options = parser.parse_args()

    peers = [options.peer] if options.peer else list(PEERS)
    runs = [
        (script, case)
        for script, case in CAPS
        if options.script in (None, script) and options.case in (None, case)
    ]
    if not runs:
        parser.error("That script does not fit that case. Leave out --script.")
    if missing := [tool for tool in (*peers, "cc", "clang", "taskset") if not shutil.which(tool)]:
        parser.error(f"Not on PATH: {', '.join(missing)}. Install them, or choose with --peer.")

    options.out.mkdir(parents=True, exist_ok=True)
    for script, case in runs:
        for peer in peers:
            cap = options.cap or CAPS[script, case]
            record = measure(peer, _ROOT / "kernels" / case, script, cap)
            path = options.out / f"{case}.{script}.{peer}.json"
            fields = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
            path.write_text("{\n" + ",\n".join(fields) + "\n}\n")
            print(f"{path.name}: {record['tokens']} tokens, {record['ending']}", flush=True)


if __name__ == "__main__":
    main()
