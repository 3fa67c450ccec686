"""Gives short, regular names. This runs once, at the end."""

from collections.abc import Iterator
from itertools import count

from clreduce.case.edit import Change
from clreduce.passes.support.code import Code
from clreduce.passes.support.plan import Plan, replace, together
from clreduce.passes.support.scopes import definition_of
from clreduce.syntax.language import is_builtin
from clreduce.syntax.tree import Loop, Symbol

_LETTERS = {
    "kernel": "k",
    "function": "fgh",
    "counter": "ij",
    "field": "mn",
    "tag": "STU",
    "typedef": "TU",
    "enumerator": "ABCDE",
    "label": "L",
}
_SHORT_SPELLINGS = ("kernel", "global", "local", "constant", "private", "read_only", "write_only")


def _kind(code: Code, symbol: Symbol) -> str:
    declaration = symbol.declarations[0].parent
    if declaration and isinstance(declaration.parent, Loop):
        return "counter"
    return (
        "kernel" if any(k.declarator.symbol is symbol for k in code.unit.kernels) else symbol.role
    )


def rename_symbols(code: Code) -> Iterator[Plan]:
    """Names things `k`, `f`, `a`, `b` and so on, and drops the underscores of `__global`."""
    symbols = [s for s in code.unit.symbols if s.declarations and s.mentions and _is_ours(code, s)]
    ours = {index for symbol in symbols for index in symbol.mentions}
    taken = {text for index, text in enumerate(code.texts) if index not in ours}
    for symbol in sorted(symbols, key=lambda symbol: min(symbol.mentions)):
        letters = _LETTERS.get(_kind(code, symbol), "abcdepqrstuv")
        names = (f"{letter}{number or ''}" for number in count() for letter in letters)
        name = next(name for name in names if name not in taken and not is_builtin(name))
        taken.add(name)
        if name != symbol.name:
            yield together([replace(index, name) for index in symbol.mentions]).along_with(
                Change(("steps", position, "kernel"), name)
                for position, step in code.kernel_steps
                if symbol.role == "function" and step.kernel == symbol.name
            )
    for index, text in enumerate(code.texts):
        if text.startswith("__") and text[2:] in _SHORT_SPELLINGS:
            yield replace(index, text[2:])


def _is_ours(code: Code, symbol: Symbol) -> bool:
    """Another program may know a function by its name, and the driver one with no body."""
    if symbol.role != "function":
        return True
    return definition_of(symbol) is not None and (
        len(code.case.programs) == 1 or _kind(code, symbol) == "kernel"
    )
