"""Finds the operations of a case whose results on the reference no sweep has verified."""

from collections.abc import Iterator

from clreduce.case.memory import Image
from clreduce.case.model import Case, Program
from clreduce.case.steps import Sampler
from clreduce.case.units import unit_of
from clreduce.instrument.roles import element
from clreduce.oracle.checkers.oclgrind.corrections import corrections_in, is_examined
from clreduce.oracle.checkers.oclgrind.formats import format_of
from clreduce.syntax import tree
from clreduce.syntax.language import is_verified
from clreduce.syntax.operands import bare, called_builtin
from clreduce.syntax.typecheck.implicit import conversions_in
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Handle
from clreduce.syntax.unit import Unit

UNADDRESSED = "a linear filter with CLK_ADDRESS_NONE"


def unverified_operations(case: Case) -> tuple[str, ...]:
    """Each as a phrase, such as `amd_bfe` or `write_imagef on SNORM_INT8`."""
    found = ((p, each) for p in case.programs for each in _unverified(case, p))
    # The translation of a module moves bytes with these.
    own = (e for p, e in found if p.translated is None or not e.startswith("__builtin_mem"))
    return tuple(dict.fromkeys(own))


def _unverified(case: Case, program: Program) -> Iterator[str]:
    unit = unit_of(case, program.name)
    yield from (f"the code at {unit.view.where(n.first)}" for n in unit.find(tree.Opaque)[:1])
    yield from ("inline assembly" for _ in unit.find(tree.Assembly))
    if not is_examined(case, program):
        yield from corrections_in(unit)
    images = list(_about_images(case, unit))
    for call in unit.find(tree.Call):
        callee = bare(call.callee)
        if function := called_builtin(call):
            yield from _unless_verified(
                function.name, call, images if function.group == "image" else []
            )
            if function.name == "printf" and format_of(unit, call) is None:
                yield "printf with a format that is not a literal"
        elif isinstance(callee, tree.Name) and callee.symbol is None:
            yield callee.name
    for node in unit.find(tree.Expression):
        if isinstance(node, tree.Unary | tree.Binary | tree.Assignment):
            operator = node.operator[:-1] if isinstance(node, tree.Assignment) else node.operator
            yield from (
                _unless_verified(operator, node, []) if operator not in ("", ",", "...") else ()
            )
    for value, to in conversions_in(unit).items():
        source, target = element(value.type), element(to)
        if source and target and not is_verified(f"({target.name})", source.name):
            yield f"the conversion of {source.name} to {target.name}"


def _unless_verified(operation: str, node: tree.Expression, others: list[str]) -> list[str]:
    if not is_verified(operation):
        return [operation]
    types = (child.type for child in node.children if isinstance(child, tree.Expression))
    scalars = filter(None, (element(pointee(type) or type) for type in types))
    subjects = [scalar.name for scalar in scalars] + others
    return [f"{operation} on {each}" for each in subjects if not is_verified(operation, each)]


def _about_images(case: Case, unit: Unit) -> Iterator[str]:
    """All that any image function of the program may meet."""
    for image in case.memory:
        yield from (image.kind, image.order, image.channel) if isinstance(image, Image) else ()
    passed = (each for launch in case.launches for each in launch.arguments)
    samplers = (each for each in passed if isinstance(each, Sampler))
    if any((each.addressing, each.filter) == ("none", "linear") for each in samplers):
        yield UNADDRESSED
    for node in unit.find(tree.Declarator):
        if node.type == Handle("sampler_t") and node.initializer:
            text = unit.text(node.initializer)
            if not any(word in text for word in ("NEAREST", "CLAMP", "REPEAT")):
                yield UNADDRESSED
