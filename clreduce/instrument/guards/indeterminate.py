"""Shows Oclgrind the indeterminate values that it would take for initialised, or let pass."""

from clreduce.instrument.rewrite import Rewrite, at
from clreduce.instrument.roles import (
    context,
    is_automatic,
    is_discarded,
    is_lvalue,
    parts_of,
    use_of,
)
from clreduce.syntax.operands import bare, called_function
from clreduce.syntax.tree import (
    Block,
    CaseLabel,
    Declarator,
    Designated,
    Expression,
    Function,
    InitializerList,
    Label,
    Loop,
    Member,
    Name,
    Node,
)
from clreduce.syntax.types import Pointer, Scalar, Struct, Vector


def forget_last_turn(rewrite: Rewrite, node: Node, text: str) -> str:
    """A variable that is declared in a loop does not keep its value from one turn to the next."""
    if not (isinstance(node, Declarator) and node.symbol and node.initializer is None):
        return text
    function = node.enclosing(Function)
    if node.enclosing(Loop) or (function and any(function.body.find(Label))):
        return f"{text}, *__forgotten{node.first} = __FORGET({rewrite.name(node.symbol)})"
    return text


def unset_fourth_lane(rewrite: Rewrite, node: Node, text: str) -> str:
    """`.hi` and `.odd` of three lanes end in a lane that is undefined."""
    if not (isinstance(node, Member) and node.name in ("hi", "odd") and use_of(node) == "read"):
        return text
    type = node.base.type
    if not (isinstance(type, Vector) and type.width == 3):
        return text
    lane, scalar = "z" if node.name == "hi" else "y", type.element.name
    return f"({{ {scalar} __unset; ({scalar}2)(({rewrite[node.base]}).{lane}, __unset); }})"


def demand_value(_: Rewrite, node: Node, text: str) -> str:
    """Oclgrind waits until such a value decides something, but to read or pass it is undefined."""
    if not (isinstance(node, Expression) and isinstance(node.type, Scalar | Pointer)):
        return text
    if node is not bare(node) or not is_lvalue(node) or use_of(node) != "read":
        return text
    parent, _child = context(node)
    if is_discarded(node) or not (_may_be_unset(node) or (parent and called_function(parent))):
        return text
    return f"({{ __auto_type __v = {text}; {at(node.first)} if (__v == 0) {{}} __v; }})"


def _may_be_unset(node: Expression) -> bool:
    if not (isinstance(node, Name) and node.symbol and is_automatic(node.symbol)):
        return False
    declarator = node.symbol.declarations[0]
    if not isinstance(declarator, Declarator) or declarator.initializer is None:
        return True
    block = declarator.enclosing(Block)
    jumped_over = block and any(isinstance(item, Label | CaseLabel) for item in block.items)
    return bool(jumped_over) or declarator.contains(node)


def unset_padding(_: Rewrite, node: Node, text: str) -> str:
    """Clang copies a constant initialiser whole, so padding and a union's rest would seem set."""
    if not (isinstance(node, Expression) and isinstance(node.type, Scalar)):
        return text
    if isinstance(node, InitializerList | Designated):
        return text
    outer = node.parent.parent if isinstance(node.parent, Designated) else node.parent
    type = outer.type if isinstance(outer, InitializerList) else None
    return f"(__GET(0), {text})" if any(isinstance(t, Struct) for t in parts_of(type)) else text
