"""A guard on unsequenced accesses to one object, which clang sees only if they spell it alike."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations

from clreduce.instrument.guards.flow import then
from clreduce.instrument.guards.hazards import Hazard, forbid
from clreduce.instrument.rewrite import Rewrite
from clreduce.instrument.roles import (
    is_component,
    is_lane_by_arrow,
    is_lvalue,
    outermost,
    stored_by,
    unordered_operands,
    use_of,
)
from clreduce.syntax.operands import bare
from clreduce.syntax.tree import (
    Assignment,
    Binary,
    Call,
    Conditional,
    Designated,
    Expression,
    InitializerList,
    Name,
    Node,
)
from clreduce.syntax.types import Pointer, Scalar

_MAX_ACCESSES = 255
"""For each full expression, as one character numbers an access."""


@dataclass
class _Accesses:
    """Those within one expression."""

    reads: list[Expression] = field(default_factory=list)
    writes: list[Expression] = field(default_factory=list)
    pending: list[Expression] = field(default_factory=list)
    """The writes that no sequence point has yet completed."""
    rivals: list[tuple[Expression, Expression]] = field(default_factory=list)
    """The pairs that must not turn out to be the same object."""

    def oppose(self, writes: list[Expression], others: list[Expression]) -> None:
        self.rivals += ((a, b) for a in writes for b in others if _may_alias(a, b))


def _may_alias(a: Expression, b: Expression) -> bool:
    assert a.type and b.type
    if a.type != b.type or (a.type.space or "private") != (b.type.space or "private"):
        return False
    one, other = outermost(a), outermost(b)
    return not (isinstance(one, Name) and isinstance(other, Name)) or one.symbol is other.symbol


def _is_completed(child: Node) -> bool:
    parent = child.parent
    if isinstance(parent, Binary):
        return parent.operator in ("&&", "||", ",") and child is parent.left
    return isinstance(parent, Call) or (
        isinstance(parent, Conditional) and child is parent.condition
    )


class Sequencing:
    """Each rival access notes its address, and the full expression then compares them."""

    def __init__(self, rewrite: Rewrite) -> None:
        names = (node for node in rewrite.nodes if isinstance(node, Name))
        self._exposed = {name.symbol for name in names if use_of(name) == "address"}
        self._slots: dict[Node, str] = {}
        self._checks: dict[Node, tuple[int, str]] = {}
        found: dict[Node, _Accesses] = defaultdict(_Accesses)
        for node in reversed(rewrite.nodes):
            if isinstance(node, Expression) and not isinstance(node, InitializerList | Designated):
                parts = {child: found.pop(child) for child in node.children if child in found}
                found[node] = self._combined(node, parts)
        for root, accesses in found.items():
            self._plan(root, accesses.rivals)

    def _counts(self, node: Expression) -> bool:
        if not (isinstance(node.type, Scalar | Pointer) and node is bare(node) and is_lvalue(node)):
            return False
        if isinstance(node, Name):
            return node.symbol in self._exposed
        return not (is_component(node) or is_lane_by_arrow(node))

    def _combined(self, node: Expression, parts: dict[Node, _Accesses]) -> _Accesses:
        whole = _Accesses()
        for child, part in parts.items():
            whole.reads += part.reads
            whole.writes += part.writes
            whole.rivals += part.rivals
            whole.pending += [] if _is_completed(child) else part.pending
        operands = node.children if isinstance(node, Assignment) else unordered_operands(node)
        for a, b in combinations([parts[each] for each in operands if each in parts], 2):
            whole.oppose(a.writes, b.reads + b.writes)
            whole.oppose(b.writes, a.reads)
        if self._counts(node) and use_of(node) in ("read", "update"):
            whole.reads.append(node)
        if (stored := stored_by(node)) and self._counts(stored):
            whole.oppose([stored], whole.pending)
            whole.writes.append(stored)
            whole.pending.append(stored)
        return whole

    def _plan(self, root: Node, rivals: list[tuple[Expression, Expression]]) -> None:
        involved = list(dict.fromkeys(access for pair in rivals for access in pair))
        numbers = {access: n for n, access in enumerate(involved[:_MAX_ACCESSES], 1)}
        self._slots |= {access: f"__noted{root.first}[{n}]" for access, n in numbers.items()}
        pairs = (pair for pair in dict.fromkeys(rivals) if numbers.keys() >= set(pair))
        if spelt := "".join(f"\\{numbers[access]:o}" for pair in pairs for access in pair):
            self._checks[root] = len(numbers) + 1, spelt

    def __call__(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if isinstance(node, Expression) and node in self._slots:
            pointer = rewrite.pointer_to(node, text, "__p")
            return f"(*({{ {pointer} {self._slots[node]} = (ulong)__p; __p; }}))"
        return text

    def check(self, _: Rewrite, node: Node, text: str) -> str:
        if node not in self._checks:
            return text
        (size, pairs), noted = self._checks[node], f"__noted{node.first}"
        check = forbid(f'__coincide({noted}, "{pairs}")', Hazard.UNSEQUENCED, node.first)
        return f"({{ ulong {noted}[{size}] = {{0}}; {then(node, f'({text})', check)}; }})"
