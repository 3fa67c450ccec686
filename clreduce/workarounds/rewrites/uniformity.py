"""Whether all work-items of a group reach a statement together, so that a barrier may stand there.

The answer is no wherever it cannot be shown.
"""

from clreduce.passes.support.places import builtin_group, is_pure, needs_object
from clreduce.passes.support.scopes import access, calls_of, declarator_of, escapes, references
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.tree import (
    Assignment,
    Block,
    Call,
    Declaration,
    Expression,
    ExpressionStatement,
    Function,
    If,
    Index,
    Jump,
    Label,
    Loop,
    Member,
    Name,
    Node,
    Return,
    Switch,
    Symbol,
    Unary,
)
from clreduce.syntax.types import Array, Pointer
from clreduce.workarounds.rewrites.syntax import exits, is_automatic, target_of

_SAME_IN_A_GROUP = {
    "get_work_dim",
    "get_global_size",
    "get_global_offset",
    "get_local_size",
    "get_enqueued_local_size",
    "get_num_groups",
    "get_group_id",
}
_ARITHMETIC = {"math", "native", "integer", "common", "relational", "convert", "reinterpret"}


def is_barrier(node: Node | None) -> bool:
    known = node and called_builtin(node)
    return bool(known and known.name in ("barrier", "work_group_barrier"))


def is_convergent(node: Node) -> bool:
    return _Proof().reaches(node)


class _Proof:
    """One question. What is being asked already counts as true, as a loop's counter needs."""

    def __init__(self) -> None:
        self._assumed: set[Node | Symbol] = set()

    def _is_assumed(self, claim: Node | Symbol) -> bool:
        # Any claim that fails makes the whole answer no, so none needs taking back.
        known = claim in self._assumed
        self._assumed.add(claim)
        return known

    def reaches(self, node: Node) -> bool:
        function = node.enclosing(Function)
        if function is None or any(function.find(Label)):
            return False
        if self._is_assumed(node) or _stands_beside_barrier(node):
            return True
        calls = calls_of(function)
        if calls is None or not (calls or function.is_kernel):
            return False
        leaving = (jump for jump in function.walk() if _may_skip(jump, node))
        return self._conditions_agree(node) and all(map(self.reaches, (*leaving, *calls)))

    def _conditions_agree(self, node: Node) -> bool:
        for outer in node.ancestors():
            if isinstance(outer, If | Switch | Loop):
                if outer.condition and not self._is_uniform(outer.condition):
                    return False
            elif isinstance(outer, Expression) and not isinstance(outer, Assignment | Call):
                return False
        return True

    def _is_uniform(self, expression: Node) -> bool:
        return is_pure(expression) and all(map(self._adds_nothing, expression.walk()))

    def _adds_nothing(self, node: Node) -> bool:
        match node:
            case Call(callee=Name(name=name)):
                return name in _SAME_IN_A_GROUP or builtin_group(node) in _ARITHMETIC
            case Index(base=base) | Member(base=base) | Unary(operator="*", operand=base):
                kind = base.type
                if isinstance(kind, Pointer | Array):
                    return (kind.target if isinstance(kind, Pointer) else kind.element).space == (
                        "constant"
                    )
                return kind is not None
            case Name(symbol=Symbol(role="variable" | "parameter") as symbol):
                return self._holds_the_same(symbol)
        return True

    def _holds_the_same(self, symbol: Symbol) -> bool:
        declarator, uses = declarator_of(symbol), references(symbol)
        function = declarator.enclosing(Function)
        kind = symbol.type.element if isinstance(symbol.type, Array) else symbol.type
        if self._is_assumed(symbol) or (kind and kind.space == "constant"):
            return True
        if uses is None or function is None or escapes(symbol) or not is_automatic(symbol):
            return False
        values: list[Node] = [declarator.initializer] if declarator.initializer else []
        if symbol.role == "parameter":
            owner, calls = declarator.parent, calls_of(function)
            if (
                calls is None
                or not isinstance(owner, Declaration)
                or owner not in function.parameters
            ):
                return False
            at = function.parameters.index(owner)
            values += [argument for call in calls for argument in call.arguments[at : at + 1]]
        writes = [access(use, False).parent for use in uses if needs_object(use)]
        values += [write.value for write in writes if isinstance(write, Assignment)]
        is_whole = all(isinstance(write, Assignment | Unary) for write in writes)
        reached = (write is not None and self.reaches(write) for write in writes)
        return is_whole and all(map(self._is_uniform, values)) and all(reached)


def _stands_beside_barrier(statement: Node) -> bool:
    """In a defined program, all reach a barrier or none does."""
    if not isinstance(statement.parent, Block) or isinstance(statement.parent.parent, Switch):
        return False
    items = statement.parent.items
    at = next(index for index, item in enumerate(items) if item is statement)
    for side in (items[:at][::-1], items[at:]):
        for item in side:
            if isinstance(item, ExpressionStatement) and is_barrier(item.expression):
                return True
            if exits(item):
                break
    return False


def _may_skip(jump: Node, node: Node) -> bool:
    if isinstance(jump, Jump):
        target = target_of(jump)
        return target is not None and target.contains(node)
    if not isinstance(jump, Return):
        return False
    loops = (outer for outer in jump.ancestors() if isinstance(outer, Loop))
    return jump.end <= node.first or any(loop.contains(node) for loop in loops)
