"""Puts into words what a run did."""

import re

from clreduce.case.model import Case, Context
from clreduce.driver.codes import error_name
from clreduce.driver.compiler.known import name_of
from clreduce.driver.compiler.output import FATAL_ERROR, last_message
from clreduce.driver.devices import platform_of
from clreduce.driver.observation import Observation
from clreduce.oracle.run import Limits

SHOWN_LINES, SHOWN_CHARACTERS = 6, 200


def device_name(context: Context | None) -> str:
    if context is None:
        return "The predicate"
    platform = platform_of(context)
    names = [platform.devices[i].name for i in context.devices if i < len(platform.devices)]
    return f"{platform.name} ({', '.join(names)})"


def under_test(case: Case) -> str:
    return "compiler" if case.compiler else "driver"


def target_name(case: Case) -> str:
    return name_of(case.compiler) if case.compiler else device_name(case.context)


def excerpt(text: str) -> str:
    """The first few lines, indented, to follow a sentence."""
    lines = [line[:SHOWN_CHARACTERS] for line in text.splitlines() if line.strip()]
    return "".join(f"\n    {line}" for line in lines[:SHOWN_LINES])


def what_the_compiler_did(seen: Observation, limits: Limits) -> str:
    match seen.outcome:
        case "crash":
            how = "ended in a" if seen.signal == FATAL_ERROR else "died by"
            message = last_message(seen.log)
            return f"it {how} {seen.signal}" + (f"\n    {message[:600]}" if message else "")
        case "hang":
            return f"it did not end within {limits.call:g} s"
        case "memory":
            return f"it passed the memory limit, at {seen.peak_memory >> 20:,} MB"
        case "error":
            first = re.search(r"^.*error", seen.log, re.MULTILINE | re.IGNORECASE)
            start = first.start() if first and "warning" in seen.log[: first.start()] else 0
            return f"it exited with {seen.error}{excerpt(seen.log[start:])}"
    return "it compiled the source"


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
