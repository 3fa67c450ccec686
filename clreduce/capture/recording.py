"""The calls that the shim has recorded, in order, each with the calls that made its program."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from clreduce.capture.files import (
    KEPT,
    checked,
    damaged,
    parsed,
    plain_files,
    read_json,
    write_json,
)
from clreduce.capture.schema import (
    BUILD,
    COMPILE,
    CREATE_KERNEL,
    FETCH,
    LAUNCH,
    LINK,
    LOAD,
    VERSION,
    Ending,
    Entry,
    Format,
    blob_size,
)
from clreduce.errors import InputError

_FORMAT, _ENDING = "format.json", "ending.json"
S = TypeVar("S", Format, Ending)


@dataclass(frozen=True, eq=False)
class Call:
    entry: Entry = field(repr=False)
    number: int
    """Counts the launches from 1, and likewise the builds, compiles and links. Else 0."""
    needs: tuple["Call | None", ...] = field(repr=False)
    """What made the programs that this call uses. None stands for one without source."""
    has_source: bool

    @property
    def name(self) -> str:
        return self.entry.call

    @property
    def status(self) -> int | None:
        """None if the call never returned."""
        return self.entry.ended or self.entry.status

    @property
    def is_running(self) -> bool:
        """Whether it is a launch that nobody has waited for, and whose end was not seen."""
        return self.entry.pending and self.entry.ended is None

    @property
    def kernel(self) -> str:
        return self.entry.kernel

    @property
    def work(self) -> tuple[object, ...]:
        """Equal for launches that did the same to the same bytes."""
        bare = msgspec.structs.replace(self.entry, id=0, number=0, queue="", wait=(), event="")
        return self.needs, bare

    @property
    def is_about_program(self) -> bool:
        return self.is_build or self.name in (FETCH, LOAD, *CREATE_KERNEL)

    @property
    def is_query(self) -> bool:
        """Applications find out what a driver has by asking, so these fail all the time."""
        return self.name.startswith("clGet") and self.name != FETCH

    @property
    def is_launch(self) -> bool:
        return self.name == LAUNCH

    @property
    def is_build(self) -> bool:
        return self.name in (BUILD, COMPILE, LINK)

    def __str__(self) -> str:
        if self.is_launch:
            return f"launch {self.number} ({self.kernel})"
        if self.is_build:
            return f"build {self.number} ({self.name})"
        if self.kernel:
            index = [str(each.number) for each in self.entry.operands[:1]]
            return f"{self.name}({', '.join([self.kernel, *index])})"
        return self.name if self.is_about_program else f"call {self.entry.id} ({self.name})"


@dataclass(frozen=True, eq=False)
class Recording:
    folder: Path
    calls: tuple[Call, ...]
    ending: Ending
    blobs: Mapping[str, Path] = field(repr=False)
    """Where the contents of buffers and images lie, and modules and logs."""

    @property
    def launches(self) -> list[Call]:
        return [call for call in self.calls if call.is_launch]

    @property
    def builds(self) -> list[Call]:
        return [call for call in self.calls if call.is_build]

    @property
    def failures(self) -> list[Call]:
        return [call for call in self.calls if call.status]

    @property
    def has_lost_start(self) -> bool:
        segments = {file.parent.name for file in self.blobs.values()} - {KEPT}
        return bool(segments) and not (self.folder / "1").is_dir()

    @property
    def dropped(self) -> int:
        """How many launches gave way at the disk limit."""
        launches = self.launches
        return max((call.number for call in launches), default=0) - len(launches)

    def blob(self, name: str) -> bytes:
        file = self.blobs.get(name)
        if file is None or file.stat().st_size != blob_size(name):
            raise InputError("its data was dropped at the disk limit, or the disk was full.")
        return file.read_bytes()


def begin_recording(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True)
    (folder / KEPT).mkdir(mode=0o700)
    write_json(folder / _FORMAT, Format(VERSION))


def end_recording(folder: Path, ending: Ending) -> None:
    write_json(folder / _ENDING, ending)


def read_recording(folder: Path) -> Recording:
    """It may have been cut off at any point."""
    try:
        files = plain_files(folder)
        if (version := _read_if_there(folder / _FORMAT, Format).version) > VERSION:
            raise InputError(
                f"{folder} is a recording of format version {version}, and this clreduce reads "
                f"up to version {VERSION}. Upgrade clreduce."
            )
        entries = _entries([file for file in files if file.name == "journal"])
        ending = _read_if_there(folder / _ENDING, Ending)
    except OSError as problem:
        raise InputError(f"Cannot read {problem.filename}: {problem.strerror}.") from None
    blobs = {file.name: file for file in files if file.parent != folder}
    return Recording(folder, tuple(_calls(entries)), ending, blobs)


def _read_if_there(path: Path, schema: type[S]) -> S:
    # A crash of the machine can leave a new file empty.
    return read_json(path, schema) if path.exists() and path.stat().st_size else schema()


def _entries(journals: list[Path]) -> list[Entry]:
    merged: dict[int, dict[str, object]] = {}
    places: dict[int, Path] = {}
    for journal in journals:
        with journal.open("rb") as lines:
            # A line that is not JSON was cut short by a kill or a full disk.
            for line in filter(None, map(parsed, lines)):
                if not isinstance(line, dict) or not isinstance(line.get("id"), int):
                    raise damaged(journal, "a line has no id")
                merged.setdefault(line["id"], {}).update(line)
                places[line["id"]] = journal
    # A result has no call if its launch was dropped at the disk limit.
    return [checked(merged[id], Entry, places[id]) for id in sorted(merged) if "call" in merged[id]]


def _calls(entries: list[Entry]) -> Iterator[Call]:
    makers: dict[tuple[int, str], Call] = {}
    """The call that last gave code to the program at an address of a process."""
    binaries: dict[str, Call | None] = {}
    builds = 0
    for entry in entries:
        name, process = entry.call, entry.process
        maker = makers.get((process, entry.program))
        needs: tuple[Call | None, ...] = (maker,)
        if name == LINK:
            needs = tuple(makers.get((process, part)) for part in entry.inputs)
        elif name == LOAD:
            needs = (binaries.get(entry.binary),)
        elif name in (BUILD, COMPILE):
            loaded = maker if maker and maker.name == LOAD else None
            needs = () if entry.source or entry.module else (loaded,)
        elif name == FETCH and entry.binary:
            binaries[entry.binary] = maker
        is_build = name in (BUILD, COMPILE, LINK)
        builds += is_build
        has_source = all(need and need.has_source for need in needs)
        call = Call(entry, builds if is_build else entry.number, needs, has_source)
        if (is_build or name == LOAD) and entry.program:
            makers[process, entry.program] = call
        yield call
