"""Small cases for the reference to check."""

import json
import re
from pathlib import Path

from clreduce.case.arguments.specs import parse_argument
from clreduce.case.memory import Buffer
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Launch, MemoryArgument
from clreduce.oracle.checkers.undefined import examine, simulate
from clreduce.syntax.source import Source

KERNELS = Path(__file__).parents[2] / "kernels"
SECONDS = 60


def case_of(text, type="int", items=1, group=None, options="", header=None, count=8, start="zeros"):
    """A launch of the kernel `k`, whose one argument is the buffer `o`."""
    files = (Source("k.cl", text), *([Source("h.h", header)] if header else []))
    local = () if group == "any" else (group or items,)
    launch = Launch("p", "k", (items,), local, (MemoryArgument("o"),))
    memory = (Buffer("o", type, count, start),)
    return Case((Program("p", files),), (Build("p", options), launch), memory)


def kernel(body, before="", type="int", **rest):
    """The body starts on the line of the kernel's head, which follows the lines `before`."""
    return case_of(f"{before}kernel void k(global {type} *o) {{ {body}\n}}\n", type, **rest)


def twins(template):
    """`<<bad|good>>` marks a difference."""
    return [re.sub(r"<<([^<|]*)\|([^|]*?)>>", choice, template) for choice in (r"\1", r"\2")]


def example(name):
    """The big form of a case in `kernels/`."""
    folder = KERNELS / name
    about = json.loads((folder / "about.json").read_text())["big"]
    paths = [folder / "big.cl", *folder.glob("*.h")]
    program = Program("p", tuple(Source(path.name, path.read_text()) for path in paths))
    steps = [Build("p", about["options"])]
    parsed = [parse_argument(spec, f"a{n}", folder) for n, spec in enumerate(about.get("args", []))]
    if "kernel" in about:
        sizes = tuple(about["global"]), tuple(about["local"])
        steps.append(Launch("p", about["kernel"], *sizes, tuple(pair[0] for pair in parsed)))
    return Case((program,), tuple(steps), tuple(memory for _, memory in parsed if memory))


def launched(text, *specs, items=1, group=None, options=""):
    """A launch of the kernel `k`, with arguments as the command line spells them."""
    pairs = [parse_argument(spec, f"m{n}", Path()) for n, spec in enumerate(specs)]
    launch = Launch("p", "k", (items,), (group or items,), tuple(pair[0] for pair in pairs))
    memory = tuple(memory for _, memory in pairs if memory)
    return Case((Program("p", (Source("k.cl", text),)),), (Build("p", options), launch), memory)


def examined(oclgrind, case):
    found = examine(oclgrind, case, simulate(oclgrind, case, SECONDS), SECONDS)
    assert (found.ended, found.unchecked) == (True, None)
    return found


def verdict(oclgrind, case):
    """The kind and line of the first fault, or else what was not checked."""
    found = examined(oclgrind, case)
    gaps = [gap.what for gap in found.gaps]
    return (found.faults[0].kind, found.faults[0].line) if found.faults else gaps
