"""The system's C compiler, and what it builds here."""

import os
import shlex
import shutil
import sys

CAN_PRELOAD = sys.platform == "linux"
"""Whether LD_PRELOAD puts a library of ours into any program."""
OPENCL_LIBRARY = ("-framework", "OpenCL") if sys.platform == "darwin" else ("-lOpenCL",)
EXECUTABLE = "a.exe" if sys.platform == "win32" else "a.out"


def c_compiler() -> list[str] | None:
    """The command in `CC`, or else the first of the usual ones. None if it is not installed."""
    named = shlex.split(os.environ.get("CC", ""), posix=sys.platform != "win32")
    choices = [named] if named else [["cc"], ["gcc"], ["clang"]]
    return next((choice for choice in choices if shutil.which(choice[0])), None)
