"""Finds the operations of a case whose results on the reference no sweep has verified."""

from collections.abc import Iterator

from clreduce.case.model import Case
from clreduce.case.units import unit_of
from clreduce.instrument.roles import element
from clreduce.syntax.language import Builtin, is_verified
from clreduce.syntax.operands import bare, called_builtin
from clreduce.syntax.tree import Assembly, Assignment, Binary, Call, Name, Opaque, Unary
from clreduce.syntax.typecheck.implicit import conversions_in
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Type
from clreduce.syntax.unit import Unit


def unverified_operations(case: Case) -> tuple[str, ...]:
    """Each as a phrase, such as `amd_bfe` or `the conversion of long to float`."""
    units = (unit_of(case, program.name) for program in case.programs)
    return tuple(dict.fromkeys(phrase for unit in units for phrase in _unverified(unit)))


def _unverified(unit: Unit) -> Iterator[str]:
    yield from (f"the code at {unit.view.where(node.first)}" for node in unit.find(Opaque)[:1])
    yield from ("inline assembly" for _ in unit.find(Assembly))
    for call in unit.find(Call):
        callee = bare(call.callee)
        if function := called_builtin(call):
            yield from _unverified_call(function, call)
        elif isinstance(callee, Name) and callee.symbol is None:
            yield callee.name
    operations: list[Unary | Binary | Assignment]
    operations = [*unit.find(Unary), *unit.find(Binary), *unit.find(Assignment)]
    for node in operations:
        operator = node.operator[:-1] if isinstance(node, Assignment) else node.operator
        types = _elements(*(getattr(child, "type", None) for child in node.children))
        if operator not in ("", ",", "...") and not is_verified(operator, *types):
            yield from (f"{operator} on {t}" for t in types if not is_verified(operator, t))
    for value, to in conversions_in(unit).items():
        source, target = element(value.type), element(to)
        if (
            source
            and target
            and source != target
            and not is_verified(f"({target.name})", source.name)
        ):
            yield f"the conversion of {source.name} to {target.name}"


def _unverified_call(function: Builtin, call: Call) -> Iterator[str]:
    if not is_verified(function.name):
        yield function.name
        return
    types = _elements(*(pointee(each.type) or each.type for each in call.arguments))
    yield from (f"{function.name} on {t}" for t in types if not is_verified(function.name, t))


def _elements(*types: Type | None) -> list[str]:
    return [scalar.name for scalar in map(element, types) if scalar]
