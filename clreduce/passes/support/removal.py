"""Ways to take something out of a program that leave the rest valid."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from clreduce.case.edit import Change, Remove
from clreduce.graphs import graph_of
from clreduce.passes.support.code import Code
from clreduce.passes.support.constants import Number, constant_for, initial_value
from clreduce.passes.support.places import fitted, is_pure, is_value, precedence
from clreduce.passes.support.plan import (
    Part,
    Plan,
    insert,
    remove_item,
    replace,
    reshape,
    span,
    together,
)
from clreduce.passes.support.scopes import access, calls_of, parameter_symbol, signatures_of
from clreduce.syntax.tree import (
    Assignment,
    Block,
    Call,
    CaseLabel,
    Declaration,
    Declarator,
    Designated,
    Enum,
    Expression,
    ExpressionStatement,
    Function,
    If,
    InitializerList,
    Label,
    Loop,
    Node,
    Pragma,
    Record,
    Root,
    Statement,
    Symbol,
    Unary,
)
from clreduce.syntax.types import Void


def is_listed(node: Node) -> bool:
    """Whether this is an item of a block or file, and so could be several statements or none."""
    parent = node.parent
    return isinstance(parent, Root | Record) or (isinstance(parent, Block) and parent.braces)


def neighbour(node: Node, step: int) -> Node | None:
    siblings = node.parent.children if node.parent else [node]
    # Children are in source order, and a block can hold tens of thousands.
    position = bisect_left(siblings, node.first, key=lambda sibling: sibling.first) + step
    return siblings[position] if 0 <= position < len(siblings) else None


def with_pragmas(statement: Node) -> range:
    """A loop's `#pragma unroll` cannot stay without the loop."""
    first = statement
    while isinstance(statement, Loop) and isinstance(before := neighbour(first, -1), Pragma):
        first = before
    return range(first.first, statement.end)


def remove_statement(statement: Node) -> Plan:
    """Also takes the `goto`s that lead into it."""
    labels = (label.symbol for label in statement.find(Label) if label.symbol)
    jumps = [jump for label in labels for jump in label.uses if not statement.contains(jump)]
    return together([_remove_alone(node) for node in (statement, *jumps)])


def _remove_alone(statement: Node) -> Plan:
    parent = statement.parent
    if isinstance(parent, If) and statement is parent.otherwise:
        return Plan(span(statement), replace(range(parent.then.end, statement.end)).rewrites)
    if isinstance(parent, Block) and not parent.braces and isinstance(statement, Label | Pragma):
        return replace(statement)
    if not is_listed(statement) or _holds_label(statement):
        return Plan(span(statement), replace(with_pragmas(statement), ";").rewrites)
    return Plan(span(statement), replace(with_pragmas(statement)).rewrites)


def _holds_label(statement: Node) -> bool:
    """A label needs a statement after it, even when the others are removed in the same batch."""
    following = neighbour(statement, 1)
    if not isinstance(statement.parent, Block) or isinstance(statement, Label | CaseLabel):
        return False
    if isinstance(following, Declaration) or (following is None and len(span(statement)) == 1):
        return isinstance(neighbour(statement, -1), Label | CaseLabel)
    labelled = (isinstance(item, Label | CaseLabel) for item in statement.parent.items)
    return following is None and any(labelled)


def as_statement(place: Node, *parts: Part) -> tuple[Part, ...]:
    """Several statements, in braces if only one can stand in this place."""
    return parts if is_listed(place) else ("{", *parts, "}")


def remove_declarator(declarator: Node) -> Plan:
    owner = declarator.parent
    if isinstance(owner, Enum):
        return remove_item(declarator, owner.enumerators)
    if not isinstance(owner, Declaration):
        return remove_statement(owner or declarator)
    if len(owner.declarators) > 1:
        return remove_item(declarator, owner.declarators)
    definition = owner.specifiers.definition
    if definition and _is_used(definition):
        return Plan(span(declarator), reshape(owner, definition, ";").rewrites)
    return Plan(span(declarator), remove_statement(owner).rewrites)


def _is_used(definition: Record | Enum) -> bool:
    named = [definition, *(definition.enumerators if isinstance(definition, Enum) else ())]
    return any(node.symbol and node.symbol.uses for node in named)


def remove_parameter(code: Code, function: Function, index: int) -> Plan | None:
    """Takes the parameter out of each signature, each call and each launch."""
    calls = calls_of(function)
    if calls is None or any(len(call.arguments) != len(function.parameters) for call in calls):
        return None
    lists: list[list[Declaration] | list[Expression]] = [function.parameters]
    lists += [s.parameters or [] for s in signatures_of(function) if s is not function.declarator]
    lists += [call.arguments for call in calls]
    plan = together([remove_item(items[index], items) for items in lists])
    return plan.along_with(Change(path, Remove) for path, _ in code.arguments(function, index))


def add_parameters(code: Code, function: Function, *parameters: Sequence[Part]) -> Plan:
    parts = [part for parameter in parameters for part in (",", *parameter)]
    if function.parameters:
        return insert(function.parameters[-1].end, *parts)
    inside = (function.declarator.name_at or 0) + 2
    return replace(range(inside, inside + (code.texts[inside] == "void")), *parts[1:])


def remove_initializers(slots: Iterable[tuple[InitializerList, int]]) -> Iterator[Plan]:
    for items, position in slots:
        if position < len(items.items) and not any(isinstance(i, Designated) for i in items.items):
            only = len(items.items) == 1
            yield (
                replace(items, "{ 0 }") if only else remove_item(items.items[position], items.items)
            )


def without_uses(symbol: Symbol, value: Number) -> list[Plan]:
    """Plans that make each read of the symbol a constant, and drop each write."""
    return [_without_use(use, value) for use in symbol.uses]


def _without_use(use: Node, value: Number) -> Plan:
    if isinstance(use, Designated) and isinstance(use.parent, InitializerList):
        return remove_item(use, use.parent.items)
    if not isinstance(use, Expression):
        return remove_statement(_statement_around(use))
    place = access(use.parent if isinstance(use.parent, Call) and use.parent.callee is use else use)
    parent = place.parent
    if isinstance(parent, Assignment) and parent.target is place:
        if isinstance(parent.parent, ExpressionStatement) and is_pure(parent.value):
            return remove_statement(parent.parent)
        return reshape(parent, *fitted(parent, precedence(parent.value), parent.value))
    if isinstance(parent, Unary) and parent.operator in ("++", "--", "&"):
        place = parent
    for outer in (place, *place.ancestors()):
        if isinstance(outer, ExpressionStatement) or not isinstance(outer, Expression | Declarator):
            break
        if isinstance(outer, Declarator):
            return replace(outer.initializer or place, initial_value(outer.type))
        if isinstance(outer.parent, ExpressionStatement):
            break
        if is_value(outer) and (parts := constant_for(outer, [value]) or constant_for(outer, [0])):
            return replace(outer, *parts)
    return remove_statement(_statement_around(use))


def _statement_around(node: Node) -> Node:
    """The smallest thing around the node that can be removed by itself."""
    for outer in (node, *node.ancestors()):
        if isinstance(outer, Declaration):
            if is_listed(outer) or isinstance(outer.parent, Loop):
                return outer
        elif isinstance(outer, Statement) and not isinstance(outer.parent, Expression | Function):
            return outer
    return node


def dependants_graph(code: Code) -> dict[Symbol | Node, list[Symbol | Node]]:
    """An edge leads from a symbol or node to what cannot stay without it."""
    edges: list[tuple[Symbol | Node, Symbol | Node]] = []
    for symbol in code.unit.symbols:
        if symbol.role in ("parameter", "label"):
            continue
        for declaration in symbol.declarations:
            holder = _statement_around(declaration)
            edges.append((symbol, declaration if isinstance(declaration, Declarator) else holder))
            edges.append((holder, symbol))
        for use in symbol.uses:
            holder, declarator = _statement_around(use), use.enclosing(Declarator)
            in_declarator = declarator and declarator.parent is holder and declarator.symbol
            edges.append((symbol, in_declarator or holder))
    return graph_of(edges)


def remove_all(nodes: Iterable[Node]) -> Plan:
    """Removes statements and declarators. The first is the subject."""
    return together(
        [remove_declarator(n) if isinstance(n, Declarator) else remove_statement(n) for n in nodes]
    )


def returns_value(function: Function) -> bool:
    return not isinstance(getattr(function.declarator.type, "returns", Void()), Void)


def parameters_of(code: Code) -> Iterator[tuple[Function, int, Symbol | None]]:
    for function in code.find(Function):
        for index in reversed(range(len(function.parameters))):
            yield function, index, parameter_symbol(function.parameters[index])
