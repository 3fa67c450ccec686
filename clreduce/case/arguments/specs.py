"""Reads the spelling of arguments that `--arg` and `case.toml` share."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path
from typing import Any, get_args

from clreduce.case import contents
from clreduce.case.arguments.datafiles import Shape, read_data
from clreduce.case.arguments.spelling import describe as describe
from clreduce.case.arguments.values import parse_values
from clreduce.case.layout import built_in, dtype_of
from clreduce.case.memory import (
    Allocation,
    Buffer,
    Contents,
    Data,
    Image,
    Memory,
    Pattern,
    SubBuffer,
)
from clreduce.case.steps import Argument, LocalMemory, MemoryArgument, Sampler, Value
from clreduce.errors import InputError
from clreduce.syntax.options import user_path

Resolve = Callable[[str], str | None]
"""Gives the layout of a type that the kernel's source names, or None if it has no such type."""


NAME = r"[^\s\[\]=&@{},:]+"
"""What a memory object may be called."""

_REFERENCE = re.compile(
    rf"(?:({NAME}) ?= ?)?& ?({NAME})(?: ?\[ ?(\d{{1,20}}) ?: ?(\d{{0,20}}) ?\])?"
)
_ACCESS = re.compile(r"(?:__)?(read_only|write_only|read_write) ", re.IGNORECASE)
_ALLOCATION = re.compile(rf"({'|'.join(get_args(Allocation)[1:])}) +(?=[\w{{@])", re.IGNORECASE)
_HEAD = re.compile(
    rf"(?P<type>\{{.*\}}|(?:(?:struct|union|enum|unsigned|signed) )?\w+) ?(?P<name>{NAME})? ?"
    r"(?:\[(?P<shape>[^\[\]]*)\])? ?(?::(?P<format>[\w: ]*))?"
)
_SAMPLER_WORDS: dict[str, dict[str, Any]] = {
    "normalized": {"normalized": True},
    "unnormalized": {"normalized": False},
    **{word: {"filter": word} for word in ("nearest", "linear")},
    **{
        word: {"addressing": word}
        for word in ("none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat")
    },
}
_FORMS = (
    "Write it like int=3, int[64]=zeros, float[512]=@data.bin, @data.npy, local:256, null, "
    "image2d_t[8,8]=range or sampler:linear."
)


def parse_argument(
    spec: str, name: str, folder: Path, resolve: Resolve | None = None
) -> tuple[Argument, Memory | None]:
    """The argument and its memory object, which is called `name` unless the spec names it."""
    reader = SpecReader(lambda path: folder / user_path(path), resolve)
    return reader.argument(spec, name)


def parse_sizes(text: str) -> tuple[int, ...]:
    """`64,8` or `64x8`, as one to three positive numbers."""
    words = re.split(r"(?<=\d) ?[,x] ?", " ".join(text.lower().strip("()[] ").split()))
    if len(words) > 3 or not all(re.fullmatch(r"[1-9][0-9]{0,18}", word) for word in words):
        raise InputError(
            f"Cannot read the sizes '{text[:80]}'. Give one to three positive whole numbers, as in "
            "64 or 64,8."
        )
    return tuple(map(int, words))


@dataclass
class SpecReader:
    locate: Callable[[str], Path]
    """Finds the file that an `@` names."""
    resolve: Resolve | None = None
    _files: dict[tuple[Path, str | None, Shape], tuple[str, Data]] = field(default_factory=dict)
    budget: contents.Budget = field(default_factory=contents.Budget)

    def argument(self, spec: str, name: str) -> tuple[Argument, Memory | None]:
        try:
            parsed = self._parse(spec.strip(), name)
        except InputError as problem:
            shown = spec if len(spec) <= 80 else spec[:77] + "..."
            raise InputError(f"Cannot use '{shown}': {problem}") from None
        return (
            (MemoryArgument(parsed.name), parsed) if isinstance(parsed, Memory) else (parsed, None)
        )

    def _parse(self, spec: str, name: str) -> Argument | Memory:
        if allocation := _ALLOCATION.match(spec):
            memory = self._parse(spec[allocation.end() :], name)
            if not isinstance(memory, Buffer):
                raise InputError(f"only a buffer can be {allocation[1]}.")
            kind: Any = allocation[1].lower()
            return replace(memory, allocation=kind)
        if access := _ACCESS.match(spec):
            memory = self._plain(spec[access.end() :].strip(), name)
            if not isinstance(memory, Buffer | Image):
                raise InputError(f"only a buffer or an image can be {access[1]}.")
            flag: Any = access[1].lower()
            return replace(memory, access=flag)
        return self._plain(spec, name)

    def _plain(self, spec: str, name: str) -> Argument | Memory:
        word, _, rest = (part.strip() for part in spec.partition(":"))
        if spec.lower() == "null":
            return MemoryArgument(None)
        if word.lower() == "local":
            return self._local(rest)
        if word.lower() in ("sampler", "sampler_t"):
            return _sampler(rest.lower())
        if spec.startswith("@"):
            type, data = self._file(spec, None)
            return _buffer(name, type, None, data)
        if reference := _REFERENCE.fullmatch(" ".join(spec.split())):
            return _reference(reference, name)
        return self._typed(spec, name)

    def _typed(self, spec: str, name: str) -> Value | Memory:
        left, equals, text = (part.strip() for part in spec.partition("="))
        head = _HEAD.fullmatch(" ".join(left.split()))
        if not head or (equals and not text):
            raise InputError(f"that is not an argument. {_FORMS}")
        name = head["name"] or name
        if (kind := head["type"].lower().removesuffix("_t") + "_t") in contents.IMAGE_DIMENSIONS:
            return self._image(_blank_image(name, kind, head["shape"], head["format"]), text)
        if head["format"] is not None or (head["shape"] is None and not text):
            raise InputError(f"that is not an argument. {_FORMS}")
        type = self._type(head["type"])
        if head["shape"] is None:
            return Value(type, _fitted(self._data(text, type, 1), dtype_of(type).itemsize).raw)
        count = _count(head["shape"]) if head["shape"].strip() else None
        contents.check_size((count or 0) * dtype_of(type).itemsize, "it")
        return _buffer(name, type, count, self._contents(text, type, count))

    def _type(self, spelt: str) -> str:
        if spelt.startswith("{"):
            return re.sub(r"\s", "", spelt)
        plain = spelt.replace("unsigned ", "u").removeprefix("signed ").removeprefix("cl_")
        if built_in(plain):
            return plain
        if self.resolve and (layout := self.resolve(spelt)):
            return layout
        if built_in(plain.lower()):
            return plain.lower()
        raise InputError(
            f"the type '{spelt}' is unknown. Write a scalar or vector type, as in int or float4, "
            "or a struct's fields, as in {int,float4,char[3]}."
        )

    def _local(self, text: str) -> LocalMemory:
        if array := re.fullmatch(r"(.+)\[([^\[\]]*)\]", text):
            size = dtype_of(self._type(array[1].strip())).itemsize * _count(array[2])
        else:
            size = _count(text)
        contents.check_size(size, "it")
        return LocalMemory(size)

    def _image(self, image: Image, text: str) -> Image:
        type, size = contents.scalar_type(image), contents.size_of(image)
        contents.check_size(size, "it")
        count = size // dtype_of(type).itemsize
        if text.startswith("@"):
            shape = (*reversed(image.shape), count // prod(image.shape))
            filling: Contents = self._file(text, type, shape)[1]
        else:
            filling = self._contents(text, type, count)
        return replace(
            image, contents=_fitted(filling, size) if isinstance(filling, Data) else filling
        )

    def _contents(self, text: str, type: str, count: int | None) -> Contents:
        word: Any = text.lower() or "zeros"
        pattern: Pattern = word
        return pattern if word in get_args(Pattern) else self._data(text, type, count)

    def _data(self, text: str, type: str, count: int | None) -> Data:
        if text.startswith("@"):
            return self._file(text, type)[1]
        if not text.lower().startswith("hex:"):
            self.budget.spend(dtype_of(type).itemsize * (count or 1))
            return Data(parse_values(text, type, count))
        try:
            return Data(bytes.fromhex(text[4:]))
        except ValueError:
            raise InputError("after hex: come two hexadecimal digits for each byte.") from None

    def _file(self, text: str, type: str | None, shape: Shape = ()) -> tuple[str, Data]:
        key = self.locate(text[1:].strip()), type, shape
        if key not in self._files:
            self._files[key] = read_data(*key)
        return self._files[key]


def _count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,18}", text.strip()):
        raise InputError(f"the size '{text[:40]}' is not a positive whole number.")
    return int(text)


def _fitted(data: Data, size: int) -> Data:
    if len(data.raw) != size:
        raise InputError(f"it takes {size:,} bytes, but the data has {len(data.raw):,}.")
    return data


def _buffer(name: str, type: str, count: int | None, filling: Contents) -> Buffer:
    if isinstance(filling, Data):
        size = dtype_of(type).itemsize
        count = count or max(len(filling.raw) // size, 1)
        _fitted(filling, count * size)
    if count is None:
        raise InputError(f"the buffer needs a length, as in {type}[64].")
    return Buffer(name, type, count, filling)


def _reference(match: re.Match[str], name: str) -> MemoryArgument | SubBuffer:
    own_name, parent, start, end = match.groups()
    if end:
        return SubBuffer(own_name or name, parent, int(start), int(end) - int(start))
    if own_name:
        raise InputError(f"a sub-buffer needs its bytes, as in {own_name}=&{parent}[0:128].")
    return MemoryArgument(parent, int(start or 0))


def _sampler(text: str) -> Sampler:
    sampler = Sampler()
    said: dict[str, str] = {}
    for spelt in re.findall(r"[^\s,:|]+", text):
        word = _one_of(spelt, _SAMPLER_WORDS, "setting")
        (setting,) = _SAMPLER_WORDS[word]
        if said.setdefault(setting, word) != word:
            raise InputError(f"a sampler cannot be both {said[setting]} and {word}.")
        sampler = replace(sampler, **_SAMPLER_WORDS[word])
    return sampler


def _blank_image(name: str, kind: str, shape: str | None, format: str | None) -> Image:
    sizes, needed = parse_sizes(shape) if shape else (), contents.IMAGE_DIMENSIONS[kind]
    if len(sizes) != needed:
        raise InputError(f"give the image's size, as in {kind}[{','.join('8' * needed)}].")
    order, _, channel = (format or "").replace(" ", "").partition(":")
    order = order or ("DEPTH" if "depth" in kind else "RGBA")
    return Image(
        name,
        kind,
        sizes,
        _one_of(order, contents.CHANNEL_COUNTS, "channel order"),
        _one_of(channel or "FLOAT", contents.CHANNEL_SCALARS, "channel type"),
    )


def _one_of(word: str, choices: Collection[str], what: str) -> str:
    for choice in choices:
        if choice.lower() == word.lower().removeprefix("cl_"):
            return choice
    raise InputError(f"'{word[:40]}' is no {what}. Choose from {', '.join(choices)}.")
