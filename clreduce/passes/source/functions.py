"""Passes that inline functions and change their signatures."""

from collections.abc import Iterator
from itertools import pairwise

from clreduce.graphs import reachable
from clreduce.passes.support.code import Code
from clreduce.passes.support.constants import constant_for
from clreduce.passes.support.places import PREFIX, fitted, is_discarded, is_pure, precedence
from clreduce.passes.support.plan import Part, Plan, copy, insert, replace, reshape, span, together
from clreduce.passes.support.removal import (
    add_parameters,
    as_statement,
    remove_declarator,
    returns_value,
    with_pragmas,
)
from clreduce.passes.support.scopes import (
    calls_of,
    declared_in,
    is_written,
    parameter_symbol,
    references,
    signatures_of,
)
from clreduce.syntax.operands import bare, clothed
from clreduce.syntax.spelling import name_of
from clreduce.syntax.tree import (
    Call,
    Declaration,
    Expression,
    ExpressionStatement,
    Function,
    Label,
    Loop,
    Name,
    Node,
    Return,
    Statement,
)
from clreduce.syntax.types import Handle, Pointer, Scalar, Vector

MOST_COPIES = 8
Changes = dict[range, list[Part]]

MOST_PROMOTED = 40
"""Among more functions, halving finds the one that matters sooner than promoting each."""


def _helpers(code: Code) -> Iterator[tuple[Function, list[Call]]]:
    for function in code.find(Function):
        calls = calls_of(function)
        count = len(function.parameters)
        if calls and all(len(c.arguments) == count and not function.contains(c) for c in calls):
            yield function, calls


def _removal(function: Function) -> Plan:
    declarators = function.declarator.symbol.declarations if function.declarator.symbol else []
    return together([remove_declarator(node) for node in declarators[::-1]])


def _inlinings(code: Code) -> Iterator[Plan]:
    for function, calls in _helpers(code):
        plans = [_inlined(code, function, call) for call in calls[:MOST_COPIES]]
        places = sorted((p.rewrites[0].tokens for p in plans if p), key=lambda place: place.start)
        apart = all(a.stop <= b.start for a, b in pairwise(places))
        if len(places) == len(calls) and apart:
            # Inlining copies code, so it must not share a batch with another that edits that code.
            plan = _removal(function).along_with(filter(None, plans))
            yield Plan(range(len(code.texts)), plan.rewrites)
        elif first := next(filter(None, plans), None):
            yield first


def inline_functions(code: Code) -> Iterator[Plan]:
    """Moves a function's body to where it is called."""
    return (plan for plan in _inlinings(code) if plan.gain > 0)


def inline_long_functions(code: Code) -> Iterator[Plan]:
    """Inlines a function even if that makes the program longer at first."""
    return (plan for plan in _inlinings(code) if plan.gain <= 0)


def _inlined(code: Code, function: Function, call: Call) -> Plan | None:
    match function.body.items:
        case [Return(value=Expression() as value)]:
            if plan := _inlined_expression(function, value, call):
                return plan
    return _inlined_statements(code, function, call)


def _converted(value: Expression, kind: object) -> list[Part]:
    """The value, with the conversion that passing it would have made."""
    value = bare(value)
    if isinstance(kind, Scalar | Vector) and kind != value.type:
        return [f"( ( {name_of(kind)} ) (", value, ") )"]
    return [value] if precedence(value) > PREFIX else ["(", value, ")"]


def _inlined_expression(function: Function, value: Expression, call: Call) -> Plan | None:
    changes: Changes = {}
    for parameter, argument in zip(function.parameters, call.arguments, strict=True):
        symbol = parameter_symbol(parameter)
        uses = references(symbol) if symbol else []
        if symbol and (uses is None or is_written(symbol)):
            return None
        if len(uses or ()) != 1 and not is_pure(argument):
            return None
        changes |= {span(use): _converted(argument, use.type) for use in uses or ()}
    place, returned = clothed(call), call.type
    body = copy(value, changes)
    if isinstance(returned, Scalar) and returned != value.type and not is_discarded(place):
        return replace(place, *fitted(place, PREFIX, f"( {returned.name} ) (", *body, ")"))
    return replace(place, *fitted(place, precedence(value), *body))


def _inlined_statements(code: Code, function: Function, call: Call) -> Plan | None:
    """The body goes before the call's statement, and its last `return` gives the call's value."""
    statement = _host_statement(call)
    caller = call.enclosing(Function)
    if statement is None or caller is None:
        return None
    changes = _renamings(code, function, caller, call.first)
    parts = _bindings(function, call, changes)
    items = function.body.items
    last = items[-1] if items and isinstance(items[-1], Return) else None
    early = [node for node in function.body.find(Return) if node is not last]
    exit_label = code.fresh_name(f"end_{call.first}")
    changes |= {span(node): [f"goto {exit_label} ;"] for node in early}
    parts += copy(
        range(function.body.first + 1, (last.first if last else function.end - 1)), changes
    )
    parts += [f"{exit_label} : ;"] if early else []
    value = copy(last.value, changes) if isinstance(last, Return) and last.value else None
    if isinstance(statement, ExpressionStatement) and statement.expression is clothed(call):
        return replace(statement, *as_statement(statement, *parts, *(value or ()), ";"))
    if value is None:
        return None
    rest = copy(with_pragmas(statement), {span(call): ["(", *value, ")"]})
    return replace(with_pragmas(statement), *as_statement(statement, *parts, *rest))


def _host_statement(call: Call) -> Node | None:
    statement, loop = call.enclosing(Statement), call.enclosing(Loop)
    if loop and statement is loop.start:
        statement = loop
    if isinstance(statement, Declaration | Loop) and any(
        name.symbol and statement.contains(name.symbol.declarations[0]) for name in call.find(Name)
    ):
        return None
    return statement


def _renamings(code: Code, function: Function, caller: Function, suffix: int) -> Changes:
    taken = set(code.texts[caller.first : caller.end])
    many_copies = len(calls_of(function) or ()) > 1
    labels = [label.symbol for label in function.find(Label) if label.symbol]
    changes: Changes = {}
    for symbol in (*declared_in(function), *labels):
        if symbol.role != "function" and (many_copies or symbol.name in taken):
            name = code.fresh_name(f"{symbol.name}_{suffix}")
            changes |= {span(token): [name] for token in symbol.mentions}
    return changes


def _bindings(function: Function, call: Call, changes: Changes) -> list[Part]:
    """A variable for each parameter, except where the argument can simply take its place."""
    parts: list[Part] = []
    for parameter, argument in zip(function.parameters, call.arguments, strict=True):
        symbol = parameter_symbol(parameter)
        if symbol is None or not symbol.uses:
            parts += [] if is_pure(argument) else [argument, ";"]
        elif isinstance(symbol.type, Handle) or (
            len(span(argument)) == 1 and symbol.type == argument.type and not is_written(symbol)
        ):
            changes |= {span(use): [argument] for use in symbol.uses}
        elif parameter.declarators[0].dimensions:
            name = changes.get(span(symbol.mentions[0]), [symbol.name])
            parts += [parameter.specifiers, "*", *name, "=", argument, ";"]
        else:
            parts += [*copy(parameter, changes), "=", argument, ";"]
    return parts


def _returning_nothing(code: Code, function: Function) -> Plan:
    plans = []
    for declarator in signatures_of(function)[::-1]:
        assert declarator.parent and declarator.name_at is not None
        plans.append(replace(range(declarator.parent.first, declarator.name_at), "void"))
    for statement in function.body.find(Return):
        if statement.value and statement is function.body.items[-1]:
            plans.append(reshape(statement, statement.value, ";"))
        elif statement.value:
            plans.append(replace(statement.value))
    return together(plans)


def return_nothing(code: Code) -> Iterator[Plan]:
    """`int f() { return e; }` becomes `void f() { e; }`, and its calls give 0."""
    uncalled = [(f, list[Call]()) for f in code.find(Function) if calls_of(f) == []]
    for function, calls in (*_helpers(code), *uncalled):
        used = [call for call in calls if not is_discarded(call)]
        zeros = [constant_for(call, [0]) for call in used]
        if returns_value(function) and None not in zeros:
            yield _returning_nothing(code, function).along_with(
                reshape(call, "(", call, ",", *(zero or ()), ")")
                for call, zero in zip(used, zeros, strict=True)
            )


def promote_to_kernel(code: Code) -> Iterator[Plan]:
    """Where nothing is launched, a helper becomes the kernel, and its callers go."""
    if code.kernel_steps or len(code.unit.find(Function)) > MOST_PROMOTED:
        return
    for function in code.find(Function):
        if function.is_kernel or not all(map(_suits_a_kernel, function.parameters)):
            continue
        needed = reachable(code.unit.graph, [function])
        others = [item for item in code.find(Function) if item not in needed]
        plan = _returning_nothing(code, function).along_with(map(_removal, others))
        signatures = (node.parent for node in signatures_of(function) if node.parent)
        plan = plan.along_with(insert(node.first, "kernel") for node in signatures)
        plan = plan.along_with(
            insert(parameter.first, "global")
            for node in signatures_of(function)
            for parameter in node.parameters or ()
            if isinstance(kind := parameter.declarators[0].type, Pointer) and not kind.target.space
        )
        yield Plan(range(len(code.texts)), plan.rewrites)


def merge_functions(code: Code) -> Iterator[Plan]:
    """Moves the body of a function that nothing calls into a kernel."""
    named = {step.kernel for _, step in code.kernel_steps}
    for function in code.find(Function):
        hosts = [k for k in code.unit.kernels if k is not function and calls_of(k) == []]
        if calls_of(function) != [] or function.name in named or not hosts:
            continue
        host = hosts[-1]
        if any(item.first > host.first for item in code.unit.graph[function]):
            continue
        changes = _renamings(code, function, host, function.first)
        for statement in function.body.find(Return):
            changes |= {span(statement.first): []}
        handles = [p for p in function.parameters if _is_handle(p) and host.name not in named]
        others = (p for p in function.parameters if p not in handles)
        variables = [part for parameter in others for part in (*copy(parameter, changes), ";")]
        plan = _removal(function).along_with(
            [add_parameters(code, host, *(copy(handle, changes) for handle in handles))]
            if handles
            else []
        )
        body = copy(range(function.body.first + 1, function.end - 1), changes)
        plan += insert(host.end - 1, *variables, *body)
        yield Plan(range(len(code.texts)), plan.rewrites)


def _is_handle(parameter: Declaration) -> bool:
    """An image or a sampler cannot be an ordinary variable."""
    return any(isinstance(declarator.type, Handle) for declarator in parameter.declarators)


def _suits_a_kernel(parameter: Declaration) -> bool:
    kind = parameter.declared_type
    if isinstance(kind, Pointer):
        return not isinstance(kind.target, Pointer)
    return kind is not None and kind != Scalar("bool")
