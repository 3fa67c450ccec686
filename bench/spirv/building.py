"""Makes modules from OpenCL C, with the clang that `CLANG` names. It needs the SPIR-V back end."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

from clreduce.syntax.options import split_options

CACHE = Path(tempfile.gettempdir(), f"clreduce-bench-modules-{os.getuid()}")


def built(source: Path, *flags: str, options: str = "") -> Path | None:
    """None if clang makes no module of it. Modules are kept between runs."""
    words = [word for option in split_options(options) for word in option.split()]
    command = [os.environ.get("CLANG", "clang"), "-target", "spirv64", "-cl-std=CL1.2", "-w"]
    command += ["-fno-crash-diagnostics", "-x", "cl", *words, *flags, "-I.", "-c", source.name]
    digest = hashlib.sha256(repr(command).encode() + source.read_bytes()).hexdigest()[:12]
    module = CACHE / f"{source.stem}-{digest}.spv"
    if not module.exists():
        CACHE.mkdir(mode=0o700, exist_ok=True)
        done = subprocess.run([*command, "-o", "-"], cwd=source.parent, capture_output=True)
        module.write_bytes(b"" if done.returncode else done.stdout)
    return module if module.stat().st_size else None
