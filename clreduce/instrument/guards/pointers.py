"""Guards on indexes, and on what is done with a pointer short of following it."""

from clreduce.instrument.guards.hazards import Hazard, forbid
from clreduce.instrument.rewrite import Rewrite
from clreduce.instrument.roles import context, is_constant, is_pointer, use_of
from clreduce.syntax.operands import bare
from clreduce.syntax.tree import (
    Assignment,
    Binary,
    Declarator,
    Index,
    Literal,
    Member,
    Name,
    Node,
    Unary,
)
from clreduce.syntax.types import Array, Vector


def guard_index(rewrite: Rewrite, node: Node, text: str) -> str:
    """Oclgrind misses these when the index stays inside the whole object."""
    type = node.parent.base.type if isinstance(node.parent, Index) else None
    if not (isinstance(node.parent, Index) and node is node.parent.index):
        return text
    if isinstance(type, Vector):
        hazard, limit = Hazard.VECTOR_INDEX, type.width
    elif isinstance(type, Array) and type.length:
        hazard, limit = Hazard.ARRAY_INDEX, type.length + _may_be_just_past(node.parent)
    else:
        return text
    if isinstance(node, Literal) and isinstance(node.value, int) and 0 <= node.value < limit:
        return text
    check = forbid(f"__i >= {limit}", hazard, node.first)
    # Oclgrind itself would crash on a lane that is far out.
    return f"({{ ulong __i = ({text}); {check} __i < {limit} ? __i : 0; }})"


def _may_be_just_past(element: Index) -> bool:
    """`&a[n]` is valid until it is followed, which Oclgrind sees only if `a` is a whole object."""
    address, _ = context(element)
    if not (isinstance(address, Unary) and address.operator == "&"):
        return False
    if isinstance(bare(element.base), Name) or not is_constant(element.index):
        return True
    user, _ = context(address)
    holder = bare(user.target) if isinstance(user, Assignment) else user
    if isinstance(holder, Declarator | Name) and holder.symbol:
        return all(
            isinstance(context(use)[0], Binary) for use in holder.symbol.uses if use is not holder
        )
    return isinstance(user, Binary)


def guard_null(rewrite: Rewrite, node: Node, text: str) -> str:
    """`&p->f` reads nothing, but lets a compiler conclude that p is not null."""
    if not (isinstance(node, Member) and node.arrow and use_of(node) == "address"):
        return text
    if is_constant(node.base):
        return text  # The usual way to write `offsetof`.
    check = forbid("__p == 0", Hazard.NULL, node.first)
    return f"({{ __auto_type __p = ({rewrite[node.base]}); {check} __p; }})->{node.name}"


def guard_pointer_order(rewrite: Rewrite, node: Node, text: str) -> str:
    if not (isinstance(node, Binary) and node.operator in ("<", ">", "<=", ">=", "-")):
        return text
    if not (is_pointer(node.left) and is_pointer(node.right)):
        return text
    operands = rewrite.operands(node)
    check = forbid("__OBJECT(__a) != __OBJECT(__b)", Hazard.UNRELATED, node.left.end)
    return f"({{ {operands} {check} __a {node.operator} __b; }})"
