"""Compiles the shim, once for each version of its source."""

import hashlib
import os
import platform
import subprocess
from pathlib import Path

from platformdirs import user_cache_path

from clreduce.errors import InputError
from clreduce.system.toolchain import CAN_PRELOAD, c_compiler

SOURCES = Path(__file__).with_name("shim")
FLAGS = ("-std=gnu11", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread")


def compiled_shim() -> Path:
    if not CAN_PRELOAD:
        raise InputError(
            "capture works on Linux only. On this system, dump the launch with Intel's OpenCL "
            "Intercept Layer, and give clreduce its Replay/Enqueue_* folder."
        )
    digest = hashlib.sha256(repr((FLAGS, platform.machine(), platform.libc_ver())).encode())
    for file in sorted(SOURCES.iterdir()):
        digest.update(file.read_bytes())
    library = user_cache_path("clreduce") / f"shim-{digest.hexdigest()[:16]}.so"
    if not library.exists():
        _compile(library)
    return library


def _compile(library: Path) -> None:
    if not (compiler := c_compiler()):
        wanted = os.environ.get("CC") or "cc"
        raise InputError(
            f"capture needs a C compiler for a small library, and there is no '{wanted}'. "
            "Install gcc or clang, or name one in CC. It needs no OpenCL headers."
        )
    try:
        library.parent.mkdir(parents=True, exist_ok=True)
    except OSError as problem:
        raise InputError(
            f"Cannot create {library.parent}: {problem.strerror}. Set XDG_CACHE_HOME to a folder "
            "that you may write to."
        ) from None
    # Another capture may be compiling, or loading, the same library.
    partial = library.with_suffix(f".{os.getpid()}")
    sources = map(str, sorted(SOURCES.glob("*.c")))
    command = [*compiler, *FLAGS, *sources, "-o", str(partial), "-ldl"]
    finished = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if finished.returncode != 0:
        raise InputError(
            f"{compiler[0]} could not compile the capture library. It needs glibc's headers "
            f"(libc6-dev or glibc-devel). It said:\n{finished.stderr[-2000:]}"
        )
    partial.replace(library)
