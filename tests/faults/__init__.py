"""Simulated driver faults, from an OpenCL layer that lies over any real driver but Oclgrind."""

import hashlib
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from clreduce.system.processes import children

FAULTS = ("A", "B", "C", "D", "crash", "miscompile", "rect", "usm")
_FOLDER = Path(__file__).parent


@cache
def library():
    """The layer, compiled once for each version of its source."""
    sources = sorted(_FOLDER.glob("*.[ch]"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    target = _FOLDER / "__pycache__" / digest[:12] / "libsimulated.so"
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        unfinished = target.with_suffix(f".{os.getpid()}")
        flags = ["-shared", "-fPIC", "-pthread", "-Wall", "-Werror", "-o", unfinished]
        subprocess.run(["cc", *flags, *(s for s in sources if s.suffix == ".c")], check=True)
        unfinished.replace(target)
    return target


def environment(
    fault,
    *,
    rate=1.0,
    patterns=(),
    old="",
    new="",
    how="segfault",
    call="clBuildProgram",
    thread=False,
):
    """The variables under which a driver has the fault, on each try with the chance `rate`.

    Which tries fail is fixed: the same calls under a new environment fail at the same places.

    A  `clCreateKernel` gives CL_INVALID_KERNEL_DEFINITION if the context mixes two models of
       device and the kernel has three or more constant or local parameters.
    B  The build segfaults on a `read_only image2d_t` parameter.
    C  Fetching binaries gives -59 if the program was built for only some of the context's devices.
    D  The build segfaults on a `for` whose update is `x >> n`, with a return and a barrier in it.
    crash
       `call` fails if the source matches all `patterns`. It is `clBuildProgram`,
       `clEnqueueNDRangeKernel` or `clGetDeviceIDs`, which has no source. `how` is `segfault`,
       `abort`, `overflow`, `exit`, `hang`, `sleep`, `flood`, `memory`, `double-free`,
       `hang-in-heap` or `smashed-stack`. With `thread`, it happens on a new thread.
    miscompile
       Each match of `old` becomes `new`, which may use \\1 to \\9, if the source matches all
       `patterns` and the options lack -cl-opt-disable.
    rect
       `clEnqueueCopyBufferRect` loses its last row if it waits for an event of another queue.
    usm
       `clSetKernelArgMemPointerINTEL` passes the start of the allocation, wherever it points.

    Patterns are POSIX extended ones, with \\b, \\s and \\w but no \\d and no lazy repeats. `.`
    matches a line break. They see the text given to the driver, without comments or headers.
    For A and C, set POCL_DEVICES too: "basic basic pthread" gives two models.
    """
    assert fault in FAULTS
    assert old or fault != "miscompile"
    patterns = [patterns] if isinstance(patterns, str) else patterns
    settings = {"NAME": fault, "RATE": rate, "OLD": old, "NEW": new, "HOW": how, "CALL": call}
    settings |= {"PATTERNS": len(patterns), "THREAD": thread}
    if rate < 1:
        settings["COUNTER"] = tempfile.mkdtemp(dir=children().scratch) + "/tries"
    settings |= {f"PATTERN_{index}": pattern for index, pattern in enumerate(patterns)}
    variables = {f"OPENCL_FAULT_{name}": str(value) for name, value in settings.items()}
    return {"OPENCL_LAYERS": str(library()), **variables}
