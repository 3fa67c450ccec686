"""CLSmith's kernels, launched as its cl_launcher does from the flags on their first line."""

import re
from collections.abc import Iterator
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np

from clreduce.case import contents
from clreduce.case.arguments.specs import parse_sizes
from clreduce.case.importers.program import PROGRAM, building, readable_folders
from clreduce.case.memory import Buffer, Data
from clreduce.case.model import Case
from clreduce.case.steps import Launch, MemoryArgument
from clreduce.errors import InputError
from clreduce.syntax.preprocess.includes import read_source

_GLOBAL = re.compile(r"\s(?:-g|--groups)\s+(\d\S*)")
_LOCAL = re.compile(r"\s(?:-l|--locals)\s+(\d\S*)")
_OPTIONS = {
    "---disable_opts": "-cl-opt-disable",
    "---disable_group": "-D NO_GROUP_DIVERGENCE",
    "---disable_fake": "-D NO_FAKE_DIVERGENCE",
    "---disable_atomics": "-D NO_ATOMICS",
}


def recognises(path: Path) -> bool:
    if not path.is_file() or path.suffix.lower() == ".toml":
        return False
    line = _first_line(path)
    return bool(re.match(r"//\s+-", line) and _GLOBAL.search(line) and _LOCAL.search(line))


def read(path: Path, options: str, kernel: str | None) -> Case:
    line = _first_line(path)
    global_size, local_size = (parse_sizes(flag.findall(line)[-1]) for flag in (_GLOBAL, _LOCAL))
    own = [option for flag, option in _OPTIONS.items() if flag in line.split()]
    case = building(
        read_source(path), path.parent, *own, options, within=readable_folders(path, options)
    )
    buffers = tuple(_buffers(line, global_size, prod(global_size) // prod(local_size)))
    arguments = tuple(MemoryArgument(buffer.name) for buffer in buffers)
    launch = Launch(PROGRAM, kernel or "entry", global_size, local_size, arguments)
    return replace(case, steps=(*case.steps, launch), memory=buffers)


def _first_line(path: Path) -> str:
    return read_source(path).text.partition("\n")[0]


def _buffers(line: str, global_size: tuple[int, ...], groups: int) -> Iterator[Buffer]:
    """The entry point's arguments. Their order is fixed, whatever the order of the flags."""
    flags, items = line.split(), prod(global_size)
    yield Buffer("result", "ulong", items)
    if "--atomics" in flags:
        blocks = re.search(r"--atomics\s+(\d{1,9})\b", line)
        if not blocks:
            raise InputError("--atomics on line 1 needs the number of atomic sections after it.")
        for name in "g_atomic_input", "g_special_values":
            yield Buffer(name, "uint", max(int(blocks[1]) * groups, 1))
    if "---atomic_reductions" in flags:
        yield Buffer("g_atomic_reduction", "int", groups)
    if "---emi" in flags:
        yield _counting("emi_input", 1024, 0, -1)
    if "---fake_divergence" in flags:
        contents.Budget().spend(4 * max(global_size))
        yield _counting("sequence_input", 10, 10 + max(global_size), 1)
    if "---inter_thread_comm" in flags:
        yield Buffer("g_comm_values", "long", items, "ones")


def _counting(name: str, start: int, stop: int, step: int) -> Buffer:
    values = np.arange(start, stop, step, dtype=np.int32)
    return Buffer(name, "int", len(values), Data(values.tobytes()))
