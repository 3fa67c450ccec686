"""The calls that the shim has recorded, in order, each with the calls that made its program."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from clreduce.errors import InputError

KEPT = "kept"
BUILD, COMPILE, LINK = "clBuildProgram", "clCompileProgram", "clLinkProgram"
FETCH, LOAD, LAUNCH = "clGetProgramInfo", "clCreateProgramWithBinary", "clEnqueueNDRangeKernel"


@dataclass(frozen=True)
class Ending:
    returncode: int | None = None
    stopped_by: str = ""


@dataclass(frozen=True, eq=False)
class Call:
    name: str
    number: int
    """Counts the launches from 1, and likewise the builds, compiles and links. Else 0."""
    details: Mapping[str, Any] = field(repr=False)
    """The call's lines of the journal, merged. The files in `shim/` show their keys."""
    needs: tuple["Call | None", ...] = field(repr=False)
    """What made the programs that this call uses. None stands for one without source."""

    @property
    def status(self) -> int | None:
        """None if the call never returned."""
        return self.details.get("status")

    @property
    def kernel(self) -> str:
        return str(self.details.get("kernel", ""))

    @property
    def is_launch(self) -> bool:
        return self.name == LAUNCH

    @property
    def is_build(self) -> bool:
        return self.name in (BUILD, COMPILE, LINK)

    @property
    def has_source(self) -> bool:
        return all(need and need.has_source for need in self.needs)

    def __str__(self) -> str:
        if self.is_launch:
            return f"launch {self.number} ({self.kernel})"
        if self.is_build:
            return f"build {self.number} ({self.name})"
        return f"{self.name}({self.kernel})" if self.kernel else self.name


@dataclass(frozen=True)
class Recording:
    folder: Path
    calls: tuple[Call, ...]
    ending: Ending
    blobs: Mapping[str, Path] = field(repr=False)
    """Where the contents of buffers and images lie."""

    @property
    def launches(self) -> list[Call]:
        return [call for call in self.calls if call.is_launch]

    @property
    def builds(self) -> list[Call]:
        return [call for call in self.calls if call.is_build]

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


def blob_size(name: str) -> int:
    """A blob's name ends in its size. The empty name stands for no blob."""
    return int(name.rpartition("-")[2] or 0)


def begin_recording(folder: Path) -> None:
    (folder / KEPT).mkdir(parents=True)


def end_recording(folder: Path, ending: Ending) -> None:
    (folder / "ending.json").write_text(json.dumps(asdict(ending)))


def read_recording(folder: Path) -> Recording:
    """It may have been cut off at any point."""
    merged: dict[int, dict[str, Any]] = {}
    for journal in folder.glob("*/journal"):
        with journal.open("rb") as lines:
            for entry in filter(None, map(parse_line, lines)):
                merged.setdefault(entry["id"], {}).update(entry)
    entries = [entry for _, entry in sorted(merged.items()) if "call" in entry]
    file = folder / "ending.json"
    ending = Ending(**json.loads(file.read_text())) if file.exists() else Ending()
    blobs = {path.name: path for path in folder.glob("[0-9]*/*-*")}
    return Recording(folder, tuple(_calls(entries)), ending, blobs)


def parse_line(line: bytes) -> dict[str, Any] | None:
    """None for a line that a kill or a full disk cut short."""
    try:
        return dict(json.loads(line.decode(errors="surrogateescape")))
    except ValueError:
        return None


def _calls(entries: list[dict[str, Any]]) -> Iterator[Call]:
    makers: dict[tuple[int, str], Call] = {}
    """The call that last gave code to the program at an address of a process."""
    binaries: dict[str, Call | None] = {}
    builds = 0
    for entry in entries:
        name, process = entry["call"], entry["process"]
        maker = makers.get((process, entry.get("program", "")))
        needs: tuple[Call | None, ...] = (maker,)
        if name == LINK:
            needs = tuple(makers.get((process, part)) for part in entry["inputs"])
        elif name == LOAD:
            needs = (binaries.get(entry.get("binary", "")),)
        elif name in (BUILD, COMPILE):
            needs = () if entry["source"] else (maker if maker and maker.name == LOAD else None,)
        elif name == FETCH and "binary" in entry:
            binaries[entry["binary"]] = maker
        is_build = name in (BUILD, COMPILE, LINK)
        builds += is_build
        call = Call(name, builds if is_build else entry.get("number", 0), entry, needs)
        if (is_build or name == LOAD) and "program" in entry:
            makers[process, entry["program"]] = call
        yield call
