"""Rewrites that move or add a barrier. One more never changes a program that has no races."""

from collections.abc import Iterator

from clreduce.passes.support.removal import is_listed
from clreduce.passes.support.scopes import can_move, definition_of
from clreduce.syntax.operands import called_function
from clreduce.syntax.tree import Block, Call, ExpressionStatement, If, Loop, Node, Switch
from clreduce.syntax.unit import Unit
from clreduce.workaround.rewrites.plan import Plan, after, before, instead, plan
from clreduce.workaround.rewrites.syntax import (
    declares_for_others,
    exits,
    has_entry,
    is_stable,
    preceded,
)
from clreduce.workaround.rewrites.uniformity import is_barrier, is_convergent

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
    """`if (c) { a; barrier(); b; }` becomes `if (c) { a; } barrier(); if (c) { b; }`."""
    for statement in unit.find(ExpressionStatement):
        block = statement.parent
        branch = block.parent if isinstance(block, Block) else block
        if not (is_barrier(statement.expression) and isinstance(branch, If)):
            continue
        items: list[Node] = list(block.items) if isinstance(block, Block) else [statement]
        if not branch.then.contains(statement) or has_entry(branch):
            continue
        if not (is_listed(branch) and can_move(statement, branch) and is_convergent(branch)):
            continue
        at, condition = items.index(statement), branch.condition
        first, rest = items[:at], items[at + 1 :]
        removal = instead(statement, "" if isinstance(block, Block) else ";")
        if not first and is_stable(condition, condition):
            yield plan(statement.first, "", before(branch, statement, "\n"), removal)
        elif not rest and not exits(branch):
            yield plan(statement.first, "", removal, after(branch, "\n", statement))
        elif is_stable(condition, branch) and not (
            any(map(exits, first)) or declares_for_others(first)
        ):
            split = instead(statement, "} ", statement, " if (", condition, ") {")
            yield plan(statement.first, "", split)


def barrier_after(unit: Unit) -> Iterator[Plan]:
    """Adds a barrier after a branch or loop that holds one, where the paths meet again."""
    for statement in _conditional_barriers(unit):
        if is_listed(statement) and not exits(statement):
            yield plan(statement.first, type(statement).__name__, after(statement, "\n", _BARRIER))


def barrier_before(unit: Unit) -> Iterator[Plan]:
    """Adds a barrier before a branch or loop that holds one."""
    for statement in _conditional_barriers(unit):
        yield plan(statement.first, type(statement).__name__, *preceded(statement, _BARRIER))


def _conditional_barriers(unit: Unit) -> Iterator[Node]:
    if not {"barrier", "work_group_barrier"}.isdisjoint(unit.view.texts):
        for statement in (*unit.find(If), *unit.find(Switch), *unit.find(Loop)):
            if synchronises(statement) and not has_entry(statement) and is_convergent(statement):
                yield statement
