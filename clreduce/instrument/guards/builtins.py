"""Puts the guards of all kinds around one call of a built-in function."""

from dataclasses import dataclass

from clreduce.instrument.guards.accesses import Accesses
from clreduce.instrument.guards.arguments import Around, guard_arguments, with_named_arguments
from clreduce.instrument.guards.hazards import Hazard, demand
from clreduce.instrument.guards.images import guard_image
from clreduce.instrument.guards.lanes import guard_lanes
from clreduce.instrument.rewrite import Rewrite, at
from clreduce.syntax.language import Builtin
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.tree import Call, Node
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Scalar


def is_local_atomic(call: Call, function: Builtin) -> bool:
    target = pointee(call.arguments[0].type) if call.arguments else None
    return function.group == "atomic" and isinstance(target, Scalar) and target.space == "local"


@dataclass(frozen=True)
class Builtins:
    accesses: Accesses
    follows_lanes: bool

    def __call__(self, rewrite: Rewrite, node: Node, text: str) -> str:
        function = called_builtin(node)
        if not (function and isinstance(node, Call) and node.arguments):
            return text
        guards = [
            guard_arguments(node, function),
            guard_lanes(node, function) if self.follows_lanes else Around(),
            guard_image(rewrite, node, function),
            self.accesses.guard_stretch(node, function),
        ]
        before, after = map("".join, zip(*guards, strict=True))
        is_atomic = is_local_atomic(node, function)
        if not (before or after or is_atomic):
            return text
        declarations, call = with_named_arguments(rewrite, node)
        if is_atomic and function.name.endswith("_xchg"):
            # Oclgrind does not see that this sets the memory. No other work-item runs meanwhile.
            call, after = "*__0", "*__0 = __1;"
        elif is_atomic:
            before += demand("*__0", Hazard.UNSET_READ, node.first)
        result = f"__auto_type __r = {call}; {after} __r;" if after else f"{call};"
        return f"({{ {declarations} {before} {at(node.first)} {result} }})"
