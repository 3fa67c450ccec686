"""Passes that turn parameters into constants and variables, and variables into parameters."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from clreduce.case.contents import dtype_of
from clreduce.case.edit import Change
from clreduce.case.layout import lanes_of
from clreduce.case.steps import Argument, LocalMemory, Value
from clreduce.passes.source.variables import substitute
from clreduce.passes.support.arguments import buffer_of, elements_of, host_arguments
from clreduce.passes.support.code import Code
from clreduce.passes.support.constants import Number, constant_for
from clreduce.passes.support.places import is_value
from clreduce.passes.support.plan import Part, Plan, replace, span
from clreduce.passes.support.removal import (
    add_parameters,
    parameters_of,
    remove_declarator,
    remove_parameter,
)
from clreduce.passes.support.scopes import (
    calls_of,
    can_move,
    declaration_of,
    declarator_of,
    is_written,
    references,
    signatures_of,
    without_initializer,
)
from clreduce.syntax.operands import bare, clothed
from clreduce.syntax.spelling import layout, size_of
from clreduce.syntax.tree import Expression, Function, Index, Member, Symbol, Unary
from clreduce.syntax.types import Array, Pointer, Scalar, Struct, Vector


def pass_constants(code: Code) -> Iterator[Plan]:
    """A parameter that always gets the same argument gives way to that argument."""
    for function, index, symbol in parameters_of(code):
        uses = references(symbol) if symbol else None
        if not symbol or not uses or is_written(symbol):
            continue
        plans = _from_host(code, symbol, uses) or _from_calls(code, function, index, uses)
        if plans and (removal := remove_parameter(code, function, index)):
            yield removal.along_with(plans)


def _from_calls(code: Code, function: Function, index: int, uses: list[Expression]) -> list[Plan]:
    passed = [c.arguments[index] for c in calls_of(function) or () if index < len(c.arguments)]
    if len({code.unit.text(bare(argument)) for argument in passed}) != 1:
        return []
    if not can_move(passed[0], function.body):
        return []
    return [substitute(use, passed[0], use.type) for use in uses]


def _from_host(code: Code, symbol: Symbol, uses: list[Expression]) -> list[Plan]:
    """Each read of a value, or of a small buffer, becomes the number that the host put there."""
    passed = {argument for _, argument in host_arguments(code, symbol)}
    if len(passed) != 1:
        return []
    argument = passed.pop()
    buffer = buffer_of(code.case, argument)
    elements = None if buffer and buffer.count > 4096 else elements_of(code.case, argument)
    plans = []
    for use in uses if elements is not None else ():
        place, lanes = _read(code, use, elements)
        parts = constant_for(place, lanes) if lanes and is_value(place) else None
        if parts is None:
            return []
        plans.append(replace(place, *parts))
    return plans


def _read(code: Code, use: Expression, elements: Any) -> tuple[Expression, list[Number]]:
    """Follows `use[i].field` into the data, as far as a scalar or vector."""
    place, data = clothed(use), elements if isinstance(use.type, Pointer) else elements[0]
    while not isinstance(place.type, Scalar | Vector):
        match parent := place.parent:
            case Index() if parent.base is place and np.ndim(data):
                position = code.unit.constant(parent.index)
                data = data[int(position or 0) % len(data)]
            case Unary(operator="*") if np.ndim(data):
                data = data[0]
            case Member() if data.dtype.names:
                owner = getattr(place.type, "target", place.type)
                names = (
                    [name for name, _ in owner.members.fields] if isinstance(owner, Struct) else []
                )
                if len(names) != len(data.dtype.names):
                    return place, []
                data = (data[0] if parent.arrow else data)[names.index(parent.name)]
            case _:
                return place, []
        place = clothed(parent)
    width = place.type.width if isinstance(place.type, Vector) else 1
    data = lanes_of(data)
    lanes = [] if data.dtype.names else np.ravel(data)[:width].tolist()
    return place, lanes if len(lanes) == width else []


def make_parameters(code: Code) -> Iterator[Plan]:
    """`kernel void k() { int a = 3; ... }` becomes `kernel void k(int a) { ... }`."""
    for symbol in code.symbols("variable"):
        function = declarator_of(symbol).enclosing(Function)
        if not function or not function.is_kernel or calls_of(function) != [] or not symbol.uses:
            continue
        if len(signatures_of(function)) > 1 or not (made := _as_parameter(code, symbol)):
            continue
        parts, argument = made
        added = add_parameters(code, function, parts)
        plan = (remove_declarator(declarator_of(symbol)) + added).along_with(
            Change(("steps", position, "arguments"), (*launch.arguments, argument))
            for position, launch in code.launches(function)
        )
        yield Plan(span(function.declarator), plan.rewrites, plan.changes)


def _as_parameter(code: Code, symbol: Symbol) -> tuple[list[Part], Argument] | None:
    declarator, kind = declarator_of(symbol), symbol.type
    specifiers = declaration_of(symbol).specifiers
    if kind is None or specifiers.definition or "size_t" in code.unit.text(specifiers):
        return None
    if isinstance(kind, Array) and "local" in specifiers.words and len(declarator.dimensions) == 1:
        return [specifiers, "*", symbol.name], LocalMemory(size_of(kind) or 4)
    spelt = layout(kind) if isinstance(kind, Scalar | Vector) else None
    if spelt is None or kind.space not in ("", "private"):
        return None
    value = code.unit.constant(declarator.initializer) if declarator.initializer else 0
    raw = np.full(1, 1 if value is None else value).astype(dtype_of(spelt).base).tobytes()
    lanes = dtype_of(spelt).itemsize // len(raw)
    return [specifiers, without_initializer(declarator)], Value(spelt, raw * lanes)
