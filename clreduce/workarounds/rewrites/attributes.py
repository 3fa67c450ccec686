"""Rewrites that only tell the compiler how to treat one function or one loop."""

from collections.abc import Iterator

from clreduce.passes.support.removal import neighbour
from clreduce.syntax.tree import Attribute, Function, Loop, Pragma
from clreduce.syntax.unit import Unit
from clreduce.workarounds.rewrites.barriers import synchronises
from clreduce.workarounds.rewrites.plan import Plan, before, instead, plan

_INLINING = {"noinline", "always_inline", "optnone"}


def noinline(unit: Unit) -> Iterator[Plan]:
    """`int f()` becomes `__attribute__((noinline)) int f()`."""
    return _marked(unit, "noinline")


def always_inline(unit: Unit) -> Iterator[Plan]:
    """`int f()` becomes `__attribute__((always_inline)) int f()`."""
    return _marked(unit, "always_inline")


def optnone(unit: Unit) -> Iterator[Plan]:
    """`int f()` becomes `__attribute__((optnone)) int f()`. So for a kernel."""
    return _marked(unit, "optnone", kernels=True)


def _marked(unit: Unit, attribute: str, kernels: bool = False) -> Iterator[Plan]:
    for function in unit.find(Function):
        symbol, words = function.declarator.symbol, function.specifiers.words
        if not (kernels if function.is_kernel else symbol and symbol.uses):
            continue
        head = range(function.first, function.body.first)
        present = [at for at in head if unit.view.texts[at].strip("_") in _INLINING]
        if present:
            steps = [instead(at, attribute) for at in present]
            if unit.view.texts[present[0]].strip("_") == attribute:
                continue
        else:
            # In C99 a plain `inline` function has no body to call where it is not inlined.
            needs_body = "inline" in words and not words & {"static", "extern", "kernel"}
            static = "static " if needs_body and attribute != "always_inline" else ""
            steps = [before(function, f"__attribute__(({attribute})) {static}")]
        shape = function.is_kernel, synchronises(function)
        yield plan(function.declarator.name_at or function.first, shape, *steps)


def nounroll(unit: Unit) -> Iterator[Plan]:
    """`#pragma nounroll` before a loop, in place of its own hint."""
    return _hinted(unit, "nounroll")


def unroll(unit: Unit) -> Iterator[Plan]:
    """`#pragma unroll` before a loop, in place of its own hint."""
    return _hinted(unit, "unroll")


def _hinted(unit: Unit, hint: str) -> Iterator[Plan]:
    for loop in unit.find(Loop):
        previous, new = neighbour(loop, -1), f'_Pragma("{hint}")'
        old = unit.text(previous).split() if isinstance(previous, Pragma | Attribute) else []
        if previous and "unroll" in "".join(old):
            if old != ["#pragma", hint]:
                yield plan(loop.first, synchronises(loop), instead(previous, new))
        else:
            yield plan(loop.first, synchronises(loop), before(loop, new, "\n"))
