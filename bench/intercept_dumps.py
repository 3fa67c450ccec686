"""Has Intel's OpenCL Intercept Layer dump each kind of launch, and replays the dumps.

It needs the layer's libOpenCL.so.1, built from its source, and a driver with SVM, USM and SPIR-V.
"""

import argparse
import os
import subprocess
import tarfile
from pathlib import Path

from clreduce.case.importers import import_case
from clreduce.case.memory import SubBuffer
from clreduce.case.steps import MemoryArgument
from clreduce.driver.devices import select
from clreduce.driver.environment import driver_environment
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.spirv.tools import assemble
from clreduce.system import scratch_folder

_MODULE = Path(__file__).parents[1] / "tests/case/version2/scale.spvasm"
SAME = "the same bytes"


def verdict(dump: Path, driver: Driver) -> str:
    """Whether the replay leaves what the layer found after the launch, or why it is refused."""
    try:
        case = import_case(dump, "", None)
    except InputError as problem:
        return f"refused: {str(problem).partition(': ')[2]}"
    assert case
    seen = driver.run(case, timeout=60, outputs=True)
    for index, argument in enumerate(case.launches[0].arguments):
        if seen.outcome == "ok" and isinstance(argument, MemoryArgument) and argument.name:
            memory = case.memory_object(argument.name)
            if isinstance(memory, SubBuffer):
                found = seen.outputs[memory.parent][memory.offset :][: memory.size]
            else:
                found = seen.outputs[memory.name]
            if found != next(dump.glob(f"Post/*_Arg_{index}_*")).read_bytes():
                return f"OTHER BYTES in argument {index}"
    return SAME if seen.outcome == "ok" else f"FAILED in {seen.call}"


def _dump(layer: Path, loader: str, icd: str, scratch: Path) -> list[Path]:
    text = _MODULE.read_text()
    plain = text.replace("OpDecorate %factor SpecId 3", "").replace("OpSpec", "Op")
    for name, listing in ("plain.spv", plain), ("constants.spv", text):
        (scratch / name).write_bytes(assemble(listing, name))
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["cc", source, "-o", scratch / "app", "-lOpenCL"], check=True)
    controls = {"OpenCLFileName": loader, "DumpDir": str(scratch), "CaptureReplay": "1"}
    environment = {f"CLI_{name}": value for name, value in controls.items()}
    environment |= {"LD_PRELOAD": str(layer), **driver_environment(icd, scratch)}
    command = ["./app", "plain.spv", "constants.spv"]
    subprocess.run(command, cwd=scratch, env=os.environ | environment, stderr=subprocess.DEVNULL)
    return sorted(scratch.glob("Replay/*"), key=lambda dump: int(dump.name.split("_")[1]))


def _without_extras(file: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """The layer's own script and the device's binaries are not ours to keep."""
    is_extra = file.name.endswith("run.py") or "DeviceBinary" in file.name
    return None if is_extra else file.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.intercept_dumps", description=__doc__)
    parser.add_argument("layer", type=Path, help="the layer's libOpenCL.so.1")
    parser.add_argument("--loader", default="/usr/lib/x86_64-linux-gnu/libOpenCL.so.1")
    parser.add_argument("--device", default="intel", metavar="SEL")
    parser.add_argument("--save", metavar="FILE.tar.xz", help="keep the dumps, for the tests")
    given = parser.parse_args()
    with Driver(select(given.device), 1) as driver, scratch_folder() as scratch:
        dumps = _dump(given.layer.resolve(), given.loader, driver.platform.icd, scratch)
        if given.save:
            with tarfile.open(given.save, "w:xz") as archive:
                for dump in dumps:
                    archive.add(dump, dump.name, filter=_without_extras)
        for dump in dumps:
            print(f"{dump.name}: {verdict(dump, driver)}")


if __name__ == "__main__":
    main()
