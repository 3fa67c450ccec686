"""Reads and writes that go through a generic pointer, or that the search for races must see."""

import re
from collections.abc import Callable

from clreduce.instrument.modern.log import Kind, Log
from clreduce.instrument.modern.spaces import (
    GENERIC,
    SHARED,
    address_of,
    by_space,
    pointer_to,
    space_of,
    spaces_taken,
)
from clreduce.instrument.rewrite import Rewrite, at
from clreduce.instrument.roles import (
    context,
    is_constant,
    is_indirect,
    is_lvalue,
    outermost,
    stored_by,
    use_of,
    whole_of,
)
from clreduce.syntax.operands import bare, called_builtin, called_function
from clreduce.syntax.tree import Assignment, Call, Expression, Index, Member, Node, Unary
from clreduce.syntax.typecheck.results import lanes, pointee
from clreduce.syntax.types import FunctionType, Handle, Scalar, Type, Vector, Void

_VECTOR_ACCESS = re.compile(r"v(load|store)(a?)(?:_half)?(\d*)(?:_rt.)?")
_SECOND_RESULT = ("fract", "frexp", "lgamma_r", "modf", "remquo", "sincos")


class Accesses:
    def __init__(self, log: Log, generic: bool) -> None:
        self._log, self._generic = log, generic

    def _matters(self, space: str | None) -> bool:
        if space in SHARED:
            return self._log.races
        return self._generic and space in (None, *GENERIC)

    def _lvalue_matters(self, lvalue: Expression) -> bool:
        if not is_lvalue(lvalue) or isinstance(lvalue.type, Void | FunctionType | Handle):
            return False
        space = lvalue.type.space if lvalue.type else None
        return self._matters(space) and (space in SHARED or is_indirect(outermost(lvalue)))

    def __call__(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if isinstance(node, Call):
            return self._call(rewrite, node, text)
        if not isinstance(node, Expression):
            return text
        if target := stored_by(node):
            return self._store(rewrite, node, target) if self._lvalue_matters(target) else text
        if node is bare(node) and self._lvalue_matters(node) and _is_whole_read(node):
            return self._access(rewrite, node, node, Kind.READ, "", lambda place: place)
        return text

    def _store(self, rewrite: Rewrite, node: Expression, target: Expression) -> str:
        if isinstance(node, Unary):
            before, after = ("", node.operator) if node.postfix else (node.operator, "")
            start = ""
        else:
            assert isinstance(node, Assignment)
            # A null pointer constant would not be one in a variable.
            value = f"({rewrite[node.value]})"
            start = "" if is_constant(node.value) else f"__auto_type __value = {value};"
            before, after = "", f" {node.operator} {'__value' if start else value}"
        return self._access(rewrite, node, target, Kind.WRITE, start, lambda p: before + p + after)

    def _access(
        self,
        rewrite: Rewrite,
        node: Expression,
        lvalue: Expression,
        kind: Kind,
        start: str,
        use: Callable[[str], str],
    ) -> str:
        selectors, pointer, type = _taken_apart(rewrite, lvalue)
        space, suffix = type.space if type else None, ""
        start += f"__auto_type __p = {pointer}; ulong __a = {address_of('__p', space)};"
        for selector in selectors:
            suffix += f".{selector.name}" if isinstance(selector, Member) else "[__lane]"
            start += (
                f"ulong __lane = ({rewrite[selector.index]});"
                if isinstance(selector, Index)
                else ""
            )
        packed = "__attribute__((aligned(1)))" if rewrite.packs and any(lvalue.find(Member)) else ""
        start += f"typedef __typeof__(((void)0, *__p)) __T {packed};"
        for offset, size in _stretches(selectors, type) if self._log.races else ():
            start += self._shared(kind, node.first, f"__a + {offset}", size)
        done = by_space("__a", space, lambda s, number: use(f"(*({s} __T *){number}){suffix}"))
        # The choice between address spaces would promote a narrow integer.
        narrow = f"({node.type.name})" if isinstance(node.type, Scalar) else ""
        return f"({{ {start} {at(node.first)} {narrow}{done}; }})"

    def _shared(self, kind: Kind, token: int, address: str, size: str) -> str:
        event = self._log.event(kind, token, address, size)
        return f"if (__a >> 48) {event}" if event else ""

    def _call(self, rewrite: Rewrite, node: Call, text: str) -> str:
        function = called_builtin(node)
        name = function.name if function else ""
        if not node.arguments:
            return text
        last = len(node.arguments) - 1
        if match := _VECTOR_ACCESS.fullmatch(name):
            count = int(match[3] or 1)
            stride = 4 if match[2] and count == 3 else count
            kind = Kind.READ if match[1] == "load" else Kind.WRITE
            address = f"__a + __{last - 1} * {stride} * sizeof *__{last}"
            event = self._shared(kind, node.first, address, f"{count} * sizeof *__{last}")
            return self._dispatched(rewrite, node, last, event) or text
        if name in _SECOND_RESULT:
            event = self._shared(Kind.WRITE, node.first, "__a", f"sizeof *__{last}")
            return self._dispatched(rewrite, node, last, event) or text
        if self._log.races and name.startswith("async_work_group"):
            return self._copy(rewrite, node)
        if self._log.races and name.startswith(("write_image", "read_image")):
            return self._pixel(rewrite, node, name) or text
        for position, each in enumerate(node.arguments) if called_function(node) else ():
            # A stand-in for a built-in has an overload for each address space, and no generic one.
            if space_of(each.type) in GENERIC and {*SHARED} <= spaces_taken(node, position):
                return self._dispatched(rewrite, node, position, "") or text
        return text

    def _dispatched(self, rewrite: Rewrite, node: Call, position: int, event: str) -> str | None:
        """The call in the overload for the memory that one argument points to."""
        pointer = node.arguments[position]
        space = space_of(pointer.type)
        if not self._matters(space):
            return None
        start, names = _evaluated(rewrite, node)

        def form(space: str, number: str) -> str:
            cast = f"({pointer_to(pointee(pointer.type), space)}){number}"
            return rewrite.joined(node, names | {pointer: cast})

        start += f"ulong __a = {address_of(names[pointer], space)}; {event}"
        return f"({{ {start} {at(node.first)} {by_space('__a', space, form)}; }})"

    def _copy(self, rewrite: Rewrite, node: Call) -> str:
        """The first work-item tells of the copy, which is the whole group's."""
        start, names = _evaluated(rewrite, node, skip=node.arguments[-1])
        events = ""
        for kind, pointer in zip((Kind.COPY_TO, Kind.COPY_FROM), node.arguments, strict=False):
            space, name = space_of(pointer.type), names[pointer]
            stride = "__3" if len(node.arguments) > 4 and space == "global" else "1"
            address = address_of(f"{name} + __i * {stride}", space)
            events += self._log.event(kind, node.first, address, f"sizeof *{name}")
        loop = f"if (!__TURN) for (size_t __i = 0; __i < __2; __i++) {{ {events} }}"
        return f"({{ {start} {loop} {at(node.first)} {rewrite.joined(node, names)}; }})"

    def _pixel(self, rewrite: Rewrite, node: Call, name: str) -> str | None:
        """An image that is read with a sampler cannot be written."""
        kind = Kind.WRITE_PIXEL if name.startswith("write") else Kind.READ_PIXEL
        if kind is Kind.READ_PIXEL and len(node.arguments) != 2:
            return None
        image, where = node.arguments[:2]
        width = min(where.type.width, 3) if isinstance(where.type, Vector) else 0
        axes = [f"(ulong)__at.s{axis} << {21 * axis}" for axis in range(width)] or ["__at"]
        number = f"__builtin_astype({rewrite[image]}, ulong)"
        event = self._log.event(kind, node.first, number, " | ".join(axes))
        return rewrite.joined(
            node, {where: f"({{ __auto_type __at = ({rewrite[where]}); {event} __at; }})"}
        )


def _evaluated(
    rewrite: Rewrite, call: Call, skip: Expression | None = None
) -> tuple[str, dict[Node, str]]:
    """Declarations that evaluate the arguments, and the names that they then have."""
    names: dict[Node, str] = {
        each: f"__{n}" for n, each in enumerate(call.arguments) if each is not skip
    }
    return "".join(
        f"__auto_type {name} = ({rewrite[each]});" for each, name in names.items()
    ), names


def _is_whole_read(node: Expression) -> bool:
    """The `a[i].x` that is read, and not the `a[i]` within it."""
    parent, _ = context(node)
    is_part_of_more = isinstance(parent, Expression) and whole_of(parent) is node
    return not is_part_of_more and use_of(node) == "read"


def _taken_apart(
    rewrite: Rewrite, lvalue: Expression
) -> tuple[list[Member | Index], str, Type | None]:
    """What picks lanes, which have no address, and a pointer to all else with its target's type."""
    selectors: list[Member | Index] = []
    while isinstance(lvalue, Member | Index) and isinstance(lvalue.base.type, Vector):
        selectors.insert(0, lvalue)
        lvalue = bare(lvalue.base)
    if isinstance(lvalue, Member) and isinstance(vector := pointee(lvalue.base.type), Vector):
        return [lvalue, *selectors], f"({rewrite[lvalue.base]})", vector
    return selectors, f"&({rewrite.joined(lvalue, {})})", lvalue.type


def _stretches(selectors: list[Member | Index], whole: Type | None) -> list[tuple[str, str]]:
    """The offset and size of each part that is picked."""
    if not (selectors and isinstance(whole, Vector)):
        return [("0", "sizeof(__T)")]
    size = f"sizeof({whole.element.name})"
    if isinstance(selectors[0], Index):
        return [(f"__lane * {size}", size)]
    left = list(range(whole.width))
    for selector in selectors:
        picked = lanes(selector.name, len(left)) if isinstance(selector, Member) else None
        left = [left[lane] for lane in picked if lane < len(left)] if picked else left
    return [(f"{lane} * {size}", size) for lane in left]
