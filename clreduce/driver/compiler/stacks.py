"""The stack of a compiler that prints none, without which all its crashes would look alike."""

import os
import re
from functools import cache
from pathlib import Path
from threading import Lock

from clreduce.system import run_command
from clreduce.system.frame import Frame
from clreduce.system.processes import children
from clreduce.system.resources import forbids_programs
from clreduce.system.symbols import function_at
from clreduce.system.toolchain import CAN_PRELOAD, c_compiler

_building = Lock()


def writing_stack_to(file: Path) -> dict[str, str]:
    """The environment for that. Empty where the library cannot be built."""
    with _building:
        library = _library()
    if library is None:
        return {}
    return {
        "CLREDUCE_STACK": str(file),
        "LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {library}".strip(),
        # A compiler that is built with AddressSanitizer would refuse to start.
        "ASAN_OPTIONS": f"verify_asan_link_order=0:{os.environ.get('ASAN_OPTIONS', '')}",
    }


@cache
def _library() -> Path | None:
    compiler, folder = c_compiler(), children().scratch
    if not (CAN_PRELOAD and compiler) or forbids_programs(folder) or re.search("[ :]", str(folder)):
        return None
    library, source = folder / "stacks.so", Path(__file__).with_suffix(".c")
    built = run_command([*compiler, "-shared", "-fPIC", source, "-o", library, "-ldl"], folder, 60)
    return library if built.returncode == 0 else None


def stack_in(file: Path) -> tuple[Frame, ...]:
    text = file.read_text(errors="replace") if file.is_file() else ""
    places = [(path, int(at, 16)) for at, path in re.findall(r"^([0-9a-f]+) (.+)\n", text, re.M)]
    # A caller's address is the one after its call, which may begin the next function.
    return tuple(
        Frame(os.path.basename(path), offset, function_at(path, offset - bool(depth)))
        for depth, (path, offset) in enumerate(places)
    )
