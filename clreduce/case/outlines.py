"""A module's kernels as a parsed unit, so that launches are inferred and checked as for source."""

from collections.abc import Sequence
from functools import lru_cache

from clreduce.case.layout import built_in, dtype_of
from clreduce.case.memory import Buffer, Memory
from clreduce.case.steps import Argument, Value
from clreduce.spirv.module import Module
from clreduce.spirv.outline import KERNEL, outline_of
from clreduce.spirv.signatures import Parameter
from clreduce.syntax.language import is_builtin
from clreduce.syntax.source import Source
from clreduce.syntax.unit import Unit, parse

ANY_KERNEL = ""
Given = tuple[tuple[str, tuple[str, ...]], ...]
"""The kernels that the host names, each with the types of the arguments that it gets."""


def types_given(pairs: Sequence[tuple[Argument, Memory | None]]) -> tuple[str, ...]:
    typed = (argument if isinstance(argument, Value) else memory for argument, memory in pairs)
    return tuple(each.type if isinstance(each, Value | Buffer) else "" for each in typed)


@lru_cache(maxsize=4)
def outline(module: Module, given: Given = ()) -> Unit:
    """A module has no signs, and may have lost what its pointers point to. So the types that the
    user has given stand, where they can."""
    types = dict(given)

    def fit(kernel: str, position: int, parameter: Parameter) -> Parameter:
        theirs = types.get(kernel) or types.get(ANY_KERNEL, ())
        return _fitted(parameter, theirs[position]) if position < len(theirs) else parameter

    text = outline_of(
        module.parts, types, fit, lambda name: not is_builtin(name) and not name.isupper()
    )
    unit = parse((Source(module.name, text),))
    for kernel in unit.kernels:
        if symbol := kernel.declarator.symbol:
            symbol.name = module.parts.entry_points[int(symbol.name.removeprefix(KERNEL))].name
    return unit


def _fitted(parameter: Parameter, given: str) -> Parameter:
    if parameter.space:
        return parameter if given in ("", "uchar") else parameter._replace(element="void")
    own = parameter.element
    if own.startswith("{") and given and dtype_of(given).itemsize == dtype_of(own).itemsize:
        return Parameter(given)
    return Parameter(own[1:]) if built_in(own) and f"u{given}" == own else parameter
