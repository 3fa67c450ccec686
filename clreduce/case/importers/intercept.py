"""The `Replay/Enqueue_<n>_<kernel>/` folders that Intel's OpenCL Intercept Layer writes."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from clreduce.case import contents
from clreduce.case.importers.images import ADDRESSING, image_from
from clreduce.case.importers.program import PROGRAM, building, readable_folders
from clreduce.case.importers.signature import (
    Parameter,
    as_contents,
    elements,
    parameters_for,
    typed_value,
)
from clreduce.case.memory import Buffer, Memory, SubBuffer
from clreduce.case.model import Case
from clreduce.case.steps import Argument, Launch, LocalMemory, MemoryArgument, Sampler
from clreduce.errors import InputError
from clreduce.syntax.preprocess.includes import read_source, require_within
from clreduce.syntax.source import Source
from clreduce.text import decoded


def recognises(path: Path) -> bool:
    return (path / "worksizes.txt").is_file() and not (path / "case.toml").exists()


def read(path: Path, options: str, kernel: str | None) -> Case:
    if not (path / "kernel.cl").is_file():
        raise InputError("it has no kernel.cl. SPIR-V and device binaries cannot be reduced.")
    within = readable_folders(path, options)
    for file in (*path.iterdir(), *path.glob("Pre/*")):
        require_within(file, within, file.name)
    # The layer saves the string's closing zero byte too.
    source = Source("kernel.cl", decoded((path / "kernel.cl").read_bytes()).rstrip("\0"))
    own = " ".join(_text(path / "buildOptions.txt").split("\n"))
    case = building(source, path, own, options, within=within)
    name = kernel or _text(path / "kernelName.txt")
    named = (re.fullmatch(r"(?:Argument|Local)(\d{1,4})\.\w+", f.name) for f in path.iterdir())
    count = max((int(match[1]) + 1 for match in named if match), default=0)
    replay = _Replay(path)
    parameters = parameters_for(case, PROGRAM, name, count)
    arguments = tuple(replay.argument(*numbered) for numbered in enumerate(parameters))
    global_size, local_size, offset = _sizes(path / "worksizes.txt")
    launch = Launch(PROGRAM, name, global_size, local_size, arguments, offset)
    return replace(case, steps=(*case.steps, launch), memory=tuple(replay.memory))


def _text(file: Path) -> str:
    return read_source(file).text.strip()


def _numbers(file: Path, count: int) -> list[int]:
    words = _text(file).split()
    if not words or len(words) % count or not all(re.fullmatch(r"[0-9]{1,19}", w) for w in words):
        raise InputError(f"{file.name} does not hold the numbers that the layer writes there.")
    return [int(word) for word in words]


def _sizes(file: Path) -> list[tuple[int, ...]]:
    """The global size, the local size and the offset. Zeros stand for a null pointer."""
    numbers = _numbers(file, 3)
    dimensions = len(numbers) // 3
    rows = (tuple(numbers[at : at + dimensions]) for at in range(0, len(numbers), dimensions))
    return [row if any(row) else () for row in rows]


def _sampler(text: str) -> Sampler:
    modes = [mode for mode in ADDRESSING.values() if re.search(rf"_ADDRESS_{mode.upper()}\b", text)]
    # A sampler that is made from properties has these defaults.
    normalized = not re.search(r"NORMALIZED_COORDS = CL_FALSE", text)
    addressing: Any = modes[0] if modes else "clamp"
    return Sampler(normalized, addressing, "linear" if "LINEAR" in text else "nearest")


@dataclass
class _Replay:
    folder: Path
    memory: list[Memory] = field(default_factory=list)
    _names: dict[bytes, str] = field(default_factory=dict)
    """Arguments with the same handle are the same object."""

    def argument(self, index: int, parameter: Parameter) -> Argument:
        if (local := self.folder / f"Local{index}.txt").is_file():
            # The layer takes every argument without a value for local memory.
            is_null = parameter.kind == "buffer"
            return MemoryArgument(None) if is_null else LocalMemory(_numbers(local, 1)[0])
        if (sampler := self.folder / f"Sampler{index}.txt").is_file():
            return _sampler(_text(sampler))
        raw = (self.folder / f"Argument{index}.bin").read_bytes()
        if dump := min(self.folder.glob(f"Pre/Enqueue_*_Arg_{index}_*"), default=None):
            if raw not in self._names:
                self._names[raw] = parameter.name
                self.memory.append(self._memory(index, parameter, dump))
            return MemoryArgument(self._pointed_at(index, self._names[raw]))
        if parameter.kind not in ("buffer", "handle"):
            return typed_value(parameter.type, raw)
        if any(raw):
            raise InputError(f"Pre/ has no contents for argument {index}, '{parameter.name}'.")
        return MemoryArgument(None)

    def _memory(self, index: int, parameter: Parameter, dump: Path) -> Memory:
        contents.check_size(dump.stat().st_size, dump.name)
        raw, described = dump.read_bytes(), self.folder / f"Image_MetaData_{index}.txt"
        if not described.is_file():
            return Buffer(parameter.name, *elements(parameter.type, len(raw)), as_contents(raw))
        *region, _, _, _, channel, order, kind = _numbers(described, 9)
        image = image_from(parameter.name, kind, region, order, channel)
        return replace(image, contents=as_contents(raw))

    def _pointed_at(self, index: int, name: str) -> str:
        """A shared pointer into the middle of an allocation becomes a sub-buffer."""
        file = self.folder / f"SVM_Arg_Offset_{index}.txt"
        offset = _numbers(file, 1)[0] if file.is_file() else 0
        if not offset:
            return name
        size = contents.size_of(next(memory for memory in self.memory if memory.name == name))
        self.memory.append(SubBuffer(f"{name}_for_{index}", name, offset, size - offset))
        return self.memory[-1].name
