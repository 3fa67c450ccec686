"""The constructs that can be undefined, and for which there is no guard."""

from collections.abc import Iterator

from clreduce.instrument.guards.bindings import Bindings
from clreduce.instrument.guards.restrict import is_entry
from clreduce.instrument.guards.survey import Survey, is_qualified
from clreduce.instrument.roles import is_indirect, outermost, parts_of
from clreduce.syntax.operands import bare, called_builtin
from clreduce.syntax.spelling import size_of
from clreduce.syntax.tree import Assignment, Call, Declarator, Name, Opaque
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Array, Handle, Scalar, Struct, Type, Vector
from clreduce.syntax.unit import Unit

Gaps = Iterator[tuple[str, str]]
"""What is not checked, and why."""


def unchecked_in(unit: Unit, survey: Survey, bindings: Bindings) -> Gaps:
    where = unit.view.where
    for unread in unit.find(Opaque):
        yield "the guards in some code", f"{where(unread.first)} did not parse"
    if survey.retyped - {"private"} and not survey.is_whole:
        yield "strict aliasing", "some of the code is linked in, or did not parse"
    for node, source, target in survey.puns:
        are_structs = isinstance(source, Struct) and isinstance(target, Struct)
        if are_structs and source not in parts_of(target) and target not in parts_of(source):
            yield "aliasing of structs", f"one is taken for another at {where(node.first)}"
    for kernel in unit.kernels:
        types = (declarator.type for declarator in kernel.body.find(Declarator))
        if not is_entry(kernel) and any(type and type.space == "local" for type in types):
            yield "local variables of a called kernel", f"'{kernel.name}' has some, and is called"
    yield from _padding(unit, survey, bindings)
    yield from _images(unit, bindings)


def _padding(unit: Unit, survey: Survey, bindings: Bindings) -> Gaps:
    """Padding is left out of a comparison only where a parameter's type shows where it is."""
    what, known = "padding in an output", set()
    for symbol in bindings.memory:
        target = pointee(symbol.type)
        known |= set(parts_of(target))
        is_output = target and target.space == "global" and not is_qualified(target, "const")
        is_unknown = isinstance(target, Struct) and size_of(target) is None
        if is_output and is_unknown and _aligns(unit) and not bindings.has_spelt_fields(symbol):
            yield what, f"'{symbol.name}' points to a struct with an aligned attribute"
    for node in survey.expressions:
        type = node.target.type if isinstance(node, Assignment) else None
        if not (isinstance(node, Assignment) and isinstance(type, Struct)) or type in known:
            continue
        # A struct that lies in an output gets there by a converted pointer.
        is_converted = any(
            type in parts_of(pun.target) and "global" in survey.spaces_of(pun.source)
            for pun in survey.puns
        )
        if is_converted and is_indirect(outermost(node.target)) and _has_padding(type):
            place = unit.view.where(node.first)
            yield what, f"a struct is stored at {place} in a buffer of another type"


def _aligns(unit: Unit) -> bool:
    return any(text.strip("_") == "aligned" for text in unit.view.texts)


def _has_padding(type: Type) -> bool:
    return size_of(type) != _bytes_of_values(type)


def _bytes_of_values(type: Type) -> int:
    if isinstance(type, Struct):
        sizes = [_bytes_of_values(field) for _, field in type.members.fields]
        return min(sizes, default=0) if type.members.is_union else sum(sizes)
    if isinstance(type, Array):
        return (type.length or 0) * _bytes_of_values(type.element)
    if isinstance(type, Vector):
        return type.width * _bytes_of_values(type.element)
    return size_of(type) or 0 if isinstance(type, Scalar) else 0


def _images(unit: Unit, bindings: Bindings) -> Gaps:
    """What is written to an image is seen by reads only after a fence, and by the same name."""
    what = "reads of an image that is also written"
    for one, other in bindings.overlaps:
        types = [type for type in (one.type, other.type) if isinstance(type, Handle)]
        if any(type.qualifiers & {"write_only", "read_write"} for type in types):
            yield what, f"'{one.name}' and '{other.name}' are one image"
    if "CLK_IMAGE_MEM_FENCE" in unit.view.texts:
        return
    written = set()
    for call in unit.find(Call):
        function = called_builtin(call)
        image = bare(call.arguments[0]) if call.arguments else None
        if function and isinstance(image, Name):
            if function.name.startswith("write_image"):
                written.add(image.symbol)
            elif function.name.startswith("read_image") and image.symbol in written:
                yield what, f"no fence comes before the read at {unit.view.where(call.first)}"
