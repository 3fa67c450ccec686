"""Programs that a driver need not link, and kernels that are not there."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from clreduce.case.model import Case
from clreduce.case.steps import Build, CreateKernel, Launch, Link, QueryKernel, Step
from clreduce.case.units import sources_of, unit_of
from clreduce.driver.observation import Observation
from clreduce.syntax.language import is_builtin
from clreduce.syntax.tree import (
    Declaration,
    Declarator,
    Function,
    Node,
    Opaque,
    Root,
    SizeOf,
    Symbol,
)
from clreduce.syntax.unit import Unit

_LINKER_SPEAKS = re.compile(
    r"undefined|unresolved|unimplemented|(cannot|can't|could not) find|not (found|defined)"
    r"|no definition|missing|multiply defined|redefinition|duplicate",
    re.IGNORECASE,
)


class _Problem(NamedTuple):
    name: str
    clause: str
    certain: bool
    """False where many drivers link the program all the same."""


def link_error(case: Case, observation: Observation) -> str | None:
    """What keeps the program of the failing step from being linked.

    Drivers inline functions, drop unused ones and have built-ins of their own. Where that may
    have saved the program, the driver's messages must name the function.
    """
    # PoCL runs a kernel that reads a variable with no definition.
    steps = case.launches if observation.outcome == "ok" else case.steps[observation.step :][:1]
    return next(filter(None, (_at(case, step, observation) for step in steps)), None)


def _at(case: Case, step: Step, observation: Observation) -> str | None:
    if not isinstance(step, Build | Link | CreateKernel | QueryKernel | Launch):
        return None
    if isinstance(step, Link) and "-create-library" in step.options:
        return None
    units = [unit_of(case, name) for name in sources_of(case, step.program)]
    kernels = [kernel.name for unit in units for kernel in unit.kernels]
    if not isinstance(step, Build | Link):
        if step.kernel not in {*kernels, *_unread(units)}:
            found = ", ".join(kernels) or "none"
            return f"the program has no kernel '{step.kernel}' (it has {found})"
        kernels = [step.kernel]
    said = f"{observation.log}\n{observation.messages}"
    # A warning quotes the source, in which any name may stand.
    said = "\n".join(line for line in said.splitlines() if "warning" not in line.lower())
    for name, clause, certain in (*_undefined(units, kernels), *_duplicates(units)):
        spelt = rf"\b{re.escape(name)}\b|_Z{len(name)}{re.escape(name)}"
        if certain or any(re.search(spelt, said[m.start() :][:200]) for m in _mentions(said)):
            return clause
    return None


def _mentions(said: str) -> Iterator[re.Match[str]]:
    """The starts of the lines in which a linker complains."""
    return (line for line in re.finditer(".+", said) if _LINKER_SPEAKS.search(line[0]))


def _unread(units: list[Unit]) -> set[str]:
    """The words of top-level items that did not parse, which may define anything."""
    items = ((unit, item) for unit in units for item in unit.root.items if isinstance(item, Opaque))
    return {text for unit, item in items for text in unit.view.texts[item.first : item.end]}


def _words(form: Node) -> frozenset[str]:
    owner = form.parent
    words = owner.specifiers.words if isinstance(owner, Declaration | Function) else frozenset()
    return frozenset(word.strip("_") for word in words)


def _linked_symbols(unit: Unit) -> Iterator[Symbol]:
    for symbol in unit.symbols:
        if symbol.role == "function" or (
            symbol.role == "variable"
            and any(_is_top_level(f) or "extern" in _words(f) for f in symbol.declarations)
        ):
            yield symbol


def _is_top_level(form: Node) -> bool:
    return bool(form.parent and isinstance(form.parent.parent, Root))


def _definitions(symbol: Symbol) -> list[Node]:
    if symbol.role == "function":
        return [form for form in symbol.declarations if isinstance(form.parent, Function)]
    return [
        form
        for form in symbol.declarations
        if isinstance(form, Declarator) and (form.initializer or "extern" not in _words(form))
    ]


def _is_static(symbol: Symbol) -> bool:
    return any("static" in _words(form) for form in symbol.declarations)


def _is_only_inline(symbol: Symbol) -> bool:
    """C99 6.7.4: such a definition is no external one, and the compiler need not use it."""
    forms = [_words(form) for form in symbol.declarations if _is_top_level(form)]
    return bool(forms) and all(
        "inline" in words and not words & {"extern", "static", "kernel"} for words in forms
    )


def _undefined(units: list[Unit], kernels: list[str]) -> Iterator[_Problem]:
    symbols = [(unit, symbol) for unit in units for symbol in _linked_symbols(unit)]
    external = {
        s.name for _, s in symbols if _definitions(s) and not (_is_static(s) or _is_only_inline(s))
    }
    reached, unread = _reached([symbol for _, symbol in symbols], kernels), _unread(units)
    for unit, symbol in symbols:
        name, uses = symbol.name, _evaluated_uses(symbol)
        is_static = _is_static(symbol)
        is_defined = bool(_definitions(symbol)) if is_static else name in external
        if not uses or is_defined or name in unread or is_builtin(name):
            continue
        used = f"{unit.view.where(uses[0].first)} uses '{name}'"
        if _definitions(symbol):
            clause = f"{used}, whose definition is only `inline`. Make it `static inline`"
            yield _Problem(name, clause, certain=False)
        else:
            owner = symbol.declarations[0].parent
            is_intrinsic = name.startswith(("_", "llvm")) or bool(
                owner and re.search(r"\b_*(asm|overloadable)_*\b", unit.text(owner))
            )
            certain = name in reached and not is_intrinsic
            yield _Problem(name, f"{used}, which is declared but defined nowhere", certain)


def _evaluated_uses(symbol: Symbol) -> list[Node]:
    return [use for use in symbol.uses if use.enclosing(SizeOf) is None]


def _reached(symbols: list[Symbol], kernels: list[str]) -> set[str]:
    """The names that the kernels use, through any number of calls and programs."""
    uses: defaultdict[str, set[str]] = defaultdict(set)
    for symbol in symbols:
        for use in _evaluated_uses(symbol):
            if function := use.enclosing(Function):
                uses[function.name].add(symbol.name)
    reached, waiting = set(kernels), list(kernels)
    while waiting:
        new = uses[waiting.pop()] - reached
        reached |= new
        waiting += new
    return reached


def _duplicates(units: list[Unit]) -> Iterator[_Problem]:
    places: dict[str, str] = {}
    for unit in units:
        for symbol in _linked_symbols(unit):
            if _is_static(symbol) or _is_only_inline(symbol):
                continue
            for form in _definitions(symbol):
                assert form.parent and isinstance(form, Declarator)
                end = form.parent.body.first if isinstance(form.parent, Function) else form.end
                head = unit.view.spelt(form.parent.first, end)
                is_tentative = symbol.role == "variable" and not form.initializer
                if is_tentative or re.search(r"\b_*(overloadable|weak|inline)_*\b", head):
                    continue
                here = unit.view.where(form.first)
                if symbol.name in places:
                    clause = (
                        f"'{symbol.name}' is defined twice, at {places[symbol.name]} and {here}"
                    )
                    yield _Problem(symbol.name, clause, certain="++" not in unit.options)
                places[symbol.name] = here
