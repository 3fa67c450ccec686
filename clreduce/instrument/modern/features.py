"""Which of the constructs that Oclgrind lacks a case uses."""

import re
from collections.abc import Iterator

from clreduce.case.choices import Shape
from clreduce.case.model import Case
from clreduce.case.steps import Build, Compile, Launch
from clreduce.case.units import kernel_of
from clreduce.instrument.roles import is_pointer, parts_of
from clreduce.syntax.language import Builtin, is_builtin
from clreduce.syntax.operands import called_builtin, is_null
from clreduce.syntax.options import language_version
from clreduce.syntax.tree import Call, Declarator, Designated, InitializerList, Name, Node
from clreduce.syntax.typecheck.conversions import promoted
from clreduce.syntax.types import Handle, Pointer, Scalar
from clreduce.syntax.unit import Unit

_TRUTHFUL = re.compile(r"_(all|any|all_equal|elect|inverse_ballot|bit_extract|logical_\w+)$")


def may_be_modern(case: Case) -> bool:
    """Parses nothing. Intel's sub-groups also exist in OpenCL C 1.2."""
    options = [step.options for step in case.steps if isinstance(step, Build | Compile)]
    texts = (file.text for program in case.programs for file in program.files)
    return any(language_version(each) >= 200 for each in options) or any(
        "sub_group" in text for text in (*options, *texts)
    )


def has_generic_pointers(unit: Unit) -> bool:
    return language_version(unit.options) >= 200


def builtins_in(unit: Unit) -> Iterator[Builtin]:
    return filter(None, map(called_builtin, unit.find(Call)))


def is_c11_atomic(function: Builtin) -> bool:
    return function.group == "atomic" and function.since >= 200 and function.name.islower()


def gives_truth(function: Builtin) -> bool:
    """Whether all that is promised of its result is that true is not 0."""
    return function.group == "collective" and bool(_TRUTHFUL.search(function.name))


def may_promote(function: Builtin, call: Call) -> bool:
    """Only an extension gives these functions overloads for `char` and `short`."""
    is_narrow = isinstance(call.type, Scalar) and promoted(call.type) != call.type
    return is_narrow and bool(re.fullmatch(r"sub_group_(broadcast|reduce.*|scan.*)", function.name))


def uses_sub_groups(unit: Unit) -> bool:
    names = (node.name for node in unit.find(Name) if node.symbol is None)
    return any("sub_group" in name and is_builtin(name) for name in names)


def needs_schedule(unit: Unit) -> bool:
    """Whether work-items meet or synchronise in ways that Oclgrind does not know."""
    return uses_sub_groups(unit) or any(
        function.group == "collective"
        or is_c11_atomic(function)
        or (function.group == "fence" and has_generic_pointers(unit))
        for function in builtins_in(unit)
    )


def unsupported(unit: Unit) -> str | None:
    """The first construct for which there is no reference, and where it is."""
    for node in unit.find(Node):
        if what := _unsupported(node):
            return f"{what} at {unit.view.where(node.first)}"
    return None


def _unsupported(node: Node) -> str | None:
    if isinstance(node, Declarator) and node.type in (Handle("pipe"), Handle("atomic_half")):
        return "a pipe" if node.type == Handle("pipe") else "an atomic_half"
    if isinstance(node, Declarator) and _starts_with_an_address(node):
        return "an address as the initial value of a global variable"
    function = called_builtin(node)
    if not (function and isinstance(node, Call)):
        return None
    if function.group in ("pipe", "enqueue"):
        return function.name
    on_image = node.arguments and isinstance(node.arguments[0].type, Handle)
    return f"{function.name} on an image" if "_block_" in function.name and on_image else None


def _starts_with_an_address(variable: Declarator) -> bool:
    """Oclgrind takes one only for a lone pointer, and leaves garbage in a struct or an array."""
    type, value = variable.type, variable.initializer
    if not (type and value and type.space == "global"):
        return False
    if isinstance(type, Pointer):
        return type.target.space in ("", "generic") and not is_null(value)
    lists = value.find(InitializerList)
    items = (
        item.value if isinstance(item, Designated) else item for n in lists for item in n.items
    )
    return any(isinstance(part, Pointer) for part in parts_of(type)) and any(
        is_pointer(item) and not (isinstance(item, InitializerList) or is_null(item))
        for item in items
    )


def attribute_of(case: Case, launch: Launch, name: str) -> tuple[int, ...]:
    """The numbers in an attribute of the launch's kernel. Empty unless they are literals."""
    found = kernel_of(case, launch)
    if found is None:
        return ()
    head = "".join(found[0].view.texts[found[1].first : found[1].body.first])
    numbers = re.search(rf"{name}_*((?:[(),]|\d+[uUlL]*)+)\)\)", head)
    return tuple(map(int, re.findall(r"\d+", numbers[1]))) if numbers else ()


def fixed_local_size(case: Case, launch: Launch) -> tuple[int, ...]:
    """Empty where the device may choose it."""
    required = attribute_of(case, launch, "reqd_work_group_size")
    return launch.local_size or required[: len(launch.global_size)]


def shape_of(sizes: tuple[int, ...]) -> Shape:
    x, y, z, *_ = *sizes, 1, 1, 1
    return x, y, z
