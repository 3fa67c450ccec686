"""The log that a lowered program prints: its faults, and what the search for races needs."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from clreduce.instrument.rewrite import at
from clreduce.syntax.preprocess.view import View

LOCAL = 1 << 63
"""Set in a generic pointer to local memory. Other addresses are told apart by their size."""

_RECORD = re.compile("\1([0-9a-f]+) ([0-9a-f]+) ([0-9a-f]+) ([0-9a-f]+)\2")


class Kind(Enum):
    """What an event is, and what its two numbers say. A mode is `order << 8 | scope << 16`."""

    FAULT = auto()
    BEGIN = auto()
    """A work-item starts: whether its group is the launch's first, and its sub-group."""
    READ = auto()
    """An address and a size, and so for the next three."""
    WRITE = auto()
    COPY_FROM = auto()
    COPY_TO = auto()
    COPIED = auto()
    """A work-item has waited for the copies of its group."""
    READ_PIXEL = auto()
    """An image and a coordinate."""
    WRITE_PIXEL = auto()
    LOAD = auto()
    """An atomic operation: an address, and `size | mode`."""
    STORE = auto()
    UPDATE = auto()
    FENCE = auto()
    """Its flags and mode."""
    ARRIVE = auto()
    """A barrier's flags, and `mode | whether it is for a sub-group`."""
    LEAVE = auto()


class Site(NamedTuple):
    """A place in the user's program that gives events."""

    kind: Kind
    file: str
    line: int
    fault: tuple[str, str] = ("", "")
    """The kind of undefined behaviour, and what to tell the user."""


class Event(NamedTuple):
    site: Site
    item: int
    """Its position in the order in which the work-group runs."""
    first: int
    second: int


class Log:
    """Writes the code that prints events for one program. A case's programs share their sites."""

    def __init__(self, view: View, sites: list[Site], races: bool) -> None:
        self._view, self._sites = view, sites
        self.races = races
        """Whether other events than faults are wanted."""

    def _note(self, site: Site, first: str, second: str) -> str:
        self._sites.append(site)
        return f"__NOTE({len(self._sites) - 1}, {first}, {second});"

    def event(self, kind: Kind, token: int, first: str = "0", second: str = "0") -> str:
        return (
            self._note(Site(kind, *self._view.origin(token)), first, second) if self.races else ""
        )

    def forbid(self, condition: str, token: int, kind: str, message: str) -> str:
        """A statement that reports undefined behaviour if the condition holds."""
        site = Site(Kind.FAULT, *self._view.origin(token), (kind, message))
        return f"{at(token)} if ({condition}) {self._note(site, '0', '0')}"


def events_in(printed: str, sites: tuple[Site, ...]) -> Iterator[Event]:
    for record in _RECORD.finditer(printed):
        site, item, first, second = record.groups()
        yield Event(sites[int(site, 16)], int(item, 16), int(first, 16), int(second, 16))


def without_events(printed: str) -> str:
    return _RECORD.sub("", printed)
