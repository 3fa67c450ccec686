"""Keeps the host's arguments in step with changes to a kernel's parameters."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clreduce.case.contents import dtype_of, initial_bytes
from clreduce.case.edit import Change
from clreduce.case.layout import lanes_of
from clreduce.case.memory import Buffer, Data
from clreduce.case.model import Case
from clreduce.case.steps import Argument, MemoryArgument, Value
from clreduce.passes.support.code import Code
from clreduce.passes.support.scopes import declaration_of
from clreduce.syntax.tree import Function, Symbol

Elements = NDArray[Any]


def host_arguments(code: Code, symbol: Symbol | None) -> Iterator[tuple[Change, Argument]]:
    """What launches pass for the symbol if it is a kernel's parameter, and where."""
    if symbol is None or symbol.role != "parameter":
        return
    declaration = declaration_of(symbol)
    function = declaration.enclosing(Function)
    if function and declaration in function.parameters:
        for path, argument in code.arguments(function, function.parameters.index(declaration)):
            yield Change(path, argument), argument


def buffer_of(case: Case, argument: Argument) -> Buffer | None:
    if isinstance(argument, MemoryArgument) and argument.name:
        memory = case.memory_object(argument.name)
        return memory if isinstance(memory, Buffer) else None
    return None


def elements_of(case: Case, argument: Argument) -> Elements | None:
    if isinstance(argument, Value):
        return np.frombuffer(argument.raw, dtype_of(argument.type))
    buffer = buffer_of(case, argument)
    return np.frombuffer(initial_bytes(buffer), dtype_of(buffer.type)) if buffer else None


def _first_lanes(elements: Elements, kind: str) -> Elements:
    """The same numbers as another scalar or vector type, with as many lanes as that has."""
    converted = np.zeros(len(elements), dtype_of(kind))
    lanes = lanes_of(converted).reshape(len(elements), -1)
    old = lanes_of(elements).reshape(len(elements), -1)[:, : lanes.shape[1]]
    with np.errstate(all="ignore"):
        lanes[:, : old.shape[1]] = old
    return converted


def retyped(
    code: Code,
    symbol: Symbol | None,
    kind: str,
    convert: Callable[[Elements, str], Elements] = _first_lanes,
) -> Iterator[Change]:
    """The changes that give a parameter's arguments the new element type."""
    for change, argument in host_arguments(code, symbol):
        buffer = buffer_of(code.case, argument)
        kept = argument if isinstance(argument, Value) else buffer
        if kept is None or (convert is _first_lanes and kept.type.startswith("{")):
            continue
        if buffer and not isinstance(buffer.contents, Data):
            yield Change(("memory", code.case.memory.index(buffer)), replace(buffer, type=kind))
            continue
        elements = elements_of(code.case, argument)
        assert elements is not None
        raw = convert(elements, kind).tobytes()
        if buffer:
            changed = replace(buffer, type=kind, contents=Data(raw))
            yield Change(("memory", code.case.memory.index(buffer)), changed)
        else:
            yield change._replace(value=Value(kind, raw))
