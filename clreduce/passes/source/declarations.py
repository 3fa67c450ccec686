"""Passes that remove functions, variables, types and parameters."""

from collections.abc import Iterator
from itertools import takewhile

from clreduce.case.steps import Link
from clreduce.graphs import reachable, reversed_graph
from clreduce.passes.support.code import Code
from clreduce.passes.support.constants import initial_value
from clreduce.passes.support.places import is_pure
from clreduce.passes.support.plan import Plan, replace, reshape, together
from clreduce.passes.support.removal import (
    dependants_graph,
    is_listed,
    parameters_of,
    remove_all,
    remove_declarator,
    remove_parameter,
    remove_statement,
    returns_value,
    without_uses,
)
from clreduce.passes.support.scopes import declaration_of, declarator_of, signatures_of
from clreduce.syntax.tree import (
    Block,
    Declaration,
    Declarator,
    Expression,
    Function,
    InitializerList,
    Label,
    Loop,
    Node,
    Opaque,
    Pragma,
    Statement,
    Symbol,
)
from clreduce.syntax.types import Struct

FEW_KERNELS = 6
"""Among more, halving finds the one that matters in fewer runs than trying each."""


def _roots(code: Code) -> list[Statement]:
    """What must stay whether or not anything uses it."""
    named = {step.kernel for _, step in code.kernel_steps}
    linked = any(isinstance(step, Link) for step in code.case.steps) and len(code.case.programs) > 1
    return [
        item
        for item in code.unit.root.items
        if isinstance(item, Opaque | Pragma)
        or (isinstance(item, Function) and (linked or item.name in named))
        or (isinstance(item, Function) and item.is_kernel and not named)
    ]


def _removal_of_all_but(code: Code, roots: list[Statement]) -> list[Plan]:
    removals = {item: remove_statement(item) for item in code.unit.root.items}
    # What macros or the user hold in place keeps all that it needs.
    fixed = [item for item, plan in removals.items() if not code.lowered(plan)]
    reached = reachable(code.unit.graph, [*roots, *fixed])
    return [plan for item, plan in removals.items() if item not in reached]


def remove_unreachable_code(code: Code) -> Iterator[Plan]:
    """Removes at once all that the kernels cannot reach."""
    if (roots := _roots(code)) and (plans := _removal_of_all_but(code, roots)):
        yield together(plans)


def remove_much_unreachable_code(code: Code) -> Iterator[Plan]:
    """Removes unreachable code early, where that is a fifth of the program or more."""
    return (plan for plan in remove_unreachable_code(code) if 5 * plan.gain > len(code.texts))


def keep_one_kernel(code: Code) -> Iterator[Plan]:
    """Where the host names no kernel, keeps one of them with what it reaches."""
    if 1 < len(code.unit.kernels) <= FEW_KERNELS and not code.kernel_steps:
        others = [root for root in _roots(code) if not isinstance(root, Function)]
        for kernel in code.unit.kernels:
            if plans := _removal_of_all_but(code, [kernel, *others]):
                yield Plan(range(len(code.texts)), together(plans).rewrites)


def remove_unused(code: Code) -> Iterator[Plan]:
    """Removes at once the variables and labels that nothing uses, and what only they used."""
    gone: list[Node] = []
    dead_uses: set[Node] = set()
    for symbol in code.symbols("variable", "label"):
        node = symbol.declarations[0]
        local = node.enclosing(Function) is not None
        if local and dead_uses.issuperset(symbol.uses) and is_pure(node):
            gone.append(node)
            dead_uses.update(node.walk())
    whole = [d for d in code.find(Declaration) if is_listed(d) and _is_empty(d, dead_uses)]
    plans = [remove_all([node]) for node in (*whole, *gone)]
    if plans := [plan for plan in plans if code.lowered(plan)]:
        yield together(plans)


def _is_empty(declaration: Declaration, gone: set[Node]) -> bool:
    return gone.issuperset(declaration.declarators) and not declaration.specifiers.definition


def remove_functions(code: Code) -> Iterator[Plan]:
    """Removes a function that nothing calls, with what only it needs."""
    graph, needed = code.unit.graph, {step.kernel for _, step in code.kernel_steps}
    users = reversed_graph(graph)
    last_kernel = code.unit.kernels[0] if len(code.unit.kernels) == 1 else None
    for function in code.find(Function):
        symbol = function.declarator.symbol
        if not symbol or symbol.uses or function.name in needed or function is last_kernel:
            continue
        gone = [function]
        for item in gone:
            private = (i for i in graph[item] if len(users[i]) == 1)
            gone += [i for i in private if isinstance(i, Function) and not i.is_kernel]
        yield remove_all(node for item in gone for node in signatures_of(item)[::-1])


def remove_with_dependants(code: Code) -> Iterator[Plan]:
    """Removes a function, variable or type together with all that depends on it."""
    graph = dependants_graph(code)
    named = {step.kernel for _, step in code.kernel_steps}
    for symbol in code.symbols("function", "variable", "typedef", "tag", "enumerator"):
        closure = reachable(graph, [symbol]) - {symbol}
        nodes = sorted((n for n in closure if isinstance(n, Node)), key=lambda node: node.first)
        kernels = [k for k in code.unit.kernels if k.declarator in closure or k in closure]
        needed = len(kernels) == len(code.unit.kernels) or named & {k.name for k in kernels}
        if nodes and not (kernels and needed) and not _loses_a_field(closure, nodes):
            yield remove_all(nodes)


def _loses_a_field(closure: set[Symbol | Node], nodes: list[Node]) -> bool:
    """A struct that stays would no longer match its initializers."""
    fields = (s for s in closure if isinstance(s, Symbol) and s.role == "field")
    records = (declaration_of(field).parent for field in fields)
    return any(record and not any(n.contains(record) for n in nodes) for record in records)


def _stand_ins(symbol: Symbol | None) -> tuple[int, ...]:
    """1 is worth a try only where 0 would switch code off, or divide."""
    for use in symbol.uses if symbol else ():
        for node in takewhile(lambda node: isinstance(node, Expression), (use, *use.ancestors())):
            if node is getattr(node.parent, "condition", None):
                return 0, 1
            if getattr(node.parent, "operator", "")[:1] in ("/", "%"):
                return 1, 0
    return (0,)


def replace_symbols_by_constants(code: Code) -> Iterator[Plan]:
    """Removes a function or variable. Where it was read, 0 or 1 stands."""
    for symbol in code.symbols("function", "variable"):
        owner = declarator_of(symbol).parent
        is_kernel = isinstance(owner, Function) and owner.is_kernel
        if symbol.uses and not is_kernel and not (code.case.launches and _ends_a_loop(symbol)):
            removal = together([remove_declarator(node) for node in symbol.declarations[::-1]])
            for value in _stand_ins(symbol):
                yield removal.along_with(without_uses(symbol, value))


def _ends_a_loop(symbol: Symbol) -> bool:
    """Without its counter, a loop would never end or never begin."""
    loops = [loop for use in symbol.uses if (loop := use.enclosing(Loop))]
    return any(
        all(part and any(map(part.contains, symbol.uses)) for part in (loop.condition, loop.step))
        for loop in loops
    )


def remove_parameters(code: Code) -> Iterator[Plan]:
    """Removes a parameter with its arguments. Where it was read, 0 or 1 stands."""
    for function, index, symbol in parameters_of(code):
        if removal := remove_parameter(code, function, index):
            for value in _stand_ins(symbol):
                yield removal.along_with(without_uses(symbol, value) if symbol else ())


def empty_functions(code: Code) -> Iterator[Plan]:
    """`int f() { ... }` becomes `int f() { return 0; }`."""
    for function in code.find(Function):
        returned = getattr(function.declarator.type, "returns", None)
        if not returns_value(function):
            yield replace(function.body, "{ }")
        elif not isinstance(returned, Struct):
            yield replace(function.body, f"{{ return {initial_value(returned)} ; }}")


def remove_prototypes(code: Code) -> Iterator[Plan]:
    """Removes a prototype that no call needs, if need be by moving the definition there."""
    for symbol in code.symbols("function"):
        if len(symbol.declarations) < 2:
            continue
        first, second = symbol.declarations[:2]
        if all(use.first > second.first for use in symbol.uses):
            yield remove_declarator(first)
        elif isinstance(second.parent, Function) and first.parent and is_listed(first.parent):
            yield replace(first.parent, second.parent) + replace(second.parent)


def keep_only_initializers(code: Code) -> Iterator[Plan]:
    """`int unused = f(x);` becomes `f(x);`."""
    for declarator in code.find(Declarator):
        owner, value = declarator.parent, declarator.initializer
        if not (isinstance(owner, Declaration) and isinstance(owner.parent, Block)):
            continue
        unused = declarator.symbol and not declarator.symbol.uses
        if not (unused and value) or isinstance(value, InitializerList):
            continue
        if len(owner.declarators) == 1:
            yield reshape(owner, value, ";")
        else:
            yield remove_declarator(declarator) + replace(owner.end - 1, ";", value, ";")


def remove_labels(code: Code) -> Iterator[Plan]:
    """Removes a label with the `goto`s that lead to it."""
    for label in code.find(Label):
        yield remove_statement(label)
