"""Generic pointers: where a pointer turns into one or back, and how one is followed.

A generic pointer becomes a private one whose value tells the address space: see `spaces.h`.
"""

from collections.abc import Callable
from dataclasses import replace

from clreduce.instrument.modern.features import has_generic_pointers
from clreduce.instrument.modern.log import Log
from clreduce.instrument.rewrite import Rewrite
from clreduce.syntax.operands import called_builtin, called_function, is_null
from clreduce.syntax.spelling import spell
from clreduce.syntax.tree import Binary, Call, Cast, Conditional, Declarator, Expression, Node
from clreduce.syntax.typecheck.implicit import conversions_in
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import FunctionType, Pointer, Type
from clreduce.syntax.unit import Unit

GENERIC = ("", "generic")
SHARED = ("global", "local")
_COMPARISONS = ("==", "!=", "<", ">", "<=", ">=", "-")


def space_of(pointer: Type | None) -> str | None:
    """Where it points. None for what is not known to be a pointer."""
    target = pointee(pointer)
    return target.space if target else None


def pointer_to(target: Type | None, space: str) -> str:
    """The type's name. One that has none stands as `void`, and fails where it is followed."""
    return (spell(Pointer(replace(target, space=space))) if target else None) or f"{space} void *"


def address_of(pointer: str, space: str | None) -> str:
    """The pointer's value as a generic one, in a number."""
    return f"__cl2_generic({pointer})" if space in (None, "local") else f"(ulong)({pointer})"


def by_space(address: str, space: str | None, form: Callable[[str, str], str]) -> str:
    """An expression that takes `form(space, number)` for the space that the address is in."""
    numbers = {"local": f"({address} ^ __LOCAL)", "global": address, "private": address}
    if space not in (None, *GENERIC):
        return f"({form(space, numbers.get(space, address))})"
    local, global_, private = (form(*each) for each in numbers.items())
    return f"({address} >> 63 ? ({local}) : {address} >> 48 ? ({global_}) : ({private}))"


def spaces_taken(call: Call, position: int) -> set[str | None]:
    """Where an argument of the user's function may point, over all its overloads."""
    symbol = called_function(call)
    forms = (d.type for d in symbol.declarations if isinstance(d, Declarator)) if symbol else ()
    return {
        space_of(form.parameters[position])
        for form in forms
        if isinstance(form, FunctionType) and len(form.parameters) == len(call.arguments)
    }


class Conversions:
    def __init__(self, unit: Unit, log: Log) -> None:
        self._log = log
        self._widened = _widened(unit) if has_generic_pointers(unit) else set()
        self._checks_casts = has_generic_pointers(unit)

    def __call__(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if isinstance(node, Cast) and self._checks_casts:
            text = self._narrowed(rewrite, node, text)
        elif isinstance(node, Call) and (function := called_builtin(node)):
            text = (
                self._asked(rewrite, node, function.name) if function.group == "address" else text
            )
        if node not in self._widened or not isinstance(node, Expression):
            return text
        # `void *` turns into any pointer, and spares naming a type that may be out of sight.
        keeps_type = isinstance(node.parent, Conditional | Binary) or called_function(
            node.parent or node
        )
        type = pointer_to(pointee(node.type) if keeps_type else None, "private")
        return f"(({type}){address_of(text, space_of(node.type))})"

    def _narrowed(self, rewrite: Rewrite, node: Cast, text: str) -> str:
        space = space_of(node.type)
        if space not in (*SHARED, "private") or space_of(node.operand.type) not in GENERIC:
            return text
        if is_null(node.operand):
            return text
        check = self._log.forbid(
            f"__a && !__IN_{space.upper()}(__a)",
            node.first,
            "wrong address space",
            f"the generic pointer does not point to {space} memory",
        )
        number = f"({{ ulong __a = (ulong)({rewrite[node.operand]}); {check} __a & ~__LOCAL; }})"
        return rewrite.joined(node, {node.operand: number})

    def _asked(self, rewrite: Rewrite, node: Call, name: str) -> str:
        """`to_global` and its kin, and `get_fence`."""
        pointer = node.arguments[0]
        start = f"ulong __a = {address_of(rewrite[pointer], space_of(pointer.type) or '')};"
        if name == "get_fence":
            return f"({{ {start} __FENCE_OF(__a); }})"
        space = name.removeprefix("to_")
        type = pointer_to(pointee(pointer.type), space)
        return f"({{ {start} ({type})__CAST(__a, __IN_{space.upper()}); }})"


def has_generic_accesses(unit: Unit) -> bool:
    """Whether a pointer without an address space can point to any but private memory."""
    return has_generic_pointers(unit) and bool(
        any(map(_is_from_number, unit.find(Cast))) or _widened(unit)
    )


def _is_from_number(cast: Cast) -> bool:
    is_number = pointee(cast.operand.type) is None and not is_null(cast.operand)
    return is_number and space_of(cast.type) in GENERIC


def _widened(unit: Unit) -> set[Node]:
    """The pointers to global or local memory that turn into generic ones."""
    wanted: dict[Expression, set[str | None]]
    wanted = {value: {space_of(to)} for value, to in conversions_in(unit).items()}
    for call in unit.find(Call):
        wanted |= {each: spaces_taken(call, n) for n, each in enumerate(call.arguments)}
    for node in unit.find(Binary):
        if node.operator in _COMPARISONS:
            for one, other in ((node.left, node.right), (node.right, node.left)):
                wanted[one] = set() if is_null(other) else {space_of(other.type)}
    return {
        value
        for value, spaces in wanted.items()
        if (space := space_of(value.type)) in SHARED
        and space not in spaces
        and not spaces.isdisjoint(GENERIC)
    }
