"""Shows Oclgrind the indeterminate values that it would take for initialised, or let pass."""

from dataclasses import dataclass

from clreduce.instrument.conversions import converted_to
from clreduce.instrument.guards.bindings import Bindings
from clreduce.instrument.guards.hazards import Hazard, demand
from clreduce.instrument.rewrite import Rewrite, beside, opening
from clreduce.instrument.roles import (
    context,
    element,
    is_automatic,
    is_discarded,
    is_indirect,
    is_lvalue,
    outermost,
    parts_of,
    use_of,
)
from clreduce.syntax.operands import bare, called_builtin, called_function
from clreduce.syntax.spelling import size_of
from clreduce.syntax.tree import (
    Assignment,
    Binary,
    Block,
    CaseLabel,
    Declaration,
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
    Symbol,
)
from clreduce.syntax.types import Array, Pointer, Scalar, Struct, Type, Vector
from clreduce.syntax.unit import Unit


def _is_fourth_lane(node: Node) -> bool:
    """`.hi` and `.odd` of three lanes end in a lane that is undefined."""
    if not (isinstance(node, Member) and node.name in ("hi", "odd") and use_of(node) == "read"):
        return False
    return isinstance(node.base.type, Vector) and node.base.type.width == 3


def beginnings(unit: Unit, bindings: Bindings) -> list[Node]:
    """Where unset values can begin: declarators of variables and of local memory, and swizzles."""
    variables = (
        node
        for node in unit.find(Declarator)
        if node.symbol and node.symbol.uses and node.initializer is None
        if is_automatic(node.symbol)
        or _is_local(node.symbol)
        or node.symbol in bindings.local_sizes
    )
    return [*variables, *filter(_is_fourth_lane, unit.find(Member))]


def _is_local(symbol: Symbol) -> bool:
    return symbol.role == "variable" and symbol.type is not None and symbol.type.space == "local"


@dataclass(frozen=True)
class Beginnings:
    """Makes unset values begin where C says, but for the places that are to begin as zeros."""

    bindings: Bindings
    zeroed: frozenset[Node]

    def __call__(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if isinstance(node, Member) and _is_fourth_lane(node) and isinstance(node.type, Vector):
            lane, scalar = "z" if node.name == "hi" else "y", node.type.element.name
            unset = f"{scalar} __unset {'= 0' if node in self.zeroed else ''};"
            return f"({{ {unset} ({scalar}2)(({rewrite[node.base]}).{lane}, __unset); }})"
        if isinstance(node, Declarator) and node.symbol and node.initializer is None:
            return text + self._variable(node, rewrite.name(node.symbol))
        if isinstance(node, Declaration):
            return text + self._shared(rewrite, node.declarators)
        if isinstance(node.parent, Function):
            declarators = [d for each in node.parent.parameters for d in each.declarators]
            return opening(text, self._shared(rewrite, declarators))
        return text

    def _variable(self, declarator: Declarator, name: str) -> str:
        if declarator in self.zeroed:
            return beside(declarator, "zero", f"__builtin_memset(&{name}, 0, sizeof {name}), 0")
        # One that is declared in a loop does not keep its value from one turn to the next.
        function = declarator.enclosing(Function)
        if declarator.enclosing(Loop) or (function and any(function.body.find(Label))):
            return beside(declarator, "forgotten", f"__FORGET({name})")
        return ""

    def _shared(self, rewrite: Rewrite, declarators: list[Declarator]) -> str:
        """The first work-item runs before the others."""
        text = ""
        for symbol in (each.symbol for each in declarators if each in self.zeroed):
            if symbol and not is_automatic(symbol):
                name, size = rewrite.name(symbol), self.bindings.local_sizes.get(symbol)
                memory = f"{name}, 0, {size}" if size else f"&{name}, 0, sizeof {name}"
                text += f"if (!__ITEM) __builtin_memset((local void *){memory});"
        return text


def demand_value(_: Rewrite, node: Node, text: str) -> str:
    """Oclgrind waits until such a value decides something, but to read or pass it is undefined."""
    if not (isinstance(node, Expression) and isinstance(node.type, Scalar | Pointer)):
        return text
    if node is not bare(node) or not is_lvalue(node) or use_of(node) != "read":
        return text
    parent, _child = context(node)
    if is_discarded(node) or _is_shared_out(parent):
        return text
    if not (_may_be_unset(node) or (parent and called_function(parent))):
        return text
    check = demand("__v", Hazard.UNSET_READ, node.first)
    return f"({{ __auto_type __v = {text}; {check} __v; }})"


def _is_shared_out(user: Node | None) -> bool:
    """Only the work-item whose value is taken need have set it."""
    function = called_builtin(user) if user else None
    return function is not None and function.group == "collective"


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


def is_folded_to_poison(unit: Unit, node: Node) -> bool:
    """Whether clang might work out `1 / 0` or `(int)1e20f` from this operand, and call it unset."""
    if not isinstance(node, Expression) or not (scalar := element(node.type)):
        return False
    parent = node.parent
    if isinstance(parent, Binary) and parent.operator in ("/", "%") and parent.right is node:
        is_suspect = not scalar.is_float and unit.constant(node) in (None, 0, -1)
    else:
        to = element(converted_to(node)) if scalar.is_float else None
        is_suspect = to is not None and not to.is_float
    symbols = (name.symbol for name in node.find(Name) if name.symbol)
    return is_suspect and all(s.role == "enumerator" or _is_fixed(s.type) for s in symbols)


def _is_fixed(type: Type | None) -> bool:
    return type is not None and ("const" in type.qualifiers or type.space == "constant")


def hide_constant(rewrite: Rewrite, node: Node, text: str) -> str:
    return f"({{ {text}; }})" if is_folded_to_poison(rewrite.unit, node) else text


def demand_fields(rewrite: Rewrite, node: Node, text: str) -> str:
    """A struct may be copied with fields unset, but not into an output."""
    if not (isinstance(node, Assignment) and isinstance(node.target.type, Struct)):
        return text
    type, place = node.target.type, rewrite.place(node.target)
    if not place or not (type.space == "global" or is_indirect(outermost(node.target))):
        return text
    output = f"__IS_GLOBAL((ulong)&{place[1]})" if type.space != "local" else "0"
    checks = f"if ({output}) {{ {_demands('__s', type, node.first)} }}"
    return (
        f"({{ __auto_type __s = ({rewrite[node.value]}); {place[0]} {checks} {place[1]} = __s; }})"
    )


def _demands(value: str, type: Type, token: int) -> str:
    if isinstance(type, Array | Vector):
        count, index = type.length if isinstance(type, Array) else type.width, f"__n{len(value)}"
        inner = _demands(f"{value}[{index}]", type.element, token)
        return f"for (int {index} = 0; {index} < {count or 0}; {index}++) {{ {inner} }}"
    if not isinstance(type, Struct):
        return demand(value, Hazard.UNSET_FIELD, token) if isinstance(type, Scalar) else ""
    fields = type.members.fields
    if type.members.is_union:
        # Only what every member covers is compared, and so is an output.
        has_gaps = any(isinstance(field, Struct | Pointer) for _, field in fields)
        fields = [] if has_gaps else sorted(fields, key=lambda each: size_of(each[1]) or 0)[:1]
    return "".join(_demands(f"{value}.{name}" if name else value, t, token) for name, t in fields)
