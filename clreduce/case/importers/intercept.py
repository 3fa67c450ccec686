"""The `Replay/Enqueue_<n>_<kernel>/` folders that Intel's OpenCL Intercept Layer writes."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from clreduce.case.contents import check_size, initial_bytes, size_of
from clreduce.case.importers.addresses import may_hold_address, refuse_addresses
from clreduce.case.importers.images import ADDRESSING, IMAGE_TYPES, image_from
from clreduce.case.importers.overlaps import Snapshots, shared_starts
from clreduce.case.importers.program import PROGRAM, building, readable_folders
from clreduce.case.importers.signature import (
    Parameter,
    as_contents,
    elements,
    parameters_for,
    parameters_of,
    typed_value,
)
from clreduce.case.memory import Buffer, Image, Memory, SubBuffer, is_shared
from clreduce.case.model import Case, Program
from clreduce.case.steps import Argument, Build, Launch, LocalMemory, MemoryArgument, Sampler
from clreduce.errors import InputError
from clreduce.spirv.reading import read_module
from clreduce.syntax.preprocess.includes import read_source, require_within
from clreduce.syntax.source import Source
from clreduce.text import decoded


def recognises(path: Path) -> bool:
    return (path / "worksizes.txt").is_file() and not (path / "case.toml").exists()


def read(path: Path, options: str, kernel: str | None) -> Case:
    within = readable_folders(path, options)
    for file in (*path.iterdir(), *path.glob("Pre/*"), *path.glob("Post/*")):
        require_within(file, within, file.name)
    case = _building(path, options, within)
    name = kernel or _text(path / "kernelName.txt")
    parameters = _parameters(path, case, name)
    replay = _Replay(path)
    arguments = tuple(replay.argument(*numbered) for numbered in enumerate(parameters))
    global_size, local_size, offset = _sizes(path / "worksizes.txt")
    launch = Launch(PROGRAM, name, global_size, local_size, arguments, offset)
    return replace(case, steps=(*case.steps, launch), memory=replay.memory())


def _building(path: Path, options: str, within: list[Path]) -> Case:
    own = " ".join(_text(path / "buildOptions.txt").split("\n"))
    file = path / "kernel.cl"
    # The layer saves the string's closing zero byte too, even where there is no source.
    if text := decoded(file.read_bytes()).rstrip("\0") if file.is_file() else "":
        return building(Source(file.name, text), path, own, options, within=within)
    if not (path / "kernel.spv").is_file():
        raise InputError(
            "it has no kernel.cl with source, and no kernel.spv. Its program was linked or came "
            "from a device binary, which cannot be reduced. Try `clreduce capture`."
        )
    module = read_module(path / "kernel.spv")
    if module.parts.specialisations:
        raise InputError(
            "its module has specialisation constants, and the layer does not save their values. "
            "Try `clreduce capture`, or write a case.toml with 'constants'."
        )
    return Case((Program(PROGRAM, (), module),), (Build(PROGRAM, f"{own} {options}".strip()),))


def _parameters(path: Path, case: Case, kernel: str) -> list[Parameter]:
    """The layer keeps an argument's files until they are overwritten, even those of a released
    kernel at the same address. So the signature says which of them count."""
    types = path / "ArgumentDataTypes.txt"
    if count := len(_text(types).splitlines()) if types.is_file() else 0:
        return parameters_for(case, PROGRAM, kernel, count)
    named = (re.fullmatch(r"(?:Argument|Local)(\d{1,4})\.\w+", f.name) for f in path.iterdir())
    count = max((int(match[1]) + 1 for match in named if match), default=0)
    found = parameters_of(case, PROGRAM, kernel)
    return parameters_for(case, PROGRAM, kernel, count) if found is None else found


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


def _unsaved(index: int, parameter: Parameter) -> str:
    missing = f"Pre/ has no contents for argument {index}, '{parameter.name}'."
    if parameter.handle:
        return (
            f"{missing} The layer saves no pipes or interop images, and fails to read a 1D array "
            "of images from some drivers. Try `clreduce capture`."
        )
    return (
        f"{missing} The layer saves none for interop memory, or for a shared pointer that is NULL "
        f"or the host's own. If it was NULL, write 8 zero bytes to Argument{index}.bin."
    )


@dataclass
class _Object:
    memory: Buffer | Image
    index: int
    """Of the first argument that is given it."""
    parameters: list[Parameter] = field(default_factory=list)


@dataclass
class _Replay:
    folder: Path
    _objects: dict[bytes, _Object] = field(default_factory=dict)
    """Arguments with the same handle, or the same allocation's address, are the same object."""

    def argument(self, index: int, parameter: Parameter) -> Argument:
        kind, local = parameter.kind, self.folder / f"Local{index}.txt"
        if kind == "local" or (kind == "unknown" and local.is_file()):
            return LocalMemory(_numbers(local, 1)[0])
        sampler = self.folder / f"Sampler{index}.txt"
        if parameter.handle == "sampler_t" or (kind == "unknown" and sampler.is_file()):
            return _sampler(_text(sampler))
        # The layer takes every argument without a value for local memory.
        was_null = kind == "buffer" and local.is_file() and _numbers(local, 1)[0] in (4, 8)
        value = self.folder / f"Argument{index}.bin"
        if kind == "buffer" and not (was_null or value.is_file()):
            raise InputError(_unsaved(index, parameter))
        raw = b"" if was_null and not value.is_file() else value.read_bytes()
        before = self._contents("Pre", index)
        if kind == "value" or (kind == "unknown" and before is None):
            return typed_value(parameter.type, raw)
        if not any(raw):
            return MemoryArgument(None)
        if was_null and self._contents("Post", index) in (None, before):
            raise InputError(
                f"argument {index}, '{parameter.name}', was set to NULL and to a buffer, and the "
                f"layer does not save which came last. Delete {local.name} if the launch had the "
                f"buffer, or {value.name} if it had NULL."
            )
        if before is None:
            raise InputError(_unsaved(index, parameter))
        if raw not in self._objects:
            self._objects[raw] = _Object(self._memory(index, parameter, before), index)
        self._objects[raw].parameters.append(parameter)
        return self._pointer(index, self._objects[raw])

    def memory(self) -> tuple[Memory, ...]:
        buffers = {raw: o for raw, o in self._objects.items() if isinstance(o.memory, Buffer)}
        extents = [(int.from_bytes(raw, "little"), size_of(o.memory)) for raw, o in buffers.items()]
        for each in buffers.values():
            if may_hold_address(each.parameters[0]):
                refuse_addresses(each.parameters[0], initial_bytes(each.memory), extents)
        memory: dict[str, Memory] = {o.memory.name: o.memory for o in self._objects.values()}
        snapshots = {
            each.memory.name: Snapshots(
                each.memory.name,
                initial_bytes(each.memory),
                self._contents("Post", each.index) or b"",
                all(parameter.is_const for parameter in each.parameters),
            )
            for each in buffers.values()
            if not is_shared(each.memory)
        }
        parents = []
        for starts in shared_starts(list(snapshots.values())):
            raw = bytearray(max(start + len(snapshots[n].before) for n, start in starts.items()))
            parent = f"parent_of_{min(starts)}"
            types = {getattr(memory[name], "type", None) for name in starts}
            for name, start in starts.items():
                raw[start : start + len(snapshots[name].before)] = snapshots[name].before
                memory[name] = SubBuffer(name, parent, start, len(snapshots[name].before))
            layout = elements(types.pop() if len(types) == 1 else None, len(raw))
            parents.append(Buffer(parent, *layout, as_contents(bytes(raw))))
        return (*parents, *memory.values())

    def _contents(self, when: str, index: int) -> bytes | None:
        dump = min(self.folder.glob(f"{when}/Enqueue_*_Arg_{index}_*"), default=None)
        if dump:
            check_size(dump.stat().st_size, dump.name)
        return dump.read_bytes() if dump else None

    def _memory(self, index: int, parameter: Parameter, raw: bytes) -> Buffer | Image:
        described = self.folder / f"Image_MetaData_{index}.txt"
        if parameter.kind == "buffer" or not described.is_file():
            return Buffer(parameter.name, *elements(parameter.type, len(raw)), as_contents(raw))
        width, height, depth, _, _, _, channel, order, kind = _numbers(described, 9)
        # The layer guesses the kind from the sizes, and so takes some 1D images for 2D ones.
        kind = IMAGE_TYPES.get(parameter.handle.removesuffix("_t").removesuffix("_depth"), kind)
        region = (width, height * depth) if "1d" in parameter.handle else (width, height, depth)
        image = image_from(parameter.name, kind, region, order, channel)
        return replace(image, contents=as_contents(raw))

    def _pointer(self, index: int, found: _Object) -> MemoryArgument:
        """Only an offset shows that it is shared memory. The dump does not say of which kind."""
        file = self.folder / f"SVM_Arg_Offset_{index}.txt"
        if not (file.is_file() and isinstance(found.memory, Buffer)):
            return MemoryArgument(found.memory.name)
        if offset := _numbers(file, 1)[0]:
            found.memory = replace(found.memory, allocation="svm")
        return MemoryArgument(found.memory.name, offset)
