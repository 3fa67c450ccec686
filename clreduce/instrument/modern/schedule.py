"""Numbers the places where work-items wait for each other, and starts and ends each kernel.

Those at the lowest place go on first. Places follow the order of execution, with each call as if
inlined and each loop's test after its body, so work-items that went different ways meet again.
"""

from graphlib import TopologicalSorter

from clreduce.graphs import has_cycle
from clreduce.instrument.calls import call_graph, definitions, functions_reaching
from clreduce.instrument.modern.log import Kind, Log
from clreduce.instrument.modern.sub_groups import Tables
from clreduce.instrument.rewrite import Rewrite, at, opening
from clreduce.syntax.operands import called_builtin, called_function
from clreduce.syntax.tree import Assignment, Call, Function, Jump, Loop, Node, Symbol
from clreduce.syntax.unit import Unit

_ALONE = ("get_", "sub_group_ballot_")
"""These need nothing of other work-items."""


def waits(node: Node) -> bool:
    function = called_builtin(node)
    if function is None or function.name.startswith(_ALONE):
        return False
    return function.group in ("collective", "sync") or function.name == "wait_group_events"


def waits_for_work_group(node: Node) -> bool:
    function = called_builtin(node)
    return waits(node) and function is not None and "sub_group" not in function.name


def is_recursive(unit: Unit) -> bool:
    return has_cycle(call_graph(unit))


class Schedule:
    def __init__(self, unit: Unit, log: Log, tables: Tables) -> None:
        self._log, self._tables = log, tables
        functions = definitions(unit)
        kernels = {symbol for symbol, function in functions.items() if function.is_kernel}
        self._waiting = functions_reaching(unit, waits) | kernels
        self._wide = functions_reaching(unit, waits_for_work_group)
        self._places: dict[Node, int] = {}
        self._lengths: dict[Symbol, int] = {}
        self._meetings: dict[Node, str] = {}
        """Where work-items wait before they go back: the tests of loops, and jumps backwards."""
        for symbol in TopologicalSorter(call_graph(unit)).static_order():
            if symbol in self._waiting:
                self._lengths[symbol] = self._number(functions[symbol].body, 1)
                self._meet_at_jumps(functions[symbol])

    def place(self, node: Node) -> str:
        return f"__base + {self._places[node]}"

    def _number(self, node: Node, start: int) -> int:
        """Returns the next free place."""
        children = list(node.children)
        if isinstance(node, Assignment):
            children.reverse()
        elif isinstance(node, Loop):
            parts = node.start, node.condition, node.body, node.step
            children = [part for part in parts if part]
        free = start
        for child in children:
            free = self._number(child, free)
        callee = called_function(node)
        if not (waits(node) or callee in self._lengths or isinstance(node, Loop | Jump)):
            return free
        if isinstance(node, Loop) and free == start:
            return free
        if isinstance(node, Jump) and not _goes_back(node):
            return free
        self._places[node] = free
        if isinstance(node, Loop):
            self._meetings[node] = self._meeting(node, node)
        return free + (self._lengths[callee] if callee else 1)

    def _meet_at_jumps(self, function: Function) -> None:
        """All jumps back to one label wait at the last of them."""
        jumps = [jump for jump in function.find(Jump) if jump in self._places]
        last = {jump.label: jump for jump in jumps}
        self._meetings |= {jump: self._meeting(last[jump.label], function) for jump in jumps}

    def _meeting(self, node: Node, around: Node) -> str:
        wide = any(
            waits_for_work_group(n) or called_function(n) in self._wide for n in around.walk()
        )
        return f"__cl2_meet({self.place(node)}, {int(not wide)})"

    def __call__(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if isinstance(node.parent, Function) and node.parent.declarator.symbol in self._waiting:
            return opening(text, self._prologue(node.parent))
        if isinstance(node, Call) and called_function(node) in self._waiting:
            return self._call(rewrite, node)
        if node not in self._meetings:
            return text
        meeting = self._meetings[node]
        if not isinstance(node, Loop):
            return f"{{ {meeting}; {text} }}"
        if node.condition:
            return rewrite.joined(node, {node.condition: f"{meeting}, {rewrite[node.condition]}"})
        start, step = (rewrite[part] if part else "" for part in (node.start, node.step))
        return f"for ({start or ';'} {meeting}, 1; {step}) {rewrite[node.body]}"

    def _call(self, rewrite: Rewrite, node: Call) -> str:
        """Nothing else may run between setting the callee's places and the call."""
        calling = (each for each in node.arguments if any(each.find(Call)))
        names: dict[Node, str] = {each: f"__{n}" for n, each in enumerate(calling)}
        start = "".join(f"__auto_type {name} = ({rewrite[each]});" for each, name in names.items())
        call = f"{at(node.first)} {rewrite.joined(node, names)}"
        return f"({{ {start} __PUT.callee = {self.place(node)}; {call}; }})"

    def _prologue(self, function: Function) -> str:
        if not function.is_kernel:
            return "ulong __base = __cl2_base();"
        table = self._tables.choice(function.name)
        begun = self._log.event(Kind.BEGIN, function.first, "__IS_FIRST_GROUP", "__SUB_GROUP")
        return (
            "local char __slots[__SEATS * 3 * __SLOT];"
            "ulong __base __attribute__((cleanup(__cl2_end))) = __cl2_base();"
            f"if (!__base) {{ __cl2_begin(__slots, {table}); {begun} }}"
        )


def _goes_back(jump: Jump) -> bool:
    labels = jump.label.declarations if jump.label else []
    return any(label.first < jump.first for label in labels)
