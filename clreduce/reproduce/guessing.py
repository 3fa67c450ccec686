"""Infers what the launch options leave out, from the kernel's signature and body."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clreduce.case.contents import IMAGE_DIMENSIONS
from clreduce.case.layout import dtype_of
from clreduce.case.memory import Buffer, Image, Memory, Pattern
from clreduce.case.model import Case
from clreduce.case.steps import Argument, Launch, LocalMemory, MemoryArgument, Sampler, Value
from clreduce.inputs.arguments import given_arguments, parameter_name
from clreduce.instrument import roles
from clreduce.options import Options
from clreduce.passes.support.scopes import parameter_symbol
from clreduce.reproduce.sizes import Layout, Sizes, sizes_for
from clreduce.reproduce.usage import Usage, is_only_written, usage_of
from clreduce.syntax.spelling import layout, size_of
from clreduce.syntax.tree import Declaration, Function, Symbol
from clreduce.syntax.types import Handle, Pointer, Type
from clreduce.syntax.unit import Unit


@dataclass(frozen=True)
class Guess:
    integer: int | None
    """For each number that is no size. None is the number of work-items along the first axis."""
    inputs: Pattern
    """For each buffer and image that the kernel may read."""
    layout: Layout = "asked"
    spare: int = 0
    """The work-items that lie beyond a size, so that `if (i >= n) return;` returns in some."""
    tested: int | None = None
    """Which of the values that the kernel tests a parameter for takes the place of `integer`."""


GUESSES = (
    Guess(1, "range"),
    Guess(4, "ones"),
    Guess(None, "random"),
    Guess(3, "range", spare=1, tested=0),
    Guess(0, "ones"),
    Guess(2, "range", "one group", tested=1),
    Guess(4, "range", "groups of one"),
    Guess(4, "ones", "one item", tested=2),
    Guess(1, "range", "all ids"),
)
_INTEGERS = {guess.integer for guess in GUESSES}
_SOME_TRIPS = 5
_CONSTANT_BYTES = 1 << 14
"""A device need have only 64 KiB for all constant buffers together."""


def launches_of(
    case: Case, program: str, unit: Unit, kernel: Function, options: Options
) -> Iterator[Case]:
    """The case with one launch of the kernel, for each guess. One alone if nothing is left out."""
    given = list(given_arguments(unit, kernel, options.args)) if options.args else None
    shortest = min((m.count for _, m in given or () if isinstance(m, Buffer)), default=1 << 30)
    usage = usage_of(unit, kernel)
    levels = {each.level for each in usage.ids}
    seen = set()
    for guess in GUESSES:
        if guess.layout == "groups of one" and not {"group"} < levels:
            continue
        for sizes in sizes_for(unit, kernel, usage.ids, guess.layout, options, shortest):
            pairs = given or [
                _argument(unit, parameter, index, guess, sizes, usage)
                for index, parameter in enumerate(kernel.parameters)
            ]
            arguments = tuple(argument for argument, _ in pairs)
            launch = Launch(program, kernel.name, sizes.items, sizes.group, arguments)
            memory = tuple(memory for _, memory in pairs if memory)
            if (launch, memory) not in seen:
                seen.add((launch, memory))
                yield replace(case, steps=(*case.steps, launch), memory=memory)


def _argument(
    unit: Unit, parameter: Declaration, index: int, guess: Guess, sizes: Sizes, usage: Usage
) -> tuple[Argument, Memory | None]:
    kind, name = parameter.declared_type, parameter_name(parameter, index)
    symbol = parameter_symbol(parameter)
    if isinstance(kind, Handle) and kind.name in IMAGE_DIMENSIONS:
        return MemoryArgument(name), _image(unit, name, kind, guess, sizes)
    if isinstance(kind, Handle):
        return Sampler(addressing="clamp_to_edge"), None
    if not isinstance(kind, Pointer):
        number = _number(symbol, guess, sizes, usage)
        return Value(_element(kind), _filled(_element(kind), number)), None
    element, items = _element(kind.target), prod(sizes.items)
    width = dtype_of(element).itemsize
    if kind.target.space == "local":
        return LocalMemory(width * 4 * max(16, prod(sizes.group))), None
    most = _CONSTANT_BYTES if kind.target.space == "constant" else max(1 << 22, 32 * items)
    # A size that is also a stride, as in `a[i * n + j]`, makes a square.
    square = 2 * max(sizes.items) ** 2 if usage.strides & usage.bounds.keys() else 0
    count = max(1, min(max(1024, 16 * items, square), most // width))
    contents = "zeros" if symbol and is_only_written(symbol) else guess.inputs
    return MemoryArgument(name), Buffer(name, element, count, contents)


def _number(symbol: Symbol | None, guess: Guess, sizes: Sizes, usage: Usage) -> int:
    usual = sizes.items[0] if guess.integer is None else guess.integer
    if symbol is None or ((scalar := roles.element(symbol.type)) and scalar.is_float):
        return usual
    if symbol in usage.bounds:
        return max(1, sizes.extent(usage.bounds[symbol]) - guess.spare)
    if symbol in usage.strides and len(sizes.items) > 1:
        return max(sizes.items)
    if symbol in usage.trips and usual == 1:
        return _SOME_TRIPS
    tested = [n for n in dict.fromkeys(usage.wanted.get(symbol, ())) if n not in _INTEGERS]
    return tested[guess.tested % len(tested)] if tested and guess.tested is not None else usual


def _element(kind: Type | None) -> str:
    size = size_of(kind) if kind else None
    spelt = layout(kind) or (f"uchar[{size}]" if size else "int")
    # Only a struct can hold an array.
    return f"{{{spelt}}}" if spelt.endswith("]") else spelt


def _filled(element: str, number: int) -> bytes:
    """Each scalar is the number, and a float is a half more."""

    def fill(values: NDArray[Any]) -> None:
        if values.dtype.names is None:
            is_float = values.dtype.kind == "f"
            scalar = np.float64(number + 0.5) if is_float else np.uint64(number % 2**64)
            values[...] = scalar.astype(values.dtype)
        for name in values.dtype.names or ():
            fill(values[name])

    value = np.zeros(1, dtype_of(element))
    fill(value)
    return value.tobytes()


def _image(unit: Unit, name: str, kind: Handle, guess: Guess, sizes: Sizes) -> Image:
    least = zip_longest((16, 16, 4), sizes.items, fillvalue=1)
    shape = tuple(map(max, least))[: IMAGE_DIMENSIONS[kind.name]]
    access = re.search(rf"_image(f|i|ui) \( {re.escape(name)} ", " ".join(unit.view.texts))
    channel = {"i": "SIGNED_INT32", "ui": "UNSIGNED_INT32"}.get(
        access[1] if access else "", "FLOAT"
    )
    contents = "zeros" if "write_only" in kind.qualifiers else guess.inputs
    return Image(
        name, kind.name, shape, "DEPTH" if "depth" in kind.name else "RGBA", channel, contents
    )
