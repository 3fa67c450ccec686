"""The `arg_in` and `arg_out` lines of a piglit test."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clreduce.case import contents
from clreduce.case.importers.images import ADDRESSING, FILTERS
from clreduce.case.importers.numbers import as_array
from clreduce.case.importers.program import PROGRAM
from clreduce.case.importers.signature import Parameter, as_contents, parameters_for
from clreduce.case.layout import SCALARS, built_in, dtype_of
from clreduce.case.memory import Buffer, Data, Image, Memory
from clreduce.case.model import Case, Expectation
from clreduce.case.steps import Argument, LocalMemory, MemoryArgument, Sampler, Value
from clreduce.errors import InputError

_TYPE = rf"(?P<type>(?:{'|'.join(SCALARS)})(?:2|3|4|8|16)?)"
_TOLERANCE = r"(?: tolerance (?P<tolerance>\S+)(?P<ulp> ulp)?)?"
_VALUE = re.compile(rf"{_TYPE} (?P<values>.+)")
_BUFFER = re.compile(rf"buffer {_TYPE}\[(?P<count>\d{{1,12}})\] (?P<values>.+?){_TOLERANCE}")
_IMAGE = re.compile(
    rf"image {_TYPE} (?P<values>.+) image_type 2d image_width (?P<width>\d{{1,9}}) "
    r"image_height (?P<height>\d{1,9}) image_channel_order (?P<order>\w+) "
    rf"image_channel_data_type (?P<channel>\w+){_TOLERANCE}"
)
_SAMPLER = re.compile(
    r"sampler normalized_coords (0|1|false|true) "
    rf"addressing_mode ({'|'.join(ADDRESSING.values())}) filter_mode ({'|'.join(FILTERS.values())})"
)
_ANY_VALUE_ULPS = {"half": 1 << 11, "float": 1 << 24, "double": 1 << 53}


@dataclass
class Arguments:
    """Reads each test's arguments, and collects their buffers and what is expected of them."""

    case: Case
    memory: list[Memory] = field(default_factory=list)
    expectations: list[Expectation] = field(default_factory=list)
    _budget: contents.Budget = field(default_factory=contents.Budget)

    def read(
        self, kernel: str, entries: list[tuple[str, str]], suffix: str, checked: bool
    ) -> tuple[Argument, ...]:
        inputs, outputs = (_by_index(entries, key) for key in ("arg_in", "arg_out"))
        lines = outputs | inputs
        arguments = []
        for index, parameter in enumerate(parameters_for(self.case, PROGRAM, kernel, len(lines))):
            if index not in lines:
                raise InputError(f"it has no arg_in or arg_out for argument {index}.")
            named = replace(parameter, name=parameter.name + suffix)
            arguments.append(self._argument(lines[index], named, is_input=index in inputs))
            if index in outputs and checked:
                self.expectations += _expectations(outputs[index], named.name, self._budget)
        return tuple(arguments)

    def _argument(self, line: str, parameter: Parameter, is_input: bool) -> Argument:
        if sampler := _SAMPLER.fullmatch(line):
            modes: Any = sampler.groups()[1:]
            return Sampler(sampler[1] in ("1", "true"), *modes)
        if value := _VALUE.fullmatch(line):
            if value["values"] == "null":
                return _without_value(parameter, dtype_of(value["type"]).itemsize)
            return Value(value["type"], _array(value, 1, self._budget).tobytes())
        match, memory, count = _memory(line, parameter.name)
        if match["values"] == "null":
            is_local = parameter.kind == "local"
            return LocalMemory(contents.size_of(memory)) if is_local else MemoryArgument(None)
        if match["values"] == "random":
            memory = replace(memory, contents="random")
        elif is_input:
            raw = _array(match, count, self._budget).tobytes()
            memory = replace(memory, contents=as_contents(raw))
        self.memory.append(memory)
        return MemoryArgument(memory.name)


def _by_index(entries: list[tuple[str, str]], wanted: str) -> dict[int, str]:
    lines = {}
    for index, *words in (value.lower().split() or [""] for key, value in entries if key == wanted):
        if not re.fullmatch(r"[0-9]{1,9}", index) or int(index) in lines:
            raise InputError(f"each {wanted} begins with an index of its own, not '{index[:20]}'.")
        lines[int(index)] = " ".join(words)
    return lines


def _without_value(parameter: Parameter, size: int) -> Argument:
    return MemoryArgument(None) if parameter.kind == "buffer" else LocalMemory(size)


def _memory(line: str, name: str) -> tuple[re.Match[str], Buffer | Image, int]:
    """The line's parts, its buffer or image without contents, and how many elements that has."""
    if match := _BUFFER.fullmatch(line):
        return match, Buffer(name, match["type"], int(match["count"])), int(match["count"])
    if match := _IMAGE.fullmatch(line):
        width, height = int(match["width"]), int(match["height"])
        order, channel = match["order"].upper().replace("X", "x"), match["channel"].upper()
        return match, Image(name, "image2d_t", (width, height), order, channel), width * height
    raise InputError(f"'{line[:60]}' is not a value, buffer, 2D image or sampler of piglit's.")


def _shape(match: re.Match[str]) -> tuple[str, int]:
    return built_in(match["type"]) or (match["type"], 1)


def _array(match: re.Match[str], count: int, budget: contents.Budget) -> NDArray[Any]:
    """One row for each element, with the padding that a vector of three has."""
    (scalar, width), words = _shape(match), match["values"].split()
    contents.check_size(count * dtype_of(match["type"]).itemsize, "an argument")
    budget.spend(count * dtype_of(match["type"]).itemsize)
    repeats = words[0] == "repeat"
    if not repeats and len(words) != count * width:
        raise InputError(
            f"{count} of {match['type']} take {count * width} values, not {len(words)}."
        )
    if repeats and not words[1:]:
        raise InputError("'repeat' needs values after it.")
    values = _halves(words[repeats:]) if scalar == "half" else as_array(words[repeats:], scalar)
    # np.resize would do this with a Python object for each repeat.
    rows = np.tile(values, -(-count * width // len(values)))[: count * width].reshape(count, width)
    return np.pad(rows, ((0, 0), (0, int(width == 3))))


def _halves(words: list[str]) -> NDArray[Any]:
    """piglit neither rounds nor saturates. Its tests write `0xdeadp1`, and so get a NaN."""
    bits = as_array(words, "double").view(np.int64)
    exponent = bits >> 52 & 0x7FF
    biased = np.where(np.isin(exponent, (0, 0x7FF)), exponent & 0x1F, exponent - 1023 + 15)
    half = bits >> 48 & 0x8000 | biased << 10 | bits >> 42 & 0x3FF
    return np.asarray(half, np.int64).astype(np.uint16).view(np.float16)


def _expectations(line: str, name: str, budget: contents.Budget) -> Iterator[Expectation]:
    match, _, count = _memory(line, name)
    (scalar, width), rows = _shape(match), _array(match, count, budget)
    (tolerance,) = as_array([match["tolerance"] or "0"], "long" if match["ulp"] else "double")
    ulps, absolute = (int(tolerance), 0.0) if match["ulp"] else (0, float(tolerance))
    if ulps >= _ANY_VALUE_ULPS.get(scalar, 1):
        return
    # piglit accepts any number for an expected NaN or infinity, and some tests rely on that.
    checked = np.isfinite(rows)
    checked[:, width:] = False
    edges = np.flatnonzero(np.diff(checked.ravel(), prepend=False, append=False))
    for start, end in edges.reshape(-1, 2).tolist():
        values = Data(rows.ravel()[start:end].tobytes())
        yield Expectation(name, scalar, values, start * rows.itemsize, ulps, absolute)
