"""What the attributes of a kernel demand."""

import re

from clreduce.syntax.source import Source
from clreduce.syntax.tree import Declarator, Function, InitializerList
from clreduce.syntax.unit import Unit, parse

_REQUIRED = re.compile(r"\b(?:__)?reqd_work_group_size(?:__)? \(")


def required_group(unit: Unit, kernel: Function) -> tuple[int, ...]:
    """The three sizes of `reqd_work_group_size`. Empty without it, or where we cannot tell."""
    symbol = kernel.declarator.symbol
    forms = [form.parent for form in symbol.declarations if form.parent] if symbol else []
    for form in forms:
        head = unit.view.spelt(form.first, kernel.body.first if form is kernel else form.end)
        if found := _REQUIRED.search(head):
            return _evaluated(unit, head[found.end() :].split())
    return ()


def _evaluated(unit: Unit, tokens: list[str]) -> tuple[int, ...]:
    """The parser keeps no tree of an attribute, so its arguments are read as an initializer."""
    values = {s.name: str(s.value) for s in unit.symbols if s.value is not None}
    depth, words = 0, []
    for token in tokens:
        depth += (token == "(") - (token == ")")
        if depth < 0:
            break
        words.append(values.get(token, token))
    sizes = parse([Source("sizes.cl", f"constant int sizes[] = {{{' '.join(words)}}};")])
    lists = [d.initializer for d in sizes.find(Declarator) if d.initializer]
    items = lists[0].items if lists and isinstance(lists[0], InitializerList) else []
    numbers = [n for n in map(sizes.constant, items) if isinstance(n, int) and n > 0]
    return tuple(numbers) if len(numbers) == len(items) == 3 else ()
