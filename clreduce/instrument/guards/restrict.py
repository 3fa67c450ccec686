"""Begins and ends the promise of each `restrict` pointer that something else could rival."""

from collections.abc import Iterator

from clreduce.instrument.guards.bindings import Bindings, parameters_of
from clreduce.instrument.guards.flow import is_entered_plainly
from clreduce.instrument.guards.survey import is_qualified, local_bit
from clreduce.instrument.rewrite import Rewrite, beside, opening
from clreduce.instrument.roles import is_automatic, parts_of
from clreduce.syntax.operands import bare
from clreduce.syntax.tree import Assignment, Declarator, Function, Name, Node, SizeOf, Symbol
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Pointer, Type
from clreduce.syntax.unit import Unit

_MAX_PROMISES = 64
"""One bit of a word says that a pointer is based on a restrict pointer."""


def is_entry(function: Function) -> bool:
    """Whether only the host calls it."""
    symbol = function.declarator.symbol
    return function.is_kernel and all(
        use.enclosing(SizeOf) for use in (symbol.uses if symbol else [])
    )


def _is_restrict(symbol: Symbol, unit: Unit) -> bool:
    if not isinstance(symbol.type, Pointer):
        return False
    declarator = symbol.declarations[0]
    in_brackets = (
        unit.view.texts[n] == "[" and "restrict" in unit.view.texts[n + 1]
        for n in range(declarator.first, declarator.end if symbol.role == "parameter" else 0)
    )
    return "restrict" in symbol.type.qualifiers or any(in_brackets)


def _pointers_in(type: Type | None) -> Iterator[Pointer]:
    """Those that an object of this type holds, or the object that it points to."""
    inner = parts_of(type.target if isinstance(type, Pointer) else type)
    return (part for part in inner if isinstance(part, Pointer))


class Promises:
    def __init__(self, rewrite: Rewrite, bindings: Bindings) -> None:
        self._unit = unit = rewrite.unit
        self._shared = {symbol for pair in bindings.overlaps for symbol in pair}
        self._has_globals = any(
            s.role == "variable" and s.type and s.type.space == "global" for s in unit.symbols
        )
        self.numbers: dict[Symbol, int] = {}
        self.unwatched: list[Node] = []
        """The declarations whose promise we cannot follow."""
        for function in unit.find(Function):
            for symbol in parameters_of(function):
                if self._promises(symbol, function):
                    self._add(symbol)
        for symbol in unit.symbols:
            if symbol.role in ("variable", "parameter", "field") and symbol.uses:
                self._consider(symbol)

    def _promises(self, parameter: Symbol, function: Function) -> bool:
        restrict, target = _is_restrict(parameter, self._unit), pointee(parameter.type)
        if is_entry(function):
            # A compiler may take constant memory never to change.
            constant = target is not None and target.space == "constant"
            return (restrict or constant) and parameter in self._shared
        return restrict and self._rivals(parameter, function) != []

    def _rivals(self, parameter: Symbol, function: Function) -> list[Symbol] | None:
        """The other pointers that the function gets. None if it could find more in memory."""
        parameters = parameters_of(function)
        if self._has_globals or any(any(_pointers_in(each.type)) for each in parameters):
            return None
        return [each for each in parameters if each is not parameter and pointee(each.type)]

    def _consider(self, symbol: Symbol) -> None:
        if not symbol.declarations:
            return
        declarator = symbol.declarations[0]
        if any(is_qualified(pointer, "restrict") for pointer in _pointers_in(symbol.type)):
            self.unwatched.append(declarator)
        elif symbol.role != "parameter" and _is_restrict(symbol, self._unit):
            scope = declarator.parent.parent if declarator.parent else None
            if scope and is_automatic(symbol) and is_entered_plainly(declarator, scope):
                self._add(symbol)
            else:
                self.unwatched.append(declarator)

    def _add(self, symbol: Symbol) -> None:
        if len(self.numbers) < _MAX_PROMISES:
            self.numbers[symbol] = len(self.numbers)
        else:
            self.unwatched.append(symbol.declarations[0])

    def __call__(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if isinstance(node.parent, Function):
            function = node.parent
            promised = (each for each in parameters_of(function) if each in self.numbers)
            return opening(text, "".join(self._on_entry(rewrite, p, function) for p in promised))
        if isinstance(node, Declarator) and node.symbol in self.numbers:
            begin = f"{self._begin(rewrite, node.symbol)}, " if node.initializer else ""
            cell = f"__PROMISE({self.numbers[node.symbol]})"
            return text + beside(node, "promise", begin + cell, "__release")
        name = bare(node.target) if isinstance(node, Assignment) and node.operator == "=" else None
        symbol = name.symbol if isinstance(name, Name) else None
        if symbol in self.numbers and symbol.role == "variable":
            return f"({text}, {self._begin(rewrite, symbol)}, {rewrite.name(symbol)})"
        return text

    def _begin(self, rewrite: Rewrite, symbol: Symbol, whole_launch: bool = False) -> str:
        pointer = f"(private ulong *)&{rewrite.name(symbol)}, {local_bit(pointee(symbol.type))}"
        return f"__promise({pointer}, {self.numbers[symbol]}, {int(whole_launch)})"

    def _on_entry(self, rewrite: Rewrite, parameter: Symbol, function: Function) -> str:
        number = self.numbers[parameter]
        held = f"ulong __promise{number} __attribute__((cleanup(__release))) = __PROMISE({number});"
        begin = self._begin(rewrite, parameter, is_entry(function))
        rivals = self._rivals(parameter, function)
        same = (f"__SAME({rewrite.name(parameter)}, {rewrite.name(each)})" for each in rivals or ())
        return f"{held} if ({' || '.join(same) or 1}) {begin};"
