"""Draws from a case and its observation what a report quotes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import PurePath

import numpy as np

from clreduce.case.arguments.specs import describe
from clreduce.case.layout import dtype_of
from clreduce.case.memory import SubBuffer
from clreduce.case.model import Case
from clreduce.case.steps import (
    Build,
    Compile,
    CreateKernel,
    FetchBinaries,
    Launch,
    Link,
    QueryKernel,
    ReloadBinaries,
    Step,
)
from clreduce.driver.observation import Observation
from clreduce.driver.opencl.calls import Plan
from clreduce.report.hosts.phrases import allocations, command, sync
from clreduce.report.literals import code_span
from clreduce.syntax.lexer import lex
from clreduce.system.frame import Frame

_MOST_ROWS = 10
_MOST_LINES = 60
_MOST_CHARACTERS = 12_000


def shortened(text: str, most_lines: int = _MOST_LINES) -> str:
    """Trackers limit the length of a report."""
    kept = "\n".join(text.strip("\n").split("\n")[:most_lines])[:_MOST_CHARACTERS]
    left_out = len(text.strip("\n")) - len(kept)
    return f"{kept}\n[{left_out:,} more characters]" if left_out else kept


def original_lines(case: Case) -> dict[str, str]:
    """For each of the user's files, the lines that the remaining tokens stem from: `3, 7-9`."""
    lines: dict[str, set[int]] = defaultdict(set)
    for source in (file for program in case.programs for file in program.files):
        for token in lex(source.text):
            file, line = source.origin(token.start)
            lines[PurePath(file).name if PurePath(file).is_absolute() else file].add(line)
    return {file: ", ".join(_ranges(numbers)) for file, numbers in lines.items()}


def _ranges(numbers: Iterable[int]) -> Iterator[str]:
    for _, pairs in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        yield f"{run[0]}-{run[-1]}" if run[1:] else str(run[0])


def differing_values(case: Case, observation: Observation) -> list[tuple[str, str, str]]:
    """The first few elements that differ, each with its expected and its actual value."""
    rows: list[tuple[str, str, str]] = []
    for wanted in case.expectations:
        memory, dtype = case.memory_object(wanted.memory), dtype_of(wanted.type)
        name, start = (
            (memory.parent, memory.offset) if isinstance(memory, SubBuffer) else (memory.name, 0)
        )
        if name not in observation.outputs:
            continue
        expected = np.frombuffer(wanted.values.raw, dtype)
        actual = np.frombuffer(
            observation.outputs[name], dtype, len(expected), start + wanted.offset
        )
        differs = (expected != actual) & ~(np.isnan(expected) & np.isnan(actual))
        first = wanted.offset // dtype.itemsize
        rows += [
            (f"{memory.name}[{first + i}]", str(expected[i]), str(actual[i]))
            for i in np.flatnonzero(differs)[:_MOST_ROWS]
        ]
    return rows[:_MOST_ROWS]


def lines_only_in(text: str, other: str) -> str:
    lines = Counter(text.splitlines()) - Counter(other.splitlines())
    return shortened("\n".join(lines.elements()), _MOST_ROWS)


def stack(frames: Iterable[Frame]) -> str:
    places = (
        f"{frame.library or '(the compiled kernel)'}+{frame.offset:#x} {frame.symbol}".rstrip()
        for frame in frames
    )
    return "\n".join(f"#{number:<2} {place}" for number, place in enumerate(places))


def host_calls(case: Case) -> list[str]:
    """One line of Markdown for each step."""
    planned = zip(case.steps, Plan(case).steps, strict=True)
    lines = [(_call(step, case) or command(step, calls)) + sync(step) for step, calls in planned]
    return allocations(case) + lines


def _call(step: Step, case: Case) -> str:
    several = len(case.programs) > 1
    program = f" of {code_span(step.program)}" if several and hasattr(step, "program") else ""
    match step:
        case Build() | Compile() | Link():
            options = f"options {code_span(step.options)}" if step.options else "no options"
            devices = f", for device {_numbers(step.devices)} only" if step.devices else ""
            return f"`cl{type(step).__name__}Program`{program} with {options}{devices}"
        case FetchBinaries():
            return f"`clGetProgramInfo(CL_PROGRAM_BINARIES)`{program}"
        case ReloadBinaries():
            return f"`clCreateProgramWithBinary` from the binaries{program}, and `clBuildProgram`"
        case CreateKernel():
            return f"`clCreateKernel` of {code_span(step.kernel)}"
        case QueryKernel():
            return f"`clGetKernelInfo` and `clGetKernelWorkGroupInfo` of {code_span(step.kernel)}"
        case Launch():
            return _launch(step, case)
    return ""


def _launch(launch: Launch, case: Case) -> str:
    parts = [
        f"`clEnqueueNDRangeKernel` of {code_span(launch.kernel)}",
        f"global size {_numbers(launch.global_size, ' x ')}",
        f"local size {_numbers(launch.local_size, ' x ') or 'left to the driver'}",
    ]
    if launch.offset:
        parts.append(f"offset ({_numbers(launch.offset)})")
    if launch.device:
        parts.append(f"on device {launch.device}")
    if launch.arguments:
        specs = (code_span(describe(argument, case)) for argument in launch.arguments)
        parts.append(f"arguments {' '.join(specs)}")
    return ", ".join(parts)


def _numbers(numbers: Iterable[int], separator: str = ", ") -> str:
    return separator.join(map(str, numbers))
