"""Guards on the lifetime and the type of what a pointer reaches."""

from collections import defaultdict

from clreduce.instrument.guards.flow import is_barrier
from clreduce.instrument.rewrite import Rewrite, at, opening
from clreduce.instrument.roles import (
    context,
    element,
    is_automatic,
    is_component,
    is_constant,
    is_indirect,
    outermost,
    parts_of,
    union_around,
    union_of,
    use_of,
    whole_of,
)
from clreduce.syntax.operands import bare, called_builtin
from clreduce.syntax.tree import (
    Block,
    CaseLabel,
    Cast,
    Declarator,
    Expression,
    Function,
    Label,
    Member,
    Name,
    Node,
    Switch,
    Symbol,
)
from clreduce.syntax.typecheck.conversions import decayed
from clreduce.syntax.types import Array, Pointer, Struct, Type, Void

_CLASSES = ("short", "int", "long", "half", "float", "double", "bool", "pointer")
"""Types of different classes never alias. A char has no class, and aliases all."""


def _classes(type: Type | None) -> int:
    """A bit for each class of scalar that the type holds."""
    scalars = filter(None, map(element, parts_of(type)))
    names = {scalar.name.removeprefix("u") for scalar in scalars}
    names |= {"pointer" for part in parts_of(type) if isinstance(part, Pointer)}
    return sum(1 << bit for bit, name in enumerate(_CLASSES) if name in names)


def _puns(node: Node) -> bool:
    """Whether a pointer may come to point at an object of another type here."""
    if not isinstance(node, Expression):
        return False
    if isinstance(node.type, Pointer) and isinstance(node.type.target, Void):
        return not is_constant(node)
    if isinstance(node, Cast) and isinstance(node.type, Pointer) and node.operand.type:
        return node.type != decayed(node.operand.type) and not is_constant(node.operand)
    return union_of(node) is not None and use_of(node) == "address"


def _is_access(node: Expression) -> bool:
    """Whether this is the smallest part that has an address, of all that is read or written."""
    parent, _ = context(node)
    if node is not bare(node) or is_component(node) or isinstance(node.type, Void | None):
        return False
    inner = isinstance(parent, Expression) and whole_of(parent) is node and not is_component(parent)
    return not inner and use_of(node) != "address"


def _is_entered_plainly(declarator: Declarator, scope: Node) -> bool:
    """Clang allows no jump past a variable with a cleanup, and a jump back keeps it alive."""
    for node in scope.walk():
        if isinstance(node, Label):
            sources = [node, *(node.symbol.uses if node.symbol else [])]
        elif isinstance(node, CaseLabel) and node.first > declarator.first:
            sources = [node.enclosing(Switch) or node]
        else:
            continue
        if not all(declarator.end <= source.first < scope.end for source in sources):
            return False
    return True


class Objects:
    """Keeps a table of the variables that pointers can reach, and checks each access against it."""

    def __init__(self, rewrite: Rewrite) -> None:
        self._puns = any(map(_puns, rewrite.nodes))
        names = (node for node in rewrite.nodes if isinstance(node, Name))
        exposed = {name.symbol: name for name in names if use_of(name) == "address"}
        self._frames: dict[Node, list[Node]] = defaultdict(list)
        self._entries: dict[Node, str] = {}
        self._frames_die = False
        for symbol, name in exposed.items():
            function = name.enclosing(Function)
            if symbol and function and symbol.role in ("variable", "parameter"):
                self._frames_die |= not function.is_kernel
                self._enter(symbol, rewrite.name(symbol), function.body)

    def _enter(self, symbol: Symbol, name: str, body: Block) -> None:
        declarator = symbol.declarations[0]
        if not (is_automatic(symbol) and isinstance(declarator, Declarator) and declarator.parent):
            return
        scope, type = declarator.parent.parent or body, symbol.type
        mortal = scope is not body and _is_entered_plainly(declarator, scope)
        while isinstance(type, Array):
            type = type.element
        const = type is not None and "const" in type.qualifiers
        if mortal or const or self._puns:
            self._frames[body].append(declarator)
            cleanup = "__attribute__((cleanup(__expire)))" if mortal else ""
            traits = f"{_classes(type)}{' | __IS_CONST' * const}, __alignof__({name})"
            self._entries[declarator] = (
                f", *__entry{declarator.first} {cleanup} = "
                f"__enter((ulong)&{name}, {traits}, &__frame[{len(self._frames[body])}])"
            )

    def __call__(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if isinstance(node.parent, Function):
            return opening(text, self._prologue(node.parent))
        if node in self._entries:
            return text + self._entries[node]
        if not (isinstance(node, Expression) and (self._entries or self._puns)):
            return text
        function = called_builtin(node)
        if self._puns and function and (is_barrier(node) or not function.pure):
            return f"(__NEW_EPOCH, {text})"
        return self._access(rewrite, node, text)

    def _prologue(self, function: Function) -> str:
        text = ""
        if function.is_kernel:
            text += "__NEW_EPOCH;" + "__quarantine();" * self._frames_die
        if size := len(self._frames.get(function.body, [])):
            text += f"ulong __frame[{size + 1}] __attribute__((cleanup(__leave))) = {{{size}}};"
        return text

    def _access(self, rewrite: Rewrite, node: Expression, text: str) -> str:
        whole = outermost(node)
        indirect = is_indirect(whole)
        # A store by name can change what a union holds.
        named = self._puns and isinstance(whole, Name) and use_of(node) in ("write", "update")
        if not ((indirect or named) and _is_access(node)):
            return text
        if rewrite.packs and any(node.find(Member)):
            return text
        assert node.type
        typed = indirect and not isinstance(node.type, Struct) and not union_around(node)
        use = use_of(node)
        flags = [
            str(_classes(node.type) if typed and self._puns else 0),
            *["__READS"] * (use != "write"),
            *["__WRITES"] * (use != "read"),
            *["__IS_LOCAL"] * (node.type.space == "local"),
        ]
        check = f"{at(node.first)} __ACCESS(__p, {' | '.join(flags)});"
        return f"(*({{ __auto_type __p = &({text}); {check} __p; }}))"
