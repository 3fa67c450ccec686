"""Rewrites that move or add a barrier. One more never changes a program that has no races."""

from collections.abc import Iterator
from dataclasses import replace

from clreduce.passes.support.plan import span
from clreduce.passes.support.removal import is_listed
from clreduce.passes.support.scopes import calls_of, definition_of
from clreduce.syntax.lexer import token_texts
from clreduce.syntax.operands import called_function
from clreduce.syntax.tree import (
    Block,
    Call,
    Expression,
    ExpressionStatement,
    Function,
    If,
    Loop,
    Name,
    Node,
    Pragma,
    Switch,
)
from clreduce.syntax.unit import Unit
from clreduce.workarounds.rewrites.plan import Plan, Side, Step, after, instead, plan
from clreduce.workarounds.rewrites.syntax import (
    declares_for_others,
    exits,
    followed,
    has_entry,
    is_clause,
    is_stable,
    preceded,
)
from clreduce.workarounds.rewrites.uniformity import is_barrier, is_convergent

_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


def synchronises(node: Node) -> bool:
    """Whether it holds a barrier, or calls a function that does."""
    pending, seen = [node], {node}
    while pending:
        for call in pending.pop().find(Call):
            if is_barrier(call):
                return True
            if (callee := definition_of(called_function(call))) and callee not in seen:
                seen.add(callee)
                pending.append(callee)
    return False


def barrier_out_of_condition(unit: Unit) -> Iterator[Plan]:
    """`if (c) { a; barrier(); b; }` becomes `if (c) { a; } barrier(); if (c) { b; }`.

    A barrier that begins or ends a function moves into its callers, and out of their conditions.
    """
    for statement in unit.find(ExpressionStatement):
        if not is_barrier(statement.expression) or any(
            name.symbol for name in statement.find(Name)
        ):
            continue
        barrier = "".join(unit.view.texts[statement.first : statement.end]).replace("|", " | ")
        removal = instead(statement, "" if is_listed(statement) else ";")
        if steps := _outside(statement, barrier, "before") or _outside(statement, barrier, "after"):
            yield plan(statement.first, "", removal, *steps)
        elif condition := _splits(statement):
            split = instead(statement, "}\n", barrier, "\nif (", condition, ") {")
            split = replace(split, indented_like=span(condition))
            yield plan(statement.first, "", split)
        elif moves := _into_callers(unit, statement, barrier):
            yield replace(plan(statement.first, "", removal), others=tuple(moves))


def _outside(statement: Node, barrier: str, side: Side) -> list[Step]:
    """Puts the barrier beside the outermost `if` whose branch begins or ends with the statement."""
    found, inner = None, statement
    while (outer := inner.parent) and isinstance(outer, Block | If) and not has_entry(outer):
        if isinstance(outer, Block) and inner is not outer.items[0 if side == "before" else -1]:
            break
        if isinstance(outer, If):
            # The condition may read what other work-items write after the barrier.
            may_pass = is_stable(outer.condition, outer.condition) or side == "after"
            if not may_pass or (side == "after" and exits(outer)):
                break
            found = outer if is_convergent(outer) else found
        inner = outer
    return _beside(found, barrier, side) if found else []


def _beside(statement: Node, barrier: str, side: Side) -> list[Step]:
    return preceded(statement, barrier) if side == "before" else followed(statement, barrier)


def _splits(statement: Node) -> Expression | None:
    """The condition of the `if` whose first branch may be cut in two after the statement."""
    block = statement.parent
    branch = block.parent if block else None
    if not (isinstance(block, Block) and isinstance(branch, If) and block is branch.then):
        return None
    first: list[Node] = [item for item in block.items if item.first <= statement.first]
    is_plain = is_listed(branch) and block.braces and not has_entry(branch)
    if not is_plain or any(map(exits, first)) or declares_for_others(first):
        return None
    is_safe = is_stable(branch.condition, branch) and is_convergent(branch)
    return branch.condition if is_safe else None


def _into_callers(unit: Unit, statement: Node, barrier: str) -> list[Plan]:
    """Empty unless that takes it out of some condition."""
    function = statement.enclosing(Function)
    if function is None or function.is_kernel or exits(function.body):
        return []
    # Under other macros, a call that we do not see would lose its barrier.
    skipped = (excerpt.text for group in unit.view.conditionals for excerpt in group)
    if any(function.name in token_texts(text) for text in skipped):
        return []
    items = function.body.items
    side: Side = "after" if statement is items[-1] else "before"
    moves, is_gain = [], False
    for call in (calls_of(function) or []) if statement in (items[0], items[-1]) else []:
        caller = call.parent
        is_early = side == "before" and not all(is_stable(each, each) for each in call.arguments)
        if not isinstance(caller, ExpressionStatement) or is_early or is_clause(caller):
            return []
        steps = _outside(caller, barrier, side)
        if not steps and side == "after" and (condition := _splits(caller)):
            steps = [after(caller, " } ", barrier, " if (", condition, ") {")]
        is_gain |= bool(steps)
        moves.append(plan(call.first, "", *(steps or _beside(caller, barrier, side))))
    return moves if is_gain else []


def barrier_after(unit: Unit) -> Iterator[Plan]:
    """Adds a barrier after a branch or loop that holds one, where the paths meet again."""
    for statement in _conditional_barriers(unit):
        if not exits(statement):
            yield plan(statement.first, type(statement).__name__, *followed(statement, _BARRIER))


def barrier_before(unit: Unit) -> Iterator[Plan]:
    """Adds a barrier before a branch or loop that holds one."""
    for statement in _conditional_barriers(unit):
        yield plan(statement.first, type(statement).__name__, *preceded(statement, _BARRIER))


def barrier_in_loop(unit: Unit) -> Iterator[Plan]:
    """Adds a barrier at the top of a loop that holds one further down."""
    for loop in (each for each in _conditional_barriers(unit) if isinstance(each, Loop)):
        items = loop.body.items if isinstance(loop.body, Block) else [loop.body]
        first = next((item for item in items if not isinstance(item, Pragma)), None)
        has_one = isinstance(first, ExpressionStatement) and is_barrier(first.expression)
        if first and not has_one and is_convergent(first):
            yield plan(loop.first, "", *preceded(first, _BARRIER))


def _conditional_barriers(unit: Unit) -> Iterator[Node]:
    if not {"barrier", "work_group_barrier"}.isdisjoint(unit.view.texts):
        for statement in (*unit.find(If), *unit.find(Switch), *unit.find(Loop)):
            if synchronises(statement) and not has_entry(statement) and is_convergent(statement):
                yield statement
