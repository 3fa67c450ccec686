"""Fuzzes each parser in turn: `python -m bench.fuzz [PARSER...] --seconds 600`."""

import resource
import signal
import time
import traceback
import warnings
from pathlib import Path
from typing import Annotated

import typer

from bench.fuzz.targets import TARGETS
from bench.running import record

LONGEST_SECONDS = 10
MOST_BYTES = 6 << 30
"""Enough for a few copies of the largest buffer that a case may have."""


def _too_slow(*_: object) -> None:
    raise RuntimeError(f"one input took {LONGEST_SECONDS} s")


def fuzz(name: str, seconds: float, seed: int, out: Path) -> dict[str, int]:
    """Keeps one input in `out` for each place that raises."""
    target, places = TARGETS[name], set()
    count, started = 0, time.process_time()
    for input in target.inputs(seed):
        count += 1
        try:
            signal.setitimer(signal.ITIMER_PROF, LONGEST_SECONDS)
            target.accepts(input)
        except Exception as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if "/lib/python" not in frame.filename]
            place = type(error), *((frame.filename, frame.lineno) for frame in ours[-2:])
            if place not in places:
                places.add(place)
                out.mkdir(exist_ok=True)
                file = out / f"{name}-{seed}-{count}.txt"
                file.write_text(f"{input!a}\n\n{traceback.format_exc()}", errors="backslashreplace")
                print(f"{file}: {error!r:.150}", flush=True)
        if time.process_time() - started > seconds:
            break
    signal.setitimer(signal.ITIMER_PROF, 0)
    return {"seconds": round(seconds), "seed": seed, "inputs": count, "failures": len(places)}


def main(
    parsers: Annotated[list[str] | None, typer.Argument(help=", ".join(TARGETS))] = None,
    seconds: Annotated[float, typer.Option(help="Of processor time, for each.")] = 600,
    seed: int = 0,
    out: Path = Path("fuzz-failures"),
) -> None:
    warnings.simplefilter("error")
    signal.signal(signal.SIGPROF, _too_slow)
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    failures = 0
    for name in parsers or TARGETS:
        figures = fuzz(name, seconds, seed, out)
        record("fuzz.json", name, figures) if seconds >= 600 else print(name, figures)
        failures += figures["failures"]
    raise typer.Exit(bool(failures))


if __name__ == "__main__":
    typer.run(main)
