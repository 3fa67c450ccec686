"""Passes guided by a probed run. Most of their edits keep the program's meaning."""

from collections.abc import Iterator

from clreduce.instrument.trace import Trace, Values
from clreduce.passes.source.expressions import value_places
from clreduce.passes.source.loops import run_once
from clreduce.passes.source.statements import is_removable, keep_branch
from clreduce.passes.support.code import Code
from clreduce.passes.support.constants import constant_for, initial_value
from clreduce.passes.support.places import (
    POSTFIX,
    fitted,
    has_own_effect,
    is_discarded,
    is_integer,
    is_pure,
    must_be_constant,
    precedence,
)
from clreduce.passes.support.plan import Part, Plan, replace, reshape, span, together
from clreduce.passes.support.removal import remove_statement, with_pragmas
from clreduce.passes.support.scopes import (
    declarator_of,
    declared_in,
    definition_of,
    references,
    without_initializer,
)
from clreduce.syntax.operands import bare
from clreduce.syntax.tree import (
    Assignment,
    Binary,
    Block,
    Call,
    Conditional,
    Declaration,
    Declarator,
    Expression,
    Function,
    If,
    Label,
    Literal,
    Loop,
    Name,
    Node,
    Statement,
)
from clreduce.syntax.types import Scalar


def remove_idle_code(code: Code) -> Iterator[Plan]:
    """Removes statements that never ran, and operands that were never evaluated."""
    if (trace := code.trace) is None:
        return
    for statement in code.find(Statement):
        runs_later = any(label not in trace.idle for label in statement.find(Label))
        outermost = statement.parent not in trace.idle or isinstance(statement.parent, Block)
        idle = statement in trace.idle and is_removable(statement) and outermost and not runs_later
        if idle and (plan := remove_statement(statement)).gain > 0:
            yield plan
    for node in code.find(Expression):
        if isinstance(node, Conditional) and node.then and node not in trace.idle:
            for arm, other in ((node.then, node.otherwise), (node.otherwise, node.then)):
                if other in trace.idle and arm not in trace.idle:
                    effects = _effects(node.condition, trace)
                    yield reshape(node, *_sequence(node, effects, precedence(arm), arm))
        elif (
            isinstance(node, Binary) and node.operator in ("&&", "||") and node.right in trace.idle
        ):
            yield replace(node.right, "0")


def _effects(node: Node, trace: Trace) -> list[Expression]:
    """The outermost parts of an expression that changed something, in order."""
    if node in trace.idle:
        return []
    if isinstance(node, Expression) and has_own_effect(node) and not _calls_pure_helper(node):
        return [node]
    return [effect for child in node.children for effect in _effects(child, trace)]


def _calls_pure_helper(node: Expression) -> bool:
    callee = node.callee if isinstance(node, Call) else None
    helper = definition_of(callee.symbol) if isinstance(callee, Name) else None
    return helper is not None and len(span(helper)) < 200 and is_pure(helper.body)


def _sequence(
    place: Expression, effects: list[Expression], level: int, *last: Part
) -> tuple[Part, ...]:
    """`(effect, effect, last)`."""
    parts: list[Part] = [part for effect in effects for part in (effect, ",")]
    return fitted(place, 0 if effects else level, *parts, *last)


def straighten_control(code: Code) -> Iterator[Plan]:
    """An `if` that went one way, or a loop that ran at most once, gives way to what ran."""
    if (trace := code.trace) is None:
        return
    for choice in code.find(If):
        branches = [b for b in (choice.then, choice.otherwise) if b]
        ran = [branch for branch in branches if branch not in trace.idle]
        seen = trace.values.get(choice.condition)
        one_way = len(ran) < len(branches) or (seen is not None and not seen.varies)
        if choice in trace.idle or not one_way:
            continue
        effects = [part for e in _effects(choice.condition, trace) for part in (e, ";")]
        if effects:
            yield reshape(choice, "{", *effects, *ran, "}")
        else:
            yield keep_branch(choice, ran[0]) if ran else remove_statement(choice)
    for loop in code.find(Loop):
        if loop not in trace.idle and loop.body in trace.idle:
            keeps_start = loop.start and not isinstance(loop.start, Declaration)
            yield (
                reshape(with_pragmas(loop), loop.start)
                if loop.start and keeps_start
                else remove_statement(loop)
            )
        elif loop.body in trace.once:
            yield run_once(loop)
            yield run_once(loop, with_step=True)


def _observed(code: Code) -> Iterator[tuple[Expression, Values]]:
    for place in value_places(code) if code.trace else ():
        inner = bare(place)
        seen = code.trace and (code.trace.values.get(inner) or code.trace.values.get(place))
        if seen and not (
            isinstance(inner, Literal) or must_be_constant(place) or is_discarded(place)
        ):
            yield place, seen


def replace_by_values(code: Code) -> Iterator[Plan]:
    """Replaces an expression that always had one value with that value, after its side effects."""
    if (trace := code.trace) is None:
        return
    for place, seen in _observed(code):
        effects = _effects(bare(place), trace)
        parts = None if seen.varies or effects == [bare(place)] else constant_for(place, seen.last)
        if (
            parts
            and (plan := reshape(place, *_sequence(place, effects, POSTFIX, *parts))).gain >= 0
        ):
            yield plan
    for place in filter(is_discarded, value_places(code)):
        effects = _effects(place, trace)
        if effects and not _is_sequence(place, effects):
            yield reshape(place, *_sequence(place, effects[:-1], 0, effects[-1]))


def replace_by_last_values(code: Code) -> Iterator[Plan]:
    """Replaces an expression with the last value that it had, and drops its side effects."""
    for place, seen in _observed(code):
        if (seen.varies or not is_pure(place)) and (parts := constant_for(place, seen.last)):
            yield replace(place, *parts)


def _is_sequence(node: Expression, effects: list[Expression]) -> bool:
    """Whether the expression is nothing but its effects with commas between them."""
    return len(span(node)) <= sum(len(span(effect)) + 1 for effect in effects)


def replace_prefixes(code: Code) -> Iterator[Plan]:
    """Drops the first part of a function. Its variables start with the values that it left."""
    if (trace := code.trace) is None:
        return
    for function in code.find(Function):
        items = function.body.items
        steps = [i for i, item in enumerate(items) if is_removable(item)]
        splits = {len(steps) * eighths // 8 for eighths in (7, 6, 4) if len(steps) >= 4}
        for split in (items[steps[position]] for position in sorted(splits, reverse=True)):
            plans = [remove_statement(items[i]) for i in steps if items[i].end <= split.first]
            declared = (d for d in items if isinstance(d, Declaration) and d.end <= split.first)
            for symbol in (symbol for node in declared for symbol in declared_in(node)):
                later = (u for u in references(symbol) or () if u.first >= split.first)
                seen = next(filter(None, map(trace.values.get, later)), None)
                if seen and isinstance(symbol.type, Scalar) and symbol.type.space != "local":
                    declarator = declarator_of(symbol)
                    value = initial_value(symbol.type, seen.first[0])
                    plans.append(reshape(declarator, without_initializer(declarator), "=", value))
            yield Plan(span(function.body), together(plans).rewrites)


def replace_by_work_item_ids(code: Code) -> Iterator[Plan]:
    """Assigns the work-item's id where a number varied, as many bugs need only that."""
    launches = code.case.launches
    if code.trace is None or all(launch.global_size[0] == 1 for launch in launches):
        return
    is_grouped = any(launch.local_size[:1] != (1,) for launch in launches)
    name = "get_local_id" if is_grouped else "get_global_id"
    for place in value_places(code):
        values, parent = code.trace.values.get(bare(place)), place.parent
        is_assigned = isinstance(parent, Declarator | Assignment) and len(span(place)) > 4
        if is_assigned and values and values.varies and is_integer(place.type):
            yield replace(place, name, "(", "0", ")")
