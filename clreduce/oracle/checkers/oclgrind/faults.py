"""Undefined behaviour, read from Oclgrind's reports."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from clreduce.instrument.guards.hazards import REACHES, UNINITIALISED, WITHDRAWN


@dataclass(frozen=True)
class Fault:
    """Undefined behaviour, at a line of the user's own files."""

    kind: str
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.kind}: {self.message}"


class Place(NamedTuple):
    path: str
    line: int
    column: int


class Report(NamedTuple):
    """One of Oclgrind's complaints about a kernel. A race has two places."""

    kind: str
    headline: str
    places: tuple[Place, ...]

    @property
    def message(self) -> str:
        """Without the address, which means nothing outside Oclgrind."""
        if self.headline.startswith("Uninitialized value written to global"):
            return f"{REACHES} a buffer"
        text = re.sub(r" address 0x\w+", "", self.headline)
        return text[0].lower() + text[1:]


_KINDS = {
    "data race": "data race",
    "ninitialized": UNINITIALISED,
    "divergence": "barrier divergence",
    "not aligned": "misaligned access",
    "Unaligned": "misaligned access",
    "-only buffer": "forbidden access",
    "event": "unawaited copy",
    "Invalid": "invalid access",
    "exceeds static array": "index out of range",
}
_REPORT = re.compile(r"^(\S.*)\n((?:\t.*\n)+)", re.MULTILINE)
_PLACE = re.compile(r"^\tAt line (\d{1,9}) \(column (\d{1,9})\) of (.*):$", re.MULTILINE)
_FATAL = re.compile(r"^OCLGRIND FATAL ERROR.*\n(.*)", re.MULTILINE)
# Oclgrind still sees a later use of what is unset in local memory. In a copy of a struct it takes
# padding for unset fields, so a guard looks at those.
_MERE_COPY = re.compile(r"Uninitialized value written to (?:local|.*@llvm\.memcpy)", re.DOTALL)
MAX_REPORTS = 200
"""A faulty kernel repeats itself for each work-item, so only the first are read."""


def reports(messages: str) -> Iterator[Report]:
    count = 0
    for match in _REPORT.finditer(WITHDRAWN.sub("", messages)):
        kind = next((kind for words, kind in _KINDS.items() if words in match[1]), None)
        if kind and not _MERE_COPY.match(match[0]):
            found = _PLACE.findall(match[2])
            places = tuple(Place(path, int(line), int(column)) for line, column, path in found)
            yield Report(kind, match[1], places)
            count += 1
            if count == MAX_REPORTS:
                return


def fatal_error(messages: str) -> str | None:
    """Why Oclgrind gave up. It does so without an error code."""
    match = _FATAL.search(messages)
    return match[1] if match else None
