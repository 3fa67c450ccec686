"""Passes that remove a level of pointer, and that change address spaces."""

from collections.abc import Iterator

from clreduce.case.edit import Change
from clreduce.case.steps import Value
from clreduce.passes.support.arguments import buffer_of, elements_of, host_arguments
from clreduce.passes.support.code import Code
from clreduce.passes.support.constants import initial_value
from clreduce.passes.support.places import PREFIX, fitted, needs_object, precedence
from clreduce.passes.support.plan import Plan, replace, reshape, together
from clreduce.passes.support.scopes import (
    access,
    assignment_to,
    calls_of,
    declaration_of,
    declarator_of,
    escapes,
    field_slots,
    references,
    signatures_of,
)
from clreduce.syntax.operands import bare, clothed
from clreduce.syntax.tree import (
    Cast,
    Declaration,
    Declarator,
    Expression,
    Function,
    Index,
    InitializerList,
    Member,
    Specifiers,
    Symbol,
    Unary,
)
from clreduce.syntax.types import Array, Pointer, Type

_SPACES = ("global", "local", "constant")


def _space_tokens(code: Code, specifiers: Specifiers, *spaces: str) -> list[int]:
    tokens = range(specifiers.first, specifiers.end)
    return [i for i in tokens if code.texts[i].strip("_") in spaces and i not in specifiers.base]


def remove_pointer_levels(code: Code) -> Iterator[Plan]:
    """`int *p = &a; *p` becomes `int p = a; p`."""
    for symbol in code.symbols("variable", "parameter", "field"):
        uses, kind = references(symbol), symbol.type
        if not isinstance(kind, Pointer) or uses is None or isinstance(kind.target, Array):
            continue
        declarators, values = _declared_and_given(code, symbol)
        stars = [_last_star(code, declarator) for declarator in declarators]
        changes = list(_first_elements(code, symbol))
        moves = any(needs_object(use) and not assignment_to(use) for use in uses)
        # A pointer to a private copy cannot go where one to global or local memory went.
        is_passed = kind.target.space and any(
            access(u) is clothed(u) for u in uses if not assignment_to(u)
        )
        if not stars or None in stars or None in changes or moves or is_passed:
            continue
        plans = [replace(star) for star in stars if star is not None]
        for declarator in declarators if not isinstance(kind.target, Pointer) else ():
            assert isinstance(declarator.parent, Declaration)
            plans += map(replace, _space_tokens(code, declarator.parent.specifiers, *_SPACES))
            plans += map(replace, _space_tokens(code, declarator.parent.specifiers, "const"))
        for use in uses:
            store = assignment_to(use)
            plans.append(_pointee(store.value, kind.target) if store else _use_of_value(use))
        plans += [_pointee(value, kind.target) for value in values]
        yield together(plans).along_with(filter(None, changes))


def _declared_and_given(code: Code, symbol: Symbol) -> tuple[list[Declarator], list[Expression]]:
    """Each declarator of the pointer, and the values that it gets other than by assignment."""
    declarator, declaration = declarator_of(symbol), declaration_of(symbol)
    if symbol.role == "field":
        slots = field_slots(symbol, code.find(InitializerList))
        return [declarator], [items.items[n] for items, n in slots if n < len(items.items)]
    if symbol.role == "variable":
        return [declarator], [declarator.initializer] if declarator.initializer else []
    function = declarator.enclosing(Function)
    if function is None or declaration not in function.parameters:
        return [], []
    index = function.parameters.index(declaration)
    lists = (signature.parameters or [] for signature in signatures_of(function)[::-1])
    passed = [c.arguments[index] for c in calls_of(function) or () if index < len(c.arguments)]
    return [parameters[index].declarators[0] for parameters in lists], passed


def _last_star(code: Code, declarator: Declarator) -> range | None:
    """The `*` that makes it a pointer, with the qualifiers after it."""
    end = declarator.end if declarator.name_at is None else declarator.name_at
    stars = [index for index in range(declarator.first, end) if code.texts[index] == "*"]
    return range(stars[-1], end) if stars else None


def _first_elements(code: Code, symbol: Symbol) -> Iterator[Change | None]:
    for change, argument in host_arguments(code, symbol):
        buffer, elements = buffer_of(code.case, argument), elements_of(code.case, argument)
        if buffer is None or elements is None:
            yield None
        else:
            yield change._replace(value=Value(buffer.type, elements[:1].tobytes()))


def _pointee(pointer: Expression, target: Type) -> Plan:
    inner = bare(pointer)
    if isinstance(inner, Unary) and inner.operator == "&":
        return reshape(pointer, inner.operand)
    if not isinstance(inner.type, Pointer | Array) or isinstance(inner, Cast):
        return replace(pointer, initial_value(target))
    return reshape(
        pointer, *(("*", pointer) if precedence(pointer) >= PREFIX else ("* (", pointer, ")"))
    )


def _use_of_value(use: Expression) -> Plan:
    place = clothed(use)
    match parent := place.parent:
        case Unary(operator="*"):
            return reshape(parent, place)
        case Index() if parent.base is place:
            return reshape(parent, place)
        case Member():
            return replace(place.end, ".")
    return reshape(use, *fitted(use, PREFIX, "&", use))


def change_address_spaces(code: Code) -> Iterator[Plan]:
    """Makes local memory private, all at once or by variable, and constant buffers global."""
    everywhere = [i for s in code.find(Specifiers) for i in _space_tokens(code, s, "local")]
    parameters = [p for kernel in code.unit.kernels for p in kernel.parameters]
    if len(everywhere) > 1 and not any("local" in p.specifiers.words for p in parameters):
        yield together([replace(index) for index in everywhere])
    for symbol in code.symbols("variable"):
        tokens = _space_tokens(code, declaration_of(symbol).specifiers, "local")
        if tokens and not isinstance(symbol.type, Pointer) and not escapes(symbol):
            yield replace(tokens[0])
    pointers = (
        d for d in code.find(Declaration) if all(isinstance(x.type, Pointer) for x in d.declarators)
    )
    if constants := [i for d in pointers for i in _space_tokens(code, d.specifiers, "constant")]:
        yield together([replace(index, "global") for index in constants])
