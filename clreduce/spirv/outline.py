"""A module's kernels as OpenCL C that has their signatures, and says how they use them.

It is never run. It lets the code that infers and checks launches read a module as it reads source.
"""

import re
from collections.abc import Callable, Collection, Iterator

from clreduce.spirv.instructions import Function
from clreduce.spirv.memory import shape_of
from clreduce.spirv.module import Parts
from clreduce.spirv.signatures import Parameter, attributes_of, parameter_of, space_of
from clreduce.spirv.types import NOTHING, lane_of, number_of, pointee_of
from clreduce.spirv.usage import LOOP, Usage, WorkId, usage_of

KERNEL = "__module_kernel"
"""With a number, for each entry point: a real name need not be one that C allows."""
_STUDIED = 60_000
"""Instructions, over all kernels that the host does not name. The rest get only a signature."""
_NAME = re.compile(r"[A-Za-z]\w{0,63}", re.ASCII)

Fit = Callable[[str, int, Parameter], Parameter]
"""Adapts a kernel's parameter, given by its position, to the argument that it gets."""


def outline_of(
    parts: Parts, named: Collection[str], fit: Fit, is_free: Callable[[str], bool]
) -> str:
    """`is_free` says if a parameter may have a name."""
    texts, budget = [], _STUDIED
    for number, entry in enumerate(parts.entry_points):
        kernel, usage = parts.function[entry.function], Usage()
        reached = parts.reached_from([kernel.id]) if budget > 0 or entry.name in named else []
        if reached:
            budget -= sum(len(function.instructions) for function in reached)
            usage = usage_of(parts, kernel)
        names = _names(parts, kernel, number, is_free)
        declarations = []
        for n in range(len(names)):
            found = fit(entry.name, n, parameter_of(parts, kernel, n, usage) or Parameter("ulong"))
            definition, declaration = found.declaration(names[n], f"struct{number}_{n}")
            texts.append(definition)
            declarations.append(declaration)
        body = " ".join([*_local_arrays(parts, reached), *_facts(parts, kernel, usage, names)])
        head = f"{attributes_of(parts, kernel)}kernel void {KERNEL}{number}"
        texts.append(f"{head}({', '.join(declarations) or 'void'}) {{ {body} }}\n")
    return "".join(texts)


def _names(parts: Parts, kernel: Function, entry: int, is_free: Callable[[str], bool]) -> list[str]:
    names: list[str] = []
    for number, each in enumerate(kernel.parameters):
        name = parts.name_of(each.id)
        is_ours = re.fullmatch(r"(arg|struct|tile)[\d_]+", name)
        is_good = _NAME.fullmatch(name) and is_free(name) and name not in names and not is_ours
        # An image's format is inferred from any call that has its name.
        is_image = parts.declared.get(each.type, NOTHING).op == "TypeImage"
        names.append(name if is_good else f"arg{entry}_{number}" if is_image else f"arg{number}")
    return names


def _local_arrays(parts: Parts, functions: list[Function]) -> Iterator[str]:
    for id_ in sorted({word for function in functions for word in function.needs}):
        variable = parts.declared.get(id_, NOTHING)
        if (
            variable.op == "Variable"
            and space_of(parts.declared.get(variable.type, NOTHING)) == "local"
        ):
            kind, lengths = (
                parts.declared.get(pointee_of(parts.declared, variable.type), NOTHING),
                "",
            )
            while kind.op == "TypeArray" and len(lengths) < 40:
                lengths += f"[{number_of(parts.declared, kind.operands[1]) or 1}]"
                kind = parts.declared.get(kind.operands[0], NOTHING)
            size = shape_of(parts, kind.id).size or 1
            yield f"local struct {{ char item[{size}]; }} tile{id_:d}{lengths};"


def _facts(parts: Parts, kernel: Function, usage: Usage, names: list[str]) -> Iterator[str]:
    def spelt(value: WorkId | int) -> str:
        return f"{value.function}({value.axis or 0})" if isinstance(value, WorkId) else str(value)

    yield from sorted(f"{spelt(each)};" for each in usage.ids)
    for parameter, operator, other in sorted(usage.operations, key=str):
        if parts.declared.get(kernel.parameters[parameter].type, NOTHING).op == "TypeInt":
            name = names[parameter]
            if other != LOOP:
                yield f"{name} {operator} {spelt(other)};"
            elif operator[0] in "<>":
                yield f"while ({name} < {name});"
    for parameter, each in enumerate(kernel.parameters):
        if parts.declared.get(each.type, NOTHING).op == "TypeImage":
            is_whole = lane_of(parts.declared, usage.usual_type(parameter)).op == "TypeInt"
            yield f"read_image{'ui' if is_whole else 'f'}({names[parameter]}, 0);"
        elif parameter in usage.read or parameter not in usage.written:
            yield f"{names[parameter]};"
