"""Puts into words what a run did, for those who expected something else."""

import numpy as np

from clreduce.case.contents import scalar_type
from clreduce.case.layout import dtype_of, lanes_of
from clreduce.case.memory import Buffer, Image
from clreduce.case.model import Case, Context
from clreduce.driver.codes import error_name
from clreduce.driver.devices import platform_of
from clreduce.driver.observation import Observation
from clreduce.oracle.lab import Limits

SHOWN_LINES = 6


def device_name(context: Context | None) -> str:
    if context is None:
        return "The predicate"
    platform = platform_of(context)
    names = [platform.devices[i].name for i in context.devices if i < len(platform.devices)]
    return f"{platform.name} ({', '.join(names)})"


def excerpt(text: str) -> str:
    """The first few lines, indented, to follow a sentence."""
    lines = [line[:200] for line in text.splitlines() if line.strip()]
    return "".join(f"\n    {line}" for line in lines[:SHOWN_LINES])


def what_happened(seen: Observation, limits: Limits) -> str:
    match seen.outcome:
        case "crash":
            return f"{seen.call} died by {seen.signal}{excerpt(seen.messages)}"
        case "hang":
            return f"{seen.call} did not return within {limits.call:g} s"
        case "memory":
            return f"{seen.call} passed the memory limit, at {seen.peak_memory >> 20:,} MB"
        case "error":
            return f"{seen.call} returned {error_name(seen.error)}{excerpt(seen.log)}"
    return "every call succeeded"


def outputs_of(case: Case, seen: Observation) -> list[str]:
    """The beginning of each buffer and image, and what was printed."""
    lines = []
    for memory in case.memory:
        if isinstance(memory, Buffer | Image) and memory.name in seen.outputs:
            kind = memory.type if isinstance(memory, Buffer) else scalar_type(memory)
            values = np.frombuffer(seen.outputs[memory.name], dtype_of(kind))
            shown = ", ".join(str(value) for value in lanes_of(values[:8]))
            lines.append(f"{memory.name} = {shown}{', ...' * (len(values) > 8)}")
    return lines + [f"It printed:{excerpt(seen.printed)}"] * bool(seen.printed.strip())
