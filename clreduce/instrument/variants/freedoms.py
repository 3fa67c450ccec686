"""Rules that make other choices where the spec leaves one: of order, addresses and sizes."""

import re
from collections import defaultdict

from clreduce.instrument.calls import functions_reaching
from clreduce.instrument.guards.flow import is_barrier
from clreduce.instrument.rewrite import Rewrite
from clreduce.instrument.roles import (
    element,
    is_automatic,
    is_component,
    is_constant,
    is_discarded,
    is_indirect,
    is_lvalue,
    is_pointer,
    outermost,
    parts_of,
    stored_by,
    union_around,
    unordered_operands,
    use_of,
)
from clreduce.syntax.operands import called_builtin, called_function
from clreduce.syntax.options import language_version
from clreduce.syntax.tree import (
    Assignment,
    Call,
    Cast,
    Expression,
    Index,
    Literal,
    Name,
    Node,
    SizeOf,
)
from clreduce.syntax.typecheck.conversions import decayed
from clreduce.syntax.types import Handle, Pointer, Scalar
from clreduce.syntax.unit import Unit

_DOUBLE = Scalar("double")
_POINTER_SIZED = {"size_t", "ptrdiff_t", "intptr_t", "uintptr_t"}


def is_atomic(node: Node) -> bool:
    function = called_builtin(node)
    return function is not None and function.group == "atomic"


def interleave(rewrite: Rewrite, node: Node, text: str) -> str:
    """Lets the group's other work-items run after each atomic operation."""
    if is_barrier(node):
        return "__meet()"
    if is_atomic(node):
        return f"({{ __auto_type __r = {text}; __yield(); __r; }})"
    return text


def move_objects(rewrite: Rewrite, node: Node, text: str) -> str:
    """Gives a pointer another number."""
    if isinstance(node, Cast) and not is_constant(node.operand):
        operand, scalar = rewrite[node.operand], element(node.type)
        if is_pointer(node.operand) and scalar and scalar.name != "bool":
            return rewrite.joined(node, {node.operand: f"__number((ulong)({operand}))"})
        if isinstance(node.type, Pointer) and isinstance(node.operand.type, Scalar):
            return rewrite.joined(node, {node.operand: f"__address({operand})"})
    if isinstance(node, Expression) and _may_read_a_pointer(rewrite.unit, node):
        return f"({{ __auto_type __p = &({text}); *__p + __is_in_pointer((ulong)__p); }})"
    if isinstance(node, Literal) and node.value is None and called_builtin(node.parent or node):
        return re.sub(r"%[-#0-9]*p", r"\g<0>?", text)
    return text


def resize(rewrite: Rewrite, node: Node, text: str) -> str:
    """Gives another size to the types whose size differs by device, and to all that hold one."""
    if not isinstance(node, SizeOf) or node.operator == "vec_step":
        return text
    parts = list(parts_of(node.operand_type))
    words = rewrite.unit.view.texts[node.first : node.end]
    if any(isinstance(part, Pointer) for part in parts) or _POINTER_SIZED.intersection(words):
        return f"({text} / 2)"
    is_open = Scalar("bool") in parts or any(isinstance(part, Handle) for part in parts)
    return f"({text} * 4)" if is_open else text


def narrow_literal(_: Rewrite, node: Node, text: str) -> str:
    """Oclgrind ignores `-cl-single-precision-constant`."""
    return f"((float){text})" if isinstance(node, Literal) and node.type == _DOUBLE else text


def may_interleave_unseen(unit: Unit) -> bool:
    """Whether two atomic operations on one global object could tell that others ran between."""
    calls: defaultdict[str, list[Call]] = defaultdict(list)
    for call in filter(is_atomic, unit.find(Call)):
        pointer = (
            decayed(call.arguments[0].type) if call.arguments and call.arguments[0].type else None
        )
        if isinstance(pointer, Pointer) and pointer.target.space == "global":
            calls[unit.text(call.arguments[0])].append(call)
    return any(
        len({unit.text(call.callee) for call in same}) > 1 and not all(map(is_discarded, same))
        for same in calls.values()
    )


def _may_read_a_pointer(unit: Unit, node: Expression) -> bool:
    """Whether this reads a number from a private union that can also hold a pointer."""
    # From OpenCL C 2.0 on, a pointer without an address space may point anywhere.
    if is_indirect(outermost(node)) and language_version(unit.options) >= 200:
        return False
    if not (isinstance(node.type, Scalar) and node.type.space in ("", "private")):
        return False
    holds_one = any(isinstance(part, Pointer) for part in parts_of(union_around(node)))
    return holds_one and is_lvalue(node) and not is_component(node) and use_of(node) == "read"


def _acts_outside(node: Node) -> bool:
    """Whether the node changes something that outlives its function."""
    if function := called_builtin(node):
        return not function.pure
    part = stored_by(node)
    stored = outermost(part) if part else None
    if isinstance(stored, Name) and stored.symbol:
        return stored.symbol.role != "parameter" and not is_automatic(stored.symbol)
    return stored is not None


class Reversal:
    """Evaluates operands in the opposite order to clang's, where that could matter."""

    def __init__(self, unit: Unit) -> None:
        self._acting = functions_reaching(unit, _acts_outside)
        self._writes: set[Node] = set()
        self._touches: set[Node] = set()
        self.operands = 0
        """How many it has put in another order."""

    def __call__(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if not isinstance(node, Expression):
            return text
        self._note(node)
        if isinstance(node, Assignment):
            return self._assignment(rewrite, node, text)
        operands = unordered_operands(node)
        involved = [each for each in operands if each in self._touches]
        if len(involved) < 2 or self._writes.isdisjoint(involved):
            return text
        self.operands += len(involved)
        names: dict[Node, str] = {each: f"__{n}" for n, each in enumerate(reversed(involved))}
        first = " ".join(f"__auto_type {names[each]} = ({rewrite[each]});" for each in names)
        if isinstance(node, Index):
            addressable = is_pointer(node.base)
            return f"(*({{ {first} &{rewrite.joined(node, names)}; }}))" if addressable else text
        return f"({{ {first} {rewrite.joined(node, names)}; }})"

    def _note(self, node: Expression) -> None:
        function = called_builtin(node)
        acts = stored_by(node) or called_function(node) in self._acting
        if acts or (function and not function.pure) or not self._writes.isdisjoint(node.children):
            self._writes.add(node)
        reads = is_lvalue(node) and use_of(node) == "read" and not isinstance(node.type, Handle)
        calls = isinstance(node, Call)
        if reads or calls or node in self._writes or not self._touches.isdisjoint(node.children):
            self._touches.add(node)

    def _assignment(self, rewrite: Rewrite, node: Assignment, text: str) -> str:
        """Clang takes the value first, then the target's address, and then its old value."""
        target, value = node.target, node.value
        finds = target in self._touches or node.operator != "="
        clash = (finds and value in self._writes) or (
            target in self._writes and value in self._touches
        )
        place = rewrite.place(target) if clash else None
        if place is None:
            return text
        self.operands += 2
        old = f"__auto_type __old = {place[1]};" if node.operator != "=" else ""
        new = f"__auto_type __new = ({rewrite[value]});" if not is_constant(value) else ""
        operand = "__new" if new else f"({rewrite[value]})"
        result = f"__old {node.operator[:-1]} {operand}" if old else operand
        return f"({{ {place[0]} {old} {new} {place[1]} = {result}; }})"
