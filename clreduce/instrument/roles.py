"""What part each node plays when the program runs."""

from collections.abc import Iterator

from clreduce.instrument.conversions import converted_to
from clreduce.syntax.operands import bare, called_builtin
from clreduce.syntax.tree import (
    Assembly,
    Assignment,
    Attribute,
    Binary,
    Block,
    Call,
    CaseLabel,
    Cast,
    CompoundLiteral,
    Conditional,
    Declaration,
    Declarator,
    Designated,
    Expression,
    ExpressionStatement,
    Function,
    Index,
    Loop,
    Member,
    Name,
    Node,
    Opaque,
    Parenthesized,
    SizeOf,
    StatementExpression,
    Symbol,
    Unary,
    VectorLiteral,
)
from clreduce.syntax.typecheck.conversions import decayed
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Array, Handle, Pointer, Scalar, Struct, Type, Vector, Void
from clreduce.syntax.unit import Unit


def evaluated(unit: Unit) -> Iterator[Node]:
    """The nodes in functions, outer before inner, but for those that must stay constants."""
    stack: list[Node] = [function.body for function in reversed(unit.find(Function))]
    while stack:
        node = stack.pop()
        yield node
        stack += reversed(_evaluated_children(node))


def _evaluated_children(node: Node) -> list[Node]:
    if isinstance(node, Declaration):
        runs = isinstance(node.parent, Block | Loop)
        return [each for each in node.declarators if runs and _is_set_as_it_runs(each)]
    if isinstance(node, Declarator):
        return [node.initializer] if node.initializer and not _is_folded(node) else []
    if isinstance(node, Designated):
        return [node.value]
    if isinstance(node, SizeOf | CaseLabel | Assembly | Opaque):
        return []
    kept = (child for child in node.children if not isinstance(child, Attribute))
    return [child for child in kept if not (isinstance(node, Call) and _is_sampler(node, child))]


def _is_sampler(call: Call, argument: Node) -> bool:
    """Whether this is a constant number that stands for a sampler."""
    if not (isinstance(argument, Binary | Parenthesized) and isinstance(argument.type, Scalar)):
        return False
    if function := called_builtin(call):
        return function.name.startswith("read_image") and argument in call.arguments[1:-1]
    return converted_to(argument) == Handle("sampler_t")


def _is_set_as_it_runs(declarator: Declarator) -> bool:
    is_event = declarator.type == Handle("event_t") and declarator.initializer is not None
    return is_event or is_automatic(declarator.symbol)


def _is_folded(declarator: Declarator) -> bool:
    """Whether this is `const int n = 2 + 3`, with a use where clang needs a constant."""
    if not (declarator.symbol and declarator.type and "const" in declarator.type.qualifiers):
        return False
    return any(_needs_constant(use) for use in declarator.symbol.uses)


def _needs_constant(use: Node) -> bool:
    child = use
    for node in use.ancestors():
        if isinstance(node, Declarator):
            if node.initializer is not child or not is_automatic(node.symbol):
                return True
            return node.symbol is not None and use not in node.symbol.uses and _is_folded(node)
        if isinstance(node, CaseLabel | Attribute):
            return True
        child = node
    return False


def is_automatic(symbol: Symbol | None) -> bool:
    """Whether this is a variable in private memory that begins anew at its declaration."""
    if symbol is None or symbol.role != "variable" or not symbol.declarations:
        return False
    type = symbol.type
    while isinstance(type, Array) and not type.space:
        type = type.element
    declaration = symbol.declarations[0].parent
    return (
        isinstance(declaration, Declaration)
        and isinstance(declaration.parent, Block | Loop)
        and declaration.specifiers.words.isdisjoint(["static", "extern"])
        and (type is None or (type.space in ("", "private") and not isinstance(type, Handle)))
    )


def context(node: Node) -> tuple[Node | None, Node]:
    """What uses the node, beyond any parentheses, and its child that holds the node."""
    while isinstance(node.parent, Parenthesized):
        node = node.parent
    return node.parent, node


def element(type: Type | None) -> Scalar | None:
    """A scalar type itself, or that of a vector's lanes."""
    if isinstance(type, Vector):
        return type.element
    return type if isinstance(type, Scalar) else None


def is_pointer(expression: Expression) -> bool:
    return expression.type is not None and isinstance(decayed(expression.type), Pointer)


def is_component(node: Node) -> bool:
    """`v.xy` or `v[1]`, which has no address."""
    return isinstance(node, Member | Index) and isinstance(node.base.type, Vector)


def is_lane_by_arrow(node: Node) -> bool:
    """`p->x` for a pointer to a vector, which has no address either."""
    return isinstance(node, Member) and node.arrow and isinstance(pointee(node.base.type), Vector)


def is_lvalue(expression: Expression) -> bool:
    expression = outermost(expression)
    if isinstance(expression, Name):
        return expression.symbol is not None and expression.symbol.role in ("variable", "parameter")
    return is_indirect(expression)


def whole_of(part: Expression) -> Expression | None:
    """The `s` of `s.f`, and the array or vector of `a[i]`."""
    if isinstance(part, Member) and not part.arrow:
        return bare(part.base)
    if isinstance(part, Index) and isinstance(part.base.type, Array | Vector):
        return bare(part.base)
    return None


def outermost(part: Expression) -> Expression:
    """The `*p` of `(*p).a[1].f`."""
    part = bare(part)
    while whole := whole_of(part):
        part = whole
    return part


def is_indirect(node: Expression) -> bool:
    """`*p`, `p->f` or `p[i]`."""
    if isinstance(node, Unary):
        return node.operator == "*"
    return isinstance(node, Member | Index) and whole_of(node) is None


def use_of(node: Expression) -> str:
    """`read`, `write`, `update` or `address`: what becomes of the object that holds the node."""
    parent, child = context(node)
    if isinstance(parent, Member | Index) and whole_of(parent) is bare(node):
        return use_of(parent)
    if isinstance(parent, Assignment) and parent.target is child:
        return "write" if parent.operator == "=" else "update"
    if isinstance(parent, Unary) and parent.operator in ("++", "--", "&"):
        return "address" if parent.operator == "&" else "update"
    return "address" if isinstance(node.type, Array) else "read"


def is_value(node: Expression) -> bool:
    """Whether a call that gives the same value could stand in the node's place."""
    return not isinstance(node, Designated | Opaque) and use_of(node) == "read"


def is_discarded(node: Node) -> bool:
    parent, child = context(node)
    while _passes_on(parent, child) and parent:
        parent, child = context(parent)
    if isinstance(parent, Binary):
        return parent.operator == ","
    if isinstance(parent, Loop):
        return parent.step is child
    if not isinstance(parent, ExpressionStatement):
        return isinstance(parent, Cast) and isinstance(parent.type, Void)
    whole = parent.parent.parent if parent.parent else None
    gives_value = isinstance(whole, StatementExpression) and whole.body.items[-1] is parent
    return is_discarded(whole) if whole and gives_value else True


def _passes_on(parent: Node | None, child: Node) -> bool:
    if isinstance(parent, Conditional):
        return parent.condition is not child
    return isinstance(parent, Binary) and parent.operator == "," and parent.right is child


def is_constant(expression: Expression) -> bool:
    """Whether it holds only literals, named constants and operators."""
    stack = [expression]
    while stack:
        node = stack.pop()
        if isinstance(node, Name) and node.symbol and node.symbol.role != "enumerator":
            return False
        if isinstance(node, Call | Opaque | CompoundLiteral) or is_indirect(node):
            return False
        if not isinstance(node, SizeOf):
            stack += (child for child in node.children if isinstance(child, Expression))
    return True


def union_of(node: Node) -> Struct | None:
    """The union that `u.f` or `p->f` picks from."""
    type = decayed(node.base.type) if isinstance(node, Member) and node.base.type else None
    type = type.target if isinstance(type, Pointer) else type
    return type if isinstance(type, Struct) and type.members.is_union else None


def union_around(part: Expression | None) -> Struct | None:
    """The union that `u.s.a[1]` lies in."""
    while part and not union_of(part):
        part = whole_of(part)
    return union_of(part) if part else None


def parts_of(type: Type | None) -> Iterator[Type]:
    """The type, and that of each element and field within it."""
    if type:
        yield type
    if isinstance(type, Array):
        yield from parts_of(type.element)
    if isinstance(type, Struct):
        for field in {field for _, field in type.members.fields}:
            yield from parts_of(field)


def stored_by(node: Node) -> Expression | None:
    """What an assignment, `++` or `--` changes."""
    if isinstance(node, Unary) and node.operator in ("++", "--"):
        return bare(node.operand)
    return bare(node.target) if isinstance(node, Assignment) else None


def unordered_operands(node: Expression) -> list[Expression]:
    if isinstance(node, Binary):
        return [] if node.operator in ("&&", "||", ",") else [node.left, node.right]
    if isinstance(node, Index):
        return [node.base, node.index]
    if isinstance(node, VectorLiteral):
        return node.items
    return node.arguments if isinstance(node, Call) else []
