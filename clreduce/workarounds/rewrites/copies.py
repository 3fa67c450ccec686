"""Rewrites that spell out the copy of a struct, a union or a vector."""

from collections.abc import Callable, Iterator

from clreduce.passes.support.places import POSTFIX, is_pure, precedence
from clreduce.passes.support.removal import is_listed
from clreduce.passes.support.scopes import declaration_of, declarator_of
from clreduce.syntax.operands import bare
from clreduce.syntax.spelling import name_of
from clreduce.syntax.tree import (
    Assignment,
    Expression,
    ExpressionStatement,
    Index,
    Member,
    Name,
    Node,
    Unary,
)
from clreduce.syntax.types import Array, Pointer, Struct, Type, Vector
from clreduce.syntax.unit import Unit
from clreduce.workarounds.rewrites.plan import Plan, after, fresh, instead, plan
from clreduce.workarounds.rewrites.syntax import (
    assignable,
    is_automatic,
    is_clause,
    is_stable,
    shape_of,
    variables,
)

_MOST_FIELDS = 16
_Parts = list[str | Node]
_Spelling = Callable[[Expression | str, Struct, Expression], _Parts | None]
"""The statements for a target, its type and a source."""


def copy_by_field(unit: Unit) -> Iterator[Plan]:
    """`a = b;` becomes `a.x = b.x; a.y = b.y;`."""
    return _copies(unit, _by_field)


def copy_by_byte(unit: Unit) -> Iterator[Plan]:
    """`a = b;` becomes a loop over the bytes."""
    return _copies(unit, lambda target, kind, source: _by_byte(target, kind, source, ""))


def copy_by_volatile_byte(unit: Unit) -> Iterator[Plan]:
    """The same through volatile pointers, as an optimiser may turn the loop back into a copy."""
    return _copies(unit, lambda target, kind, source: _by_byte(target, kind, source, "volatile"))


def assign_by_lane(unit: Unit) -> Iterator[Plan]:
    """`*p = a;` becomes `{ int2 lanes = a; (*p).s0 = lanes.s0; (*p).s1 = lanes.s1; }`."""
    for statement in unit.find(ExpressionStatement):
        copy = statement.expression
        if not (isinstance(copy, Assignment) and copy.operator == "=") or is_clause(statement):
            continue
        target, kind, lanes = copy.target, copy.target.type, fresh("lanes")
        # The fourth lane of three, as in `v.xyz.hi`, has no name.
        is_padded = any(each.name in ("hi", "odd") for each in target.find(Member))
        if not isinstance(kind, Vector) or kind.width > 4 or is_padded or not is_pure(copy.value):
            continue
        if _is_object(target) and _has_fixed_address(target):
            parts: _Parts = [f"{{ {name_of(kind)} {lanes} = ", copy.value, ";"]
            for lane in "xyzw"[: kind.width]:
                parts += [" ", *_postfix(target), f".{lane} = {lanes}.{lane};"]
            yield plan(statement.first, type(target).__name__, instead(statement, *parts, " }"))


def _copies(unit: Unit, spelling: _Spelling) -> Iterator[Plan]:
    for statement in unit.find(ExpressionStatement):
        copy = statement.expression and bare(statement.expression)
        if not isinstance(copy, Assignment) or is_clause(statement):
            continue
        kind = copy.target.type
        if not (isinstance(kind, Struct) and _is_object(copy.target) and _is_object(copy.value)):
            continue
        if parts := spelling(copy.target, kind, copy.value):
            whole = parts if is_listed(statement) else ["{ ", *parts, " }"]
            yield plan(statement.first, shape_of(kind), instead(statement, *whole))
    for symbol in filter(is_automatic, variables(unit)):
        source, kind = declarator_of(symbol).initializer, symbol.type
        if not (isinstance(kind, Struct) and source and _is_object(source)):
            continue
        if (steps := assignable(unit, symbol)) and (parts := spelling(symbol.name, kind, source)):
            copying = after(declaration_of(symbol), "\n", *parts)
            yield plan(source.first, shape_of(kind), *steps, copying)


def _is_object(expression: Expression) -> bool:
    """Whether it has an address, and finding that has no effect."""
    node = bare(expression)
    if isinstance(node, Member) and not node.arrow:
        return _is_object(node.base)
    is_pointed_to = isinstance(node, Unary) and node.operator == "*"
    return (is_pointed_to or isinstance(node, Name | Member | Index)) and is_pure(node)


def _has_fixed_address(expression: Expression | str) -> bool:
    """Whether no part of the copy can move it, as it would in `*p = *p->next`."""
    node = expression if isinstance(expression, str) else bare(expression)
    match node:
        case Member(arrow=False):
            return _has_fixed_address(node.base)
        case Member(base=pointer) | Unary(operand=pointer):
            return _is_fixed(pointer)
        case Index():
            is_array = not isinstance(node.base.type, Pointer)
            is_fixed = _has_fixed_address(node.base) if is_array else _is_fixed(node.base)
            return is_fixed and _is_fixed(node.index)
    return True


def _is_fixed(value: Expression) -> bool:
    return is_stable(value, value) and not any(
        isinstance(n.type, Struct | Vector) for n in value.find(Name)
    )


def _by_field(target: Expression | str, kind: Struct, source: Expression) -> _Parts | None:
    if kind.members.is_union or not (_has_fixed_address(target) and _has_fixed_address(source)):
        return None
    fields = list(_fields(kind, "", 0))
    if len(fields) > _MOST_FIELDS or not all(name for name, _ in kind.members.fields):
        return None
    parts: _Parts = []
    for loops, path in fields:
        parts += ["\n", loops, *_postfix(target), f"{path} = ", *_postfix(source), f"{path};"]
    return parts[1:]


def _fields(kind: Type, path: str, depth: int) -> Iterator[tuple[str, str]]:
    """The loops and the path that lead to each part. A union is copied whole."""
    if isinstance(kind, Array):
        i = fresh("i" * (depth + 1))
        for loops, inner in _fields(kind.element, f"{path}[{i}]", depth + 1):
            yield f"for (int {i} = 0; {i} < {kind.length}; {i}++) {loops}", inner
    elif isinstance(kind, Struct) and not kind.members.is_union and all(dict(kind.members.fields)):
        for name, field in kind.members.fields:
            yield from _fields(field, f"{path}.{name}", depth)
    else:
        yield "", path


def _postfix(expression: Expression | str) -> _Parts:
    is_tight = isinstance(expression, str) or precedence(expression) == POSTFIX
    return [expression] if is_tight else ["(", expression, ")"]


def _by_byte(target: Expression | str, kind: Struct, source: Expression, qualifier: str) -> _Parts:
    def bytes_of(of: Type | None, *words: str) -> str:
        own = qualifier or ("volatile" if of and "volatile" in of.qualifiers else "")
        return " ".join(filter(None, (of.space if of else "", *words, own, "uchar *")))

    to, origin, i = fresh("to"), fresh("from"), fresh("i")
    written, read = bytes_of(kind), bytes_of(source.type, "const")
    return [
        *(f"{{ {written}{to} = ({written})&", target, ";\n"),
        *(f"  {read}{origin} = ({read})&", source, ";\n"),
        *(
            f"  for (size_t {i} = 0; {i} < sizeof(",
            target,
            f"); {i}++) {to}[{i}] = {origin}[{i}]; }}",
        ),
    ]
