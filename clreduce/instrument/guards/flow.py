"""Guards on missing returns and barriers that work-items reach by different paths."""

from collections import defaultdict

from clreduce.instrument.calls import definitions, functions_reaching
from clreduce.instrument.guards.hazards import Hazard, forbid
from clreduce.instrument.rewrite import Rewrite, opening
from clreduce.instrument.roles import is_discarded
from clreduce.syntax.operands import called_builtin, called_function
from clreduce.syntax.tree import (
    Call,
    CaseLabel,
    Expression,
    Function,
    Label,
    Loop,
    Node,
    Return,
    Switch,
)
from clreduce.syntax.types import FunctionType, Void
from clreduce.syntax.unit import Unit


def then(node: Node, text: str, statements: str) -> str:
    """The expression, followed by the statements, and still with its value."""
    if is_discarded(node) or (isinstance(node, Expression) and isinstance(node.type, Void)):
        return f"({{ {text}; {statements} (void)0; }})"
    return f"({{ __auto_type __r = {text}; {statements} __r; }})"


class Returns:
    """Falling off a function is undefined only where the caller uses the value."""

    def __init__(self, unit: Unit) -> None:
        self._open = {
            symbol: function.body
            for symbol, function in definitions(unit).items()
            if isinstance(symbol.type, FunctionType)
            and not isinstance(symbol.type.returns, Void)
            and not (function.body.items and isinstance(function.body.items[-1], Return))
        }
        self._bodies: set[Node] = set(self._open.values())

    def __call__(self, _: Rewrite, node: Node, text: str) -> str:
        if node in self._bodies:
            return text.removesuffix("}") + "__SET(__FELL, 1); }"
        symbol = called_function(node)
        if symbol not in self._open:
            return text
        check = forbid("__GET(__FELL)", Hazard.NO_RETURN, self._open[symbol].end - 1)
        return then(node, text, ("" if is_discarded(node) else check) + "__SET(__FELL, 0);")


def sources_of_jumps(label: Label | CaseLabel) -> list[Node]:
    """The `goto`s, or the `switch`, that lead to it."""
    if isinstance(label, CaseLabel):
        return [label.enclosing(Switch) or label]
    return label.symbol.uses if label.symbol else []


def is_entered_plainly(declarator: Node, scope: Node) -> bool:
    """Clang allows no jump past a variable with a cleanup, and a jump back keeps it alive."""
    for node in scope.walk():
        is_later = node.first > declarator.first
        if isinstance(node, Label) or (isinstance(node, CaseLabel) and is_later):
            places = [node, *sources_of_jumps(node)]
            if not all(declarator.end <= place.first < scope.end for place in places):
                return False
    return True


def is_barrier(node: Node) -> bool:
    function = called_builtin(node)
    return function is not None and function.name in ("barrier", "work_group_barrier")


class Barriers:
    """Oclgrind sees different barriers, but not one barrier in different calls or iterations.

    It does compare the fence's flags, so their spare bits carry a hash of the path there.
    """

    def __init__(self, unit: Unit) -> None:
        functions = functions_reaching(unit, is_barrier)
        self._calls = {
            c for c in unit.find(Call) if is_barrier(c) or called_function(c) in functions
        }
        self._loops = {n for call in self._calls for n in call.ancestors() if isinstance(n, Loop)}
        self._entered: dict[Node, set[Loop]] = defaultdict(set)
        labels: list[Label | CaseLabel] = [*unit.find(Label), *unit.find(CaseLabel)]
        for label in labels:
            loops = self._loops.intersection(label.ancestors())
            for source in sources_of_jumps(label) if loops else ():
                self._entered[source] |= {loop for loop in loops if not loop.contains(source)}

    def __call__(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if isinstance(node.parent, Function):
            # Here no jump can pass them by.
            turns = sorted(loop.first for loop in self._loops if node.contains(loop))
            return opening(text, "".join(f"uint __turn{first} = 0;" for first in turns))
        if entered := self._entered.get(node):
            turns = sorted(loop.first for loop in entered)
            return "{" + "".join(f"__turn{first} = 1;" for first in turns) + f"{text} }}"
        if isinstance(node, Loop) and node in self._loops:
            body = f"{{ __turn{node.first}++; {rewrite[node.body]} }}"
            return f"{{ __turn{node.first} = 0; {rewrite.joined(node, {node.body: body})} }}"
        if not (isinstance(node, Call) and node in self._calls):
            return text
        path = f"__MIXED(__GET(__PATH), {node.first})"
        for loop in node.ancestors():
            if loop in self._loops:
                path = f"__MIXED({path}, __turn{loop.first})"
        if is_barrier(node) and node.arguments:
            flags = node.arguments[0]
            return rewrite.joined(node, {flags: f"({rewrite[flags]}) | (uint){path} << 8"})
        call = then(node, text, "__SET(__PATH, __before);")
        return f"({{ ulong __before = __GET(__PATH); __SET(__PATH, {path}); {call}; }})"
