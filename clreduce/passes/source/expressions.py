"""Passes that make expressions smaller."""

from collections import defaultdict
from collections.abc import Iterator

from clreduce.passes.support.code import Code
from clreduce.passes.support.constants import constant_for, plain
from clreduce.passes.support.places import (
    PREFIX,
    SUM,
    builtin_group,
    demanded,
    fits,
    fitted,
    is_discarded,
    is_integer,
    is_tested,
    is_value,
    must_be_constant,
    needs_object,
    precedence,
)
from clreduce.passes.support.plan import Plan, replace, reshape, span
from clreduce.passes.support.scopes import is_visible
from clreduce.syntax.operands import bare, clothed
from clreduce.syntax.tree import (
    Assignment,
    Binary,
    Call,
    CaseLabel,
    Expression,
    ExpressionStatement,
    Function,
    Index,
    InitializerList,
    Literal,
    Member,
    Name,
    Node,
    Parenthesized,
    SizeOf,
    Symbol,
    Unary,
)
from clreduce.syntax.typecheck.conversions import INT
from clreduce.syntax.types import Array, Pointer, Scalar, Void


def value_places(code: Code) -> Iterator[Expression]:
    """Each place where a value is read, with the parentheses around it."""
    for place in code.find(Expression):
        if clothed(place) is place and is_value(place) and not _is_fence(place):
            yield place


def _is_fence(place: Expression) -> bool:
    """`barrier(0)` is no shorter than the real thing, and only raises questions."""
    return builtin_group(place.parent) == "sync"


def _operands(node: Node) -> Iterator[Expression]:
    for child in node.children:
        if isinstance(child, Expression) and not (isinstance(node, Call) and child is node.callee):
            yield bare(child)


def _fitting_operands(node: Expression, place: Expression) -> Iterator[Expression]:
    """The outermost parts of `node` that could stand in the place."""
    for operand in _operands(node):
        if not isinstance(operand, InitializerList) and fits(operand.type, place):
            yield operand
        else:
            yield from _fitting_operands(operand, place)


def keep_one_operand(code: Code) -> Iterator[Plan]:
    """`a + f(b)` becomes `a` or `f(b)`, and `f(b)` becomes `b`."""
    for place in code.find(Expression):
        if clothed(place) is not place or not is_value(place) or isinstance(bare(place), SizeOf):
            continue
        for operand in _fitting_operands(bare(place), place):
            # A lone name or number does nothing, which removing the statement has tried.
            idle = isinstance(place.parent, ExpressionStatement) and len(span(operand)) == 1
            if not idle and not isinstance(operand.type, Void):
                yield reshape(place, *fitted(place, precedence(operand), operand))


def replace_by_constants(code: Code) -> Iterator[Plan]:
    """Replaces an expression with 0 or 1."""
    for place in value_places(code):
        if isinstance(bare(place), Literal) or is_discarded(place) or must_be_constant(place):
            continue
        for value in _plain_values(place):
            if parts := constant_for(place, [value]):
                yield replace(place, *parts)


def _plain_values(place: Expression) -> tuple[int, ...]:
    parent = place.parent
    if isinstance(parent, Binary | Assignment) and parent.operator[0] in "/%":
        return (1,)
    # A constant condition is the same as keeping one branch.
    return () if is_tested(place) else (0, 1)


def replace_by_variables(code: Code) -> Iterator[Plan]:
    """Replaces an expression with a parameter or variable of a fitting type."""
    variables: dict[Function | None, list[Symbol]] = defaultdict(list)
    for symbol in code.symbols("parameter", "variable"):
        if symbol.uses or symbol.role == "parameter":
            variables[symbol.declarations[0].enclosing(Function)].append(symbol)
    for place in code.find(Expression):
        if clothed(place) is not place or len(span(place)) < 2 or must_be_constant(place):
            continue
        if is_discarded(place) or _is_fence(place) or not (function := place.enclosing(Function)):
            continue
        if not is_value(place) and not isinstance(place.parent, Assignment):
            continue
        inside = {name.symbol for name in place.find(Name)}
        offers = (s for s in variables[function] if s not in inside and _can_stand(s, place))
        for _, symbol in zip(range(2), offers, strict=False):
            yield replace(place, symbol.name)


def _can_stand(symbol: Symbol, place: Expression) -> bool:
    if symbol.type is None or symbol.declarations[0].end > place.first:
        return False
    if needs_object(place):
        writable = "const" not in symbol.type.qualifiers and not isinstance(symbol.type, Array)
        return writable and symbol.type == place.type and is_visible(symbol, place)
    return fits(symbol.type, place) and is_visible(symbol, place)


def fold_constants(code: Code) -> Iterator[Plan]:
    """`2 * 8` becomes `16`."""
    folded: Expression | None = None
    for place in reversed(list(value_places(code))):
        if len(span(place)) < 2 or (folded and folded.contains(place)):
            continue
        value = code.unit.constant(place) if isinstance(place.type, Scalar) else None
        if value is not None and (parts := constant_for(place, [value])):
            folded = place
            yield replace(place, *parts)


_ROUND = (2, 1 << 8, 1 << 16, 1 << 32)


def simplify_literals(code: Code) -> Iterator[Plan]:
    """Replaces a number with 0, 1 or a power of two, or spells it more briefly."""
    for number in code.find(Literal):
        text, place = code.texts[number.first], clothed(number)
        if number.value is None or text in ("0", "1") or not is_value(number):
            continue
        values: tuple[float, ...] = (*(_plain_values(place) or (1,)), number.value)
        if must_be_constant(number):
            values = (number.value,) if number.enclosing(CaseLabel) else (1, number.value)
        if isinstance(number.value, int) and len(values) > 1:
            # Where it matters which bytes are set, a round number is easier to read.
            values = (*values[:-1], *(n for n in _ROUND if 100 * n < number.value), number.value)
        spellings = [constant_for(number, [value]) for value in values]
        if isinstance(number.type, Scalar) and fits(INT, number):
            spellings[:0] = [(plain(value, number.type),) for value in values]
        for parts in dict.fromkeys(filter(None, spellings)):
            if len(str(parts[0])) <= len(text) and parts[0] != text:
                yield replace(number, *parts)


def remove_parentheses(code: Code) -> Iterator[Plan]:
    """Removes parentheses that change nothing."""
    for group in code.find(Parenthesized):
        if isinstance(group.parent, Parenthesized) or precedence(bare(group)) >= demanded(group):
            yield reshape(group, group.inner)


def simplify_operators(code: Code) -> Iterator[Plan]:
    """`*&a` becomes `a`, `a[0]` becomes `*a`, `a += b` becomes `a = b`, and the like."""
    for node in code.find(Expression):
        place = clothed(node)
        match node:
            case Unary(operator="*" | "&"):
                inner = bare(node.operand)
                if isinstance(inner, Unary) and {node.operator, inner.operator} == {"*", "&"}:
                    yield reshape(place, *fitted(place, precedence(inner.operand), inner.operand))
                elif isinstance(inner, Index) and node.operator == "&":
                    yield reshape(place, *fitted(place, SUM, inner.base, "+", inner.index))
            case Member():
                inner = bare(node.base)
                if isinstance(inner, Unary) and inner.operator == ("&" if node.arrow else "*"):
                    base = fitted(node.base, precedence(inner.operand), inner.operand)
                    yield reshape(node, *base, "." if node.arrow else "->", node.name)
                elif isinstance(inner, Index) and node.symbol and not node.arrow:
                    yield reshape(node, inner.base, "->", node.name)
            case Index() if isinstance(node.base.type, Array | Pointer):
                yield reshape(node, *fitted(node, PREFIX, "*", node.base))
            case Assignment() if node.operator != "=":
                yield replace(node.target.end, "=")


def increment_instead_of_store(code: Code) -> Iterator[Plan]:
    """`a = b` becomes `++a`.

    It comes late, as that needs a value in `a`, and so keeps earlier stores from going.
    """
    for node in code.find(Assignment):
        if isinstance(node.target.type, Pointer) or is_integer(node.target.type):
            yield reshape(node, *fitted(node, PREFIX, "++", node.target))


def store_instead_of_load(code: Code) -> Iterator[Plan]:
    """`a = *p;` becomes `*p = 0;`, which needs nothing to have been stored before."""
    for store in code.find(Assignment):
        load = bare(store.value)
        is_load = isinstance(load, Index) or (isinstance(load, Unary) and load.operator == "*")
        if not (is_load and is_discarded(store) and isinstance(load.type, Scalar)):
            continue
        if "const" not in load.type.qualifiers and load.type.space != "constant":
            yield reshape(store, load, "= 0")
