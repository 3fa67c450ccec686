"""Infers what the launch options leave out, from the kernel's signature and body."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import gcd, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clreduce.case.contents import IMAGE_DIMENSIONS
from clreduce.case.layout import dtype_of
from clreduce.case.memory import Buffer, Image, Memory, Pattern
from clreduce.case.model import Case
from clreduce.case.steps import Argument, Launch, LocalMemory, MemoryArgument, Sampler, Value
from clreduce.inputs.arguments import given_arguments, parameter_name
from clreduce.options import Options
from clreduce.syntax.spelling import layout, size_of
from clreduce.syntax.tree import Declaration, Declarator, Function
from clreduce.syntax.types import Array, Handle, Pointer, Type
from clreduce.syntax.unit import Unit


@dataclass(frozen=True)
class Guess:
    integer: int | None
    """For each integer parameter. None is the number of work-items along the first axis."""
    inputs: Pattern
    others: Pattern
    """For the buffers that are not `const`."""
    groups: int = 4


GUESSES = (
    Guess(1, "range", "zeros"),
    Guess(4, "ones", "zeros"),
    Guess(None, "random", "random"),
    Guess(3, "range", "range"),
    Guess(0, "zeros", "zeros", groups=1),
    Guess(2, "random", "ones", groups=1),
)
_GROUPS = {1: (16,), 2: (4, 4), 3: (4, 2, 2)}


def launches_of(
    case: Case, program: str, unit: Unit, kernel: Function, options: Options
) -> Iterator[Case]:
    """The case with one launch of the kernel, for each guess. One alone if nothing is left out."""
    given = list(given_arguments(unit, kernel, options.args)) if options.args else None
    seen = set()
    for guess in GUESSES:
        for sizes, group in _sizes(unit, kernel, options, guess, given):
            pairs = given or [
                _argument(unit, parameter, index, guess, sizes, group)
                for index, parameter in enumerate(kernel.parameters)
            ]
            launch = Launch(program, kernel.name, sizes, group, tuple(a for a, _ in pairs))
            memory = tuple(memory for _, memory in pairs if memory)
            if (launch, memory) not in seen:
                seen.add((launch, memory))
                yield replace(case, steps=(*case.steps, launch), memory=memory)


def _sizes(
    unit: Unit,
    kernel: Function,
    options: Options,
    guess: Guess,
    given: list[tuple[Argument, Memory | None]] | None,
) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    sizes = tuple(options.global_size)
    groups = [tuple(options.local_size)] if options.local_size else _groups(unit, kernel, sizes)
    shortest = min((m.count for _, m in given or () if isinstance(m, Buffer)), default=1 << 30)
    for group in groups:
        count = max(1, min(guess.groups, shortest // prod(group)))
        yield sizes or (group[0] * count, *group[1:]), group


def _groups(unit: Unit, kernel: Function, sizes: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Work-group sizes: the one required, else those that local arrays hint at, and a usual one."""
    head = " ".join(unit.view.texts[kernel.first : kernel.body.first])
    if required := re.search(r"reqd_work_group_size \( (\d+)\w* , (\d+)\w* , (\d+)\w* \)", head):
        group = tuple(map(int, required.groups()))
        return [group[: len(sizes) or max(i + 1 for i, n in enumerate(group) if n > 1 or not i)]]
    axes = re.findall(r"get_(?:global|local|group)_id \( ([012]) \)", unit.text(kernel))
    dimensions = len(sizes) or 1 + max(map(int, axes), default=0)
    arrays = (d.type for d in kernel.find(Declarator) if isinstance(d.type, Array))
    lengths = [
        a.length for a in arrays if a.element.space == "local" and 1 < (a.length or 0) <= 256
    ]
    hinted = [(length or 1,) for length in lengths[:1] if dimensions == 1]
    groups = dict.fromkeys([*hinted, _GROUPS[dimensions]])
    return [tuple(map(gcd, sizes, group)) if sizes else group for group in groups]


def _argument(
    unit: Unit,
    parameter: Declaration,
    index: int,
    guess: Guess,
    sizes: tuple[int, ...],
    group: tuple[int, ...],
) -> tuple[Argument, Memory | None]:
    kind, name = parameter.declared_type, parameter_name(parameter, index)
    if isinstance(kind, Handle) and kind.name in IMAGE_DIMENSIONS:
        return MemoryArgument(name), _image(unit, name, kind, guess, sizes)
    if isinstance(kind, Handle):
        return Sampler(addressing="clamp_to_edge"), None
    if not isinstance(kind, Pointer):
        number = sizes[0] if guess.integer is None else guess.integer
        return Value(_element(kind), _filled(_element(kind), number)), None
    element = _element(kind.target)
    if kind.target.space == "local":
        return LocalMemory(dtype_of(element).itemsize * 4 * prod(group)), None
    # Constant buffers need fit only 64 KB.
    is_constant = kind.target.space == "constant"
    room = (1 << 14 if is_constant else max(1 << 22, 32 * prod(sizes))) // dtype_of(
        element
    ).itemsize
    count = max(1, min(max(1024, 16 * prod(sizes)), room))
    is_input = is_constant or "const" in kind.target.qualifiers
    return MemoryArgument(name), Buffer(
        name, element, count, guess.inputs if is_input else guess.others
    )


def _element(kind: Type | None) -> str:
    size = size_of(kind) if kind else None
    spelt = layout(kind) or (f"uchar[{size}]" if size else "int")
    # Only a struct can hold an array.
    return f"{{{spelt}}}" if spelt.endswith("]") else spelt


def _filled(element: str, number: int) -> bytes:
    """Each scalar is the number, and a float is a half more."""

    def fill(values: NDArray[Any]) -> None:
        if values.dtype.names is None:
            values[...] = np.array(number + 0.5).astype(values.dtype)
        for name in values.dtype.names or ():
            fill(values[name])

    value = np.zeros(1, dtype_of(element))
    fill(value)
    return value.tobytes()


def _image(unit: Unit, name: str, kind: Handle, guess: Guess, sizes: tuple[int, ...]) -> Image:
    shape = (max(16, sizes[0]), 16, 4)[: IMAGE_DIMENSIONS[kind.name]]
    access = re.search(rf"_image(f|i|ui) \( {re.escape(name)} ", " ".join(unit.view.texts))
    channel = {"i": "SIGNED_INT32", "ui": "UNSIGNED_INT32"}.get(
        access[1] if access else "", "FLOAT"
    )
    contents = guess.others if "write_only" in kind.qualifiers else guess.inputs
    return Image(
        name, kind.name, shape, "DEPTH" if "depth" in kind.name else "RGBA", channel, contents
    )
