"""Rewrites that give a value a detour: through a cast, or through a temporary."""

from collections.abc import Iterator

from clreduce.passes.support.places import (
    has_own_effect,
    is_discarded,
    is_pure,
    is_value,
    must_be_constant,
)
from clreduce.passes.support.removal import is_listed
from clreduce.syntax.operands import bare
from clreduce.syntax.tree import (
    Binary,
    Conditional,
    Declaration,
    Expression,
    ExpressionStatement,
    Function,
    If,
    Index,
    Literal,
    Member,
    Name,
    Node,
    Parenthesized,
    Return,
    SizeOf,
    Statement,
    Switch,
)
from clreduce.syntax.types import Pointer, Scalar, Vector
from clreduce.syntax.unit import Unit
from clreduce.workarounds.rewrites.plan import Plan, after, before, fresh, instead, plan
from clreduce.workarounds.rewrites.syntax import (
    declaration,
    is_automatic,
    is_clause,
    preceded,
    shape_of,
)


def cast_vector(unit: Unit) -> Iterator[Plan]:
    """`v.xyz.hi` becomes `((float3)(v.xyz)).hi`, which picks from a value and not from `v`."""
    for node in unit.find(Expression):
        if isinstance(node, Member | Index) and isinstance(node.base.type, Vector):
            base, kind = node.base, declaration(node.base.type, "")
            if is_value(node) and not isinstance(bare(base), Name):
                steps = before(base, f"(({kind})("), after(base, "))")
                yield plan(base.end - 1, _shape(base), *steps)


def temporary(unit: Unit) -> Iterator[Plan]:
    """`f(a + b);` becomes `int tmp = a + b; f(tmp);`."""
    return _temporaries(unit)


def volatile_temporary(unit: Unit) -> Iterator[Plan]:
    """`f(a + b);` becomes `volatile int tmp = a + b; f(tmp);`."""
    return _temporaries(unit, "volatile")


def _temporaries(unit: Unit, *qualifiers: str) -> Iterator[Plan]:
    for node in unit.find(Expression):
        is_plain = isinstance(node, Name | Literal | Parenthesized) or is_discarded(node)
        if not is_plain and unit.constant(node) is None and is_pure(node):
            yield from _through(unit, node, "tmp", *qualifiers)


def volatile_literal(unit: Unit) -> Iterator[Plan]:
    """`a + b` becomes `(volatile int){a + b}`: a temporary that fits into any macro."""
    for node in unit.find(Expression):
        is_plain = isinstance(node, Name | Literal | Parenthesized) or is_discarded(node)
        if is_plain or not (isinstance(node.type, Scalar | Vector | Pointer) and is_value(node)):
            continue
        statement, kind = node.enclosing(Statement), declaration(node.type, "", "volatile")
        is_list = isinstance(node, Binary) and node.operator == ","
        if not (kind and node.enclosing(Function)) or is_list or node.enclosing(SizeOf):
            continue
        declared = statement.declarators if isinstance(statement, Declaration) else []
        is_static = not all(each.symbol and is_automatic(each.symbol) for each in declared)
        if unit.constant(node) is None and not (is_static or must_be_constant(node)):
            steps = before(node, f"({kind}){{"), after(node, "}")
            yield plan(node.end - 1, _shape(node), *steps)


def volatile_selector(unit: Unit) -> Iterator[Plan]:
    """`switch (a & 3)` becomes `volatile int selector = a & 3; switch (selector)`. So for `if`."""
    for condition in (
        *(s.condition for s in unit.find(Switch)),
        *(s.condition for s in unit.find(If)),
    ):
        yield from _through(unit, condition, "selector", "volatile")


def _through(unit: Unit, value: Expression, name: str, *qualifiers: str) -> Iterator[Plan]:
    if not (isinstance(value.type, Scalar | Vector | Pointer) and is_value(value)):
        return
    statement, declared = _statement_of(value), declaration(value.type, fresh(name), *qualifiers)
    if statement and declared and not (isinstance(value, Binary) and value.operator == ","):
        # A macro that is used twice in a block must not declare the name twice.
        is_shared = unit.view.excerpt(statement.first, statement.first + 1) is None
        braced = is_shared and not isinstance(statement, Declaration)
        steps = preceded(statement, f"{declared} = ", value, ";", braced=braced)
        yield plan(value.end - 1, _shape(value), *steps, instead(value, fresh(name)))


def _statement_of(value: Expression) -> Statement | None:
    """The statement that always computes the value, and may do so before anything else."""
    statement = value.enclosing(Statement)
    if statement is None or not value.enclosing(Function) or must_be_constant(value):
        return None
    whole: Node = value
    while (parent := whole.parent) and parent is not statement:
        is_lazy = isinstance(parent, Binary) and parent.operator in ("&&", "||", ",")
        if isinstance(parent, SizeOf) or (
            (is_lazy or isinstance(parent, Conditional)) and whole is not parent.children[0]
        ):
            return None
        whole = parent
    if any(
        has_own_effect(n) and not (n.contains(value) or value.contains(n)) for n in whole.walk()
    ):
        return None
    if isinstance(statement, Declaration):
        symbol = statement.declarators[0].symbol if statement.declarators else None
        is_first = symbol and whole is statement.declarators[0] and is_automatic(symbol)
        names = (name.symbol for name in value.find(Name))
        return statement if is_first and is_listed(statement) and symbol not in names else None
    is_simple = isinstance(statement, ExpressionStatement | If | Switch | Return)
    return statement if is_simple and not is_clause(statement) else None


def _shape(value: Expression) -> tuple[str, ...]:
    node, user = bare(value), next(a for a in value.ancestors() if not isinstance(a, Parenthesized))
    kinds = type(node).__name__, getattr(node, "operator", ""), type(user).__name__
    is_swizzled = isinstance(user, Member) and user.symbol is None
    return *kinds, shape_of(node.type), getattr(user, "name", "") if is_swizzled else ""
