"""Times an application of 10,000 launches alone, and under `clreduce capture`."""

import argparse
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from clreduce.capture.native import compiled_shim
from clreduce.driver.devices import platform_of, select
from clreduce.driver.environment import driver_environment
from clreduce.system import scratch_folder

_MODES = {"alone": None, "builds-only": ["--builds-only"], "data": []}


def measure(application: list[str], flags: list[str] | None, icd: str) -> tuple[float, ...]:
    """Wall and CPU seconds in the application, the same in all, and megabytes left on disk."""
    with scratch_folder() as scratch:
        out = scratch / "out"
        capture = [sys.executable, "-m", "clreduce", "capture", "--out", str(out)]
        command = application if flags is None else [*capture, *flags, "--", *application]
        environment = os.environ | driver_environment(icd, scratch)
        start, cpu = time.perf_counter(), _cpu_seconds()
        printed = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
        whole, cpu = time.perf_counter() - start, _cpu_seconds() - cpu
        megabytes = sum(file.stat().st_size for file in out.rglob("*")) / 1e6
        return *map(float, printed.split()), whole, cpu, megabytes


def _cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.capture_cost", description=__doc__)
    parser.add_argument("--device", default="portable", metavar="SEL")
    parser.add_argument("--bytes", default="16384", help="the size of the buffer")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--modes", nargs="+", choices=_MODES, default=list(_MODES))
    options = parser.parse_args()

    icd = platform_of(select(options.device)).icd
    compiled_shim()
    with scratch_folder() as scratch:
        source, program = Path(__file__).with_name("capture_launches.c"), scratch / "launches"
        subprocess.run(["cc", "-O2", source, "-o", program, "-lOpenCL"], check=True)
        # The modes take turns, so that other work on the machine slows them alike.
        rounds = [
            [measure([str(program), options.bytes], _MODES[mode], icd) for mode in options.modes]
            for _ in range(options.runs)
        ]
    print("Median (least) of: the application's wall and CPU seconds, the command's, MB on disk")
    for mode, runs in zip(options.modes, zip(*rounds, strict=True), strict=True):
        columns = (
            f"{median(column):.2f} ({min(column):.2f})" for column in zip(*runs, strict=True)
        )
        print(f"{mode:12}", *columns, sep="  ")


if __name__ == "__main__":
    main()
