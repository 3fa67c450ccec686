"""Questions about where an expression stands, and what may stand there instead."""

from clreduce.passes.support.plan import Part
from clreduce.syntax.language import builtin
from clreduce.syntax.operands import bare, called_builtin, clothed
from clreduce.syntax.tree import (
    Assignment,
    Attribute,
    Binary,
    Call,
    CaseLabel,
    Cast,
    Conditional,
    Declarator,
    Designated,
    Expression,
    ExpressionStatement,
    If,
    Index,
    InitializerList,
    Loop,
    Member,
    Name,
    Node,
    Opaque,
    Parenthesized,
    Return,
    SizeOf,
    Unary,
    VectorLiteral,
)
from clreduce.syntax.typecheck.arithmetic import PRECEDENCE
from clreduce.syntax.types import Array, Pointer, Scalar, Type, Vector

_BINARY = {",": 0} | {operator: 2 + level for operator, level in PRECEDENCE.items()}
ASSIGNMENT, CONDITIONAL, PREFIX, POSTFIX = 1, 2, 13, 14
SUM = _BINARY["+"]


def precedence(expression: Expression) -> int:
    match expression:
        case Binary():
            return _BINARY[expression.operator]
        case Assignment():
            return ASSIGNMENT
        case Conditional():
            return CONDITIONAL
        case Unary(postfix=False) | Cast() | SizeOf() | VectorLiteral():
            return PREFIX
    return POSTFIX


def demanded(place: Expression) -> int:
    """The least precedence that an expression needs to stand in this place."""
    match parent := place.parent:
        case Binary():
            return _BINARY[parent.operator] + (place is parent.right)
        case Assignment():
            return PREFIX if place is parent.target else ASSIGNMENT
        case Conditional():
            return 0 if place is parent.then else CONDITIONAL + (place is parent.condition)
        case Unary(postfix=False) | Cast() | SizeOf():
            return PREFIX
        case Unary() | Member():
            return POSTFIX
        case Index():
            return POSTFIX if place is parent.base else 0
        case Call() | VectorLiteral() | InitializerList() | Declarator() | Designated():
            return ASSIGNMENT
        case CaseLabel():
            return CONDITIONAL
    return 0


def fitted(place: Expression, level: int, *parts: Part) -> tuple[Part, ...]:
    """The parts, which make an expression of that precedence, in parentheses if they need them."""
    return ("(", *parts, ")") if level < demanded(place) else parts


def builtin_group(call: Node | None) -> str | None:
    """The kind of built-in function that this node calls, if it calls one."""
    if isinstance(call, Call) and isinstance(call.callee, Name) and call.callee.symbol is None:
        known = builtin(call.callee.name)
        return known.group if known else "unknown"
    return None


def has_own_effect(node: Node) -> bool:
    if isinstance(node, Call):
        known = called_builtin(node)
        return not (known and known.pure)
    is_step = isinstance(node, Unary) and node.operator in ("++", "--")
    return is_step or isinstance(node, Assignment | Opaque)


def is_pure(node: Node) -> bool:
    return not any(map(has_own_effect, node.walk()))


def needs_object(place: Expression) -> bool:
    """Whether what stands here is written to or has its address taken."""
    match parent := place.parent:
        case Assignment():
            return place is parent.target
        case Unary():
            return parent.operator in ("++", "--", "&")
        case Parenthesized() | Member(arrow=False):
            return needs_object(parent)
        case Index() if place is parent.base and not isinstance(place.type, Pointer):
            return needs_object(parent)
    return False


def is_value(place: Expression) -> bool:
    """Whether any other value of its type could stand here."""
    parent = clothed(place).parent
    if isinstance(place, InitializerList | Designated | Opaque) or needs_object(place):
        return False
    if isinstance(parent, Call) and bare(parent.callee) is bare(place):
        return False
    return not isinstance(parent, Attribute | Opaque)


def is_discarded(place: Expression) -> bool:
    match parent := place.parent:
        case ExpressionStatement():
            return True
        case Loop():
            return place is parent.step
        case Parenthesized():
            return is_discarded(parent)
        case Binary(operator=","):
            return place is parent.left or is_discarded(parent)
    return False


def is_tested(place: Expression) -> bool:
    """Whether it only matters if this is zero."""
    place = clothed(place)
    return isinstance(place.parent, If | Loop) and place is place.parent.condition


def is_converted(place: Expression) -> bool:
    """Whether the value is converted to a type that does not depend on it."""
    place = clothed(place)
    match parent := place.parent:
        case Assignment():
            return parent.operator == "=" and place is parent.value
        case Call():
            return builtin_group(parent) is None
        case Declarator():
            return place is parent.initializer
        case InitializerList():
            return not isinstance(place.type, Vector)
        case Index():
            return place is parent.index and is_integer(place.type)
    return isinstance(parent, Return | Cast | Designated)


def must_be_constant(place: Expression) -> bool:
    """Whether this is part of an array's length, a case label or an enumerator."""
    top = place
    while isinstance(top.parent, Expression):
        top = top.parent
    if isinstance(top.parent, Declarator):
        symbol = top.parent.symbol
        return top is not top.parent.initializer or bool(symbol and symbol.role == "enumerator")
    return isinstance(top.parent, CaseLabel | Attribute)


def is_integer(kind: Type | None) -> bool:
    return isinstance(kind, Scalar) and not kind.is_float


def as_value(kind: Type | None) -> Type | None:
    return Pointer(kind.element) if isinstance(kind, Array) else kind


def fits(kind: Type | None, place: Expression) -> bool:
    """Whether a value of this type could stand here. What is unknown gets the benefit."""
    kind, wanted = as_value(kind), as_value(place.type)
    if kind is None or wanted is None or is_discarded(place):
        return True
    if is_tested(place):
        return isinstance(kind, Scalar | Pointer)
    if isinstance(kind, Pointer) and isinstance(wanted, Pointer):
        return points_alike(kind, wanted)
    if kind == wanted or not isinstance(kind, Scalar):
        return kind == wanted
    if isinstance(clothed(place).parent, Index):
        return is_integer(kind) and is_integer(wanted)
    if is_converted(place):
        return isinstance(wanted, Scalar | Vector)
    # Built-in functions are overloaded, and a vector takes only scalars of a lower rank.
    if not isinstance(wanted, Scalar) or _meets_overloads(place):
        return False
    return kind.is_float <= wanted.is_float


def points_alike(given: Pointer, wanted: Pointer) -> bool:
    """Whether `given` converts to `wanted` with no cast."""
    a, b = given.target, wanted.target
    if a != b or (a.space or "private") != (b.space or "private"):
        return False
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        return a.qualifiers <= b.qualifiers and points_alike(a, b) and points_alike(b, a)
    return a.qualifiers <= b.qualifiers


def _meets_overloads(place: Expression) -> bool:
    """Whether the type of this value decides, through arithmetic, between overloads."""
    while isinstance(parent := place.parent, Parenthesized | Unary | Binary | Conditional):
        if isinstance(parent.type, Vector):
            return True
        place = parent
    return builtin_group(place.parent) not in (None, "work-item")
