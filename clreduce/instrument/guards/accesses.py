"""Passes each access that a pointer makes, or might rival, to the checks of `objects.h`."""

import re

from clreduce.instrument.guards.arguments import Around
from clreduce.instrument.guards.hazards import Hazard, forbid
from clreduce.instrument.guards.survey import Survey, classes_of, is_qualified, local_bit
from clreduce.instrument.rewrite import Rewrite, at
from clreduce.instrument.roles import (
    context,
    element,
    is_component,
    is_constant,
    is_indirect,
    is_lane_by_arrow,
    outermost,
    parts_of,
    union_around,
    use_of,
    whole_of,
)
from clreduce.syntax.language import Builtin
from clreduce.syntax.operands import bare, called_builtin
from clreduce.syntax.tree import Call, Expression, Member, Name, Node
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Handle, Scalar, Struct, Type, Vector, Void

_USES = {"read": "__READS", "write": "__WRITES", "update": "__READS | __WRITES"}
_VECTOR_ACCESS = re.compile(r"v(load|store)(a?)(_half)?(\d*)")
_COPIES = ("async_work_group_copy", "async_work_group_strided_copy")
_CHARS = (Scalar("char"), Scalar("uchar"))


def takes_stretch(function: Builtin) -> bool:
    """Whether it reaches several elements through a pointer."""
    return function.group in ("vload", "vstore") or function.name in _COPIES


def _is_access(node: Expression) -> bool:
    """Whether this is the smallest part that has an address, of all that is read or written."""
    parent, _ = context(node)
    if node is not bare(node) or is_component(node) or isinstance(node.type, Void | None):
        return False
    inner = isinstance(parent, Expression) and whole_of(parent) is node and not is_component(parent)
    return not (inner or is_lane_by_arrow(node)) and use_of(node) != "address"


def _aliases_all(type: Type) -> bool:
    parts = list(parts_of(type))
    has_union = any(isinstance(part, Struct) and part.members.is_union for part in parts)
    return has_union or any(element(part) in _CHARS for part in parts)


def _set_padding(source: Type | None) -> str:
    """A copy of 3-vectors takes their fourth lanes along, which may well be unset."""
    if not (isinstance(source, Vector) and source.width == 3 and source.space == "local"):
        return ""
    lanes = f"((local {source.element.name} *)__1)"
    return f"for (ulong __n = 0; __n < __2; __n++) {lanes}[4 * __n + 3] = 0;"


class Accesses:
    def __init__(self, survey: Survey, watches: bool, promises: bool) -> None:
        self._survey, self._watches, self._promises = survey, watches, promises

    def __call__(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if not (self._watches and isinstance(node, Expression) and node.type):
            return text
        if _is_access(node) and self._is_watched(node, node.type):
            check = self._check("__p", node.type, use_of(node), node, bool(union_around(node)))
            pointer = rewrite.pointer_to(node, text, "__p")
            return f"(*({{ {pointer} {check} __UNTAG(__p); __p; }}))"
        return text

    def follow(self, _: Rewrite, node: Node, text: str) -> str:
        target = pointee(node.type) if self._watches and isinstance(node, Expression) else None
        if target and isinstance(node, Expression) and (check := self._followed(node, target)):
            return f"({{ __auto_type __p = ({text}); {check} __UNTAG(__p); __p; }})"
        return text

    def _is_watched(self, node: Expression, type: Type) -> bool:
        whole = outermost(node)
        if not isinstance(whole, Name):
            return is_indirect(whole)
        return whole.symbol in self._survey.exposed and (self._promises or self._is_marked(type))

    def _is_marked(self, type: Type) -> bool:
        return self._survey.is_whole and bool(self._survey.spaces_of(type) & self._survey.retyped)

    def _followed(self, pointer: Expression, target: Type) -> str:
        """The check, if a built-in function or `->x` follows the pointer to one element."""
        parent = pointer.parent
        if isinstance(parent, Member) and is_lane_by_arrow(parent):
            return self._check("__p", target, use_of(parent), pointer)
        function = called_builtin(parent) if parent else None
        if not function or is_constant(pointer) or isinstance(target, Void):
            return ""
        if function.group == "math":
            return self._check("__p", target, "write", pointer)
        if function.group != "atomic":
            return ""
        # An atomic function on the bits of a float is the usual way to add floats.
        use = "read" if function.name.startswith("atomic_load") else "update"
        untyped = Handle("", space=target.space, qualifiers=frozenset({"volatile"}))
        return self._check("__p", untyped, use, pointer)

    def _check(
        self, pointer: str, type: Type, use: str, node: Node, loose: bool = False, count: int = 1
    ) -> str:
        flags = [str(classes_of(type)), _USES[use]]
        if loose or _aliases_all(type):
            flags.append("__IS_LOOSE")
        if self._is_marked(type):
            flags.append("__IS_MARKED")
        if is_qualified(type, "volatile"):
            flags.append("__IS_VOLATILE")
        arguments = f"{pointer}, {local_bit(type)}, {count}, {' | '.join(flags)}"
        return f"{at(node.first)} __ACCESS({arguments});"

    def guard_stretch(self, call: Call, function: Builtin) -> Around:
        targets = {n: t for n, each in enumerate(call.arguments) if (t := pointee(each.type))}
        if not (takes_stretch(function) and targets):
            return Around()
        untag = "".join(f"__UNTAG(__{number});" for number in targets)
        if match := _VECTOR_ACCESS.match(function.name):
            return Around(self._vector_checks(call, match, *targets.popitem()) + untag)
        padding = _set_padding(targets.get(1))
        if not self._watches:
            return Around(padding)
        checks = ""
        for number, target in targets.items():
            stride = "__3" if "strided" in function.name and target.space != "local" else "1"
            pointer, untyped = f"(__{number} + __n * {stride})", Void(space=target.space)
            checks += self._check(pointer, untyped, "read" if number else "write", call)
        checks = f"if (!__ITEM) for (ulong __n = 0; __n < __2; __n++) {{ {checks} }}"
        return Around(f"{checks} {untag} {padding}")

    def _vector_checks(self, call: Call, name: re.Match[str], number: int, target: Type) -> str:
        verb, aligned, half, lanes = name.groups()
        count = int(lanes or 1)
        step = 4 if aligned and count == 3 else count
        unit = f"{step if aligned else 1} * sizeof *__{number}"
        checks = forbid(f"(ulong)__{number} % ({unit})", Hazard.UNALIGNED, call.first)
        if self._watches:
            # Without cl_khr_fp16 nothing can be declared as half, so such memory has any type.
            type = Void(space=target.space) if half else target
            pointer = f"(__{number} + __{number - 1} * {step})"
            use = "read" if verb == "load" else "write"
            checks += self._check(pointer, type, use, call, count=count)
        return checks
