"""Passes that remove statements, or keep only a part of one."""

from collections.abc import Iterator
from itertools import pairwise

from clreduce.passes.support.code import Code
from clreduce.passes.support.plan import Plan, replace, reshape, span, together
from clreduce.passes.support.removal import is_listed, neighbour, remove_statement, returns_value
from clreduce.passes.support.scopes import declared_in
from clreduce.syntax.tree import (
    Binary,
    Block,
    CaseLabel,
    Declaration,
    ExpressionStatement,
    Function,
    If,
    Jump,
    Label,
    Loop,
    Node,
    Opaque,
    Pragma,
    Return,
    Statement,
    Switch,
)


def is_final_return(statement: Node) -> bool:
    """Whether this gives the value of a function that must have one."""
    function = statement.parent.parent if statement.parent else None
    is_last = isinstance(statement, Return) and neighbour(statement, 1) is None
    return is_last and isinstance(function, Function) and returns_value(function)


def is_removable(statement: Statement) -> bool:
    """Declarations and labels have passes of their own."""
    if isinstance(statement, Declaration | Function | Label | CaseLabel | Pragma):
        return False
    if isinstance(statement, Opaque):
        return is_listed(statement)
    return not isinstance(statement.parent, Function) and not is_final_return(statement)


def remove_statements(code: Code) -> Iterator[Plan]:
    """Removes a statement."""
    for statement in code.find(Statement):
        if is_removable(statement) and (plan := remove_statement(statement)).gain > 0:
            yield plan


def keep_branch(statement: If, branch: Statement) -> Plan:
    others = [other for other in (statement.then, statement.otherwise) if other is not branch]
    labels = [label for other in others if other for label in other.find(Label)]
    return reshape(statement, branch).along_with(map(remove_statement, labels))


def keep_one_branch(code: Code) -> Iterator[Plan]:
    """`if (c) a; else b;` becomes `a;`, `b;` or `c;`, and `if (c) ; else b;` loses its `else`."""
    for statement in code.find(If):
        for branch in filter(None, (statement.then, statement.otherwise)):
            if len(span(branch)) > 1:
                yield keep_branch(statement, branch)
        if not any(statement.find(Label)):
            yield reshape(statement, statement.condition, ";")
        if statement.otherwise and len(span(statement.then)) <= 2:
            head = range(statement.first, statement.first + 2)
            yield reshape(statement, head, "! (", statement.condition, ") )", statement.otherwise)
        if statement.otherwise is None and isinstance(inner := statement.then, If):
            yield reshape(
                statement,
                range(statement.first, statement.condition.end),
                "&&",
                range(inner.condition.first, inner.end),
            )


def own_jumps(owner: Loop | Switch) -> list[Jump]:
    """The `break`s and `continue`s that cannot stay without this loop or switch."""
    jumps = []
    for jump in owner.body.find(Jump):
        kinds = (Loop, Switch) if jump.keyword == "break" else (Loop,)
        target = next((node for node in jump.ancestors() if isinstance(node, kinds)), None)
        if jump.keyword != "goto" and target is owner:
            jumps.append(jump)
    return jumps


def _cases(switch: Switch) -> list[list[Statement]]:
    """The items of the body, split before each label."""
    items = switch.body.items if isinstance(switch.body, Block) else []
    starts = [i for i, item in enumerate(items) if isinstance(item, CaseLabel)]
    return [items[start:end] for start, end in pairwise([*starts, len(items)])]


def reduce_switches(code: Code) -> Iterator[Plan]:
    """Keeps the code of one case alone, or removes a case, or its label."""
    for switch in code.find(Switch):
        cases = _cases(switch)
        breaks = [replace(jump, ";") for jump in own_jumps(switch)]
        for case in cases:
            if len(case) > 1:
                body = range(case[1].first, case[-1].end)
                yield reshape(switch, "{", body, "}").along_with(breaks)
        yield reshape(switch, switch.condition, ";")
        has_default = any(isinstance(c[0], CaseLabel) and c[0].value is None for c in cases)
        for case in reversed(cases):
            yield replace(range(case[0].first, case[-1].end))
            if len(case) > 1:
                yield replace(case[0])
            if not has_default and case is cases[-1]:
                yield replace(case[0], "default :")


def unwrap_blocks(code: Code) -> Iterator[Plan]:
    """Removes braces that are not needed."""
    for block in code.find(Block):
        if not block.braces or isinstance(block.parent, Function):
            continue
        inside = range(block.first + 1, block.end - 1)
        if is_listed(block) and inside:
            yield reshape(block, inside).along_with(_renamings(code, block))
        elif not is_listed(block) and _can_stand_alone(block):
            yield reshape(block, inside) if inside else replace(block, ";")
        elif not is_listed(block) and _are_expressions(block.items):
            commas = [replace(item.end - 1, ",") for item in block.items[:-1]]
            yield together([reshape(block, inside), *commas])


def split_commas(code: Code) -> Iterator[Plan]:
    """Makes statements of the expressions that commas join in one."""
    for statement in filter(is_listed, code.find(ExpressionStatement)):
        commas, rest = [], statement.expression
        while isinstance(rest, Binary) and rest.operator == "," and rest.first == statement.first:
            commas.append(replace(rest.left.end, ";"))
            rest = rest.left
        if commas:
            yield together(commas)


def _can_stand_alone(block: Block) -> bool:
    items = [item for item in block.items if not isinstance(item, Pragma | CaseLabel)]
    if len(items) > 1 or any(isinstance(item, Declaration) for item in items):
        return False
    # Without its braces, an inner `if` would catch the `else` of the outer one.
    before_else = isinstance(block.parent, If) and block.parent.otherwise not in (None, block)
    return not (before_else and any(block.find(If)))


def _are_expressions(items: list[Statement]) -> bool:
    return all(isinstance(item, ExpressionStatement) and item.expression for item in items)


def _renamings(code: Code, block: Block) -> Iterator[Plan]:
    """New names for the block's variables that would clash with others, once it is unwrapped."""
    declarations = [item for item in block.items if isinstance(item, Declaration)]
    function = block.enclosing(Function)
    if not declarations or function is None:
        return
    around = code.texts[function.first : block.first] + code.texts[block.end : function.end]
    for symbol in (symbol for item in declarations for symbol in declared_in(item)):
        if symbol.name in around:
            name = code.fresh_name(f"{symbol.name}_{block.first}")
            yield from (replace(token, name) for token in symbol.mentions)
