"""Writes the test scripts that the peers call.

The tuned script is a careful user's. It looks for the word `kernel`, asks clang, and only then
starts `host.c`, which must die in the right phase. The host takes its arguments from the
candidate's signature, so a peer may drop parameters and rename the kernel. It exits when PoCL has
finished compiling and is about to run the kernel, so neither a wild pointer nor an endless loop
can pass for the bug. A hang is 2 s of CPU time in the launch.

The plain script is most users': a fresh Python builds and launches through PyOpenCL with fixed
arguments, and any segfault will do.

The Oclgrind script is for wrong output, after CL-Reduce's. Oclgrind must find no fault, and PoCL
must give other values than it does, in their first four digits.

The script for an offline compiler looks for the bug's message. It refuses invalid code and unset
variables as cheaply as it can: clang does that in the same run, and ahead of a slower compiler.
"""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import jinja2

from bench.peers.source import SYNTAX_CHECK
from clreduce.driver.devices import platforms

_HERE = Path(__file__).parent
_EXIT_STATUS = {"segfault": 139, "hang": 124}
_HOSTS = {"tuned": "host.c", "oclgrind": "outputs.c"}
_NUMPY_TYPES = {"int": "np.int32", "float": "np.float32"}


@dataclass(frozen=True)
class Script:
    """A test script, and the log where it notes each call and each candidate that compiled."""

    path: Path
    log: Path

    def count(self, event: str) -> int:
        return self.log.read_text().count(event)


def write_script(kind: str, case: Path, candidate: str, folder: Path) -> Script:
    """Sets up, in `folder`, the `kind` of script that tests the file named `candidate`."""
    about = json.loads((case / "about.json").read_text())
    script = Script(folder / "test.sh", folder / "calls.log")
    if kind == "compiler":
        return _written(script, "compiler", _for_compiler(about, candidate) | {"log": script.log})
    host, vendors, cache = folder / "host", folder / "vendors", folder / "pocl-cache"
    vendors.mkdir()
    cache.mkdir()
    (pocl,) = (p.library for p in platforms() if p.is_pocl and p.library)
    (vendors / "pocl.icd").write_text(f"{pocl}\n")
    (oclgrind,) = (p.library for p in platforms() if p.is_oclgrind and p.library)
    values = {
        "oclgrind": oclgrind,
        "cache": cache,
        "candidate": candidate,
        "host": host,
        "launch": about["big"] if "kernel" in about["big"] else None,
        "log": script.log,
        "python": sys.executable,
        "status": _EXIT_STATUS.get(about["failure"]),
        "syntax_check": shlex.join(SYNTAX_CHECK),
        "vendors": vendors,
    }
    if kind in _HOSTS:
        compile_host = ["cc", "-O2", "-rdynamic", str(_HERE / _HOSTS[kind]), "-o", str(host)]
        subprocess.run([*compile_host, "-lOpenCL", "-ldl"], check=True)
    else:
        host.write_text(_render("plain.py.j2", values))
    return _written(script, kind, values)


def _for_compiler(about: dict[str, str], candidate: str) -> dict[str, object]:
    command = about["compiler"].replace("{}", candidate)
    strict = [*(word for word in SYNTAX_CHECK if word.startswith("-W")), "-Werror=uninitialized"]
    is_clang = command.startswith("clang")
    return {
        "candidate": candidate,
        "command": " ".join([command, "-fno-crash-diagnostics", *strict]) if is_clang else command,
        "message": about["message"],
        "syntax_check": "" if is_clang else shlex.join([*SYNTAX_CHECK, strict[-1]]),
    }


def _written(script: Script, kind: str, values: dict[str, object]) -> Script:
    script.path.write_text(_render(f"{kind}.sh.j2", values))
    script.path.chmod(0o755)
    script.log.touch()
    return script


def _render(template: str, values: dict[str, object]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(quote=lambda path: shlex.quote(str(path)), numpy=_numpy_argument)
    return environment.get_template(template).render(values)


def _numpy_argument(spec: str) -> str:
    """`int=4` becomes `np.int32(4)`, and `int[8]=ones` becomes `buffer(np.ones(8, np.int32))`."""
    element, *length, value = re.split(r"\[|\]?=", spec)
    dtype = _NUMPY_TYPES[element]
    return f"buffer(np.{value}({length[0]}, {dtype}))" if length else f"{dtype}({value})"
