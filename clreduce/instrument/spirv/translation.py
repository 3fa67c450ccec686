"""A case with OpenCL C in the place of its modules, for Oclgrind to run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate

from clreduce.case.memory import Image
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Compile, Step
from clreduce.case.units import KernelStep, sources_of
from clreduce.instrument.spirv.accesses import load, storage
from clreduce.instrument.spirv.functions import Line, Translator, local_variables, new_writer
from clreduce.instrument.spirv.gaps import gaps_in
from clreduce.instrument.spirv.groups import is_imported_atomic
from clreduce.instrument.spirv.writer import Context, Untranslatable, leaves
from clreduce.spirv.environment import broken_rule
from clreduce.spirv.grammar import grammar
from clreduce.spirv.instructions import Function, Instruction
from clreduce.spirv.memory import pointer_bytes, specialised
from clreduce.spirv.module import Module, Parts
from clreduce.spirv.signatures import attributes_of, parameter_of, scalar_name
from clreduce.spirv.tools import place_of, validate
from clreduce.spirv.usage import usage_of
from clreduce.syntax.language import is_builtin
from clreduce.syntax.options import split_options
from clreduce.syntax.source import Mark, Source

MOST_INSTRUCTIONS = 20_000
"""In the functions that the launched kernels reach."""
_PRAGMAS = {"double": "cl_khr_fp64", "half": "cl_khr_fp16"}
_OUR_NAMES = re.compile(r"[bfgmprtv]\d[\d_]*|main")


@dataclass(frozen=True)
class Translation:
    source: Source | None
    options: str = ""
    gaps: tuple[tuple[str, str], ...] = ()
    obstacle: str = ""
    """Why there is no source."""


def as_source(case: Case) -> Case:
    """The case itself if it has no module, or one that cannot be translated."""
    found = _translations(case)
    if not found or any(each.obstacle for each in found.values()):
        return case

    def program(old: Program) -> Program:
        if (new := found.get(old.name)) is None or new.source is None:
            return old
        return Program(old.name, (new.source,), translated=new.gaps)

    def step(old: Step) -> Step:
        if isinstance(old, Build | Compile) and old.program in found:
            # Only those on the accuracy of floating point mean something for a module.
            kept = (o for o in split_options(old.options) if re.match("-cl-(?!std|single)", o))
            return replace(old, options=" ".join([found[old.program].options, *kept]).strip())
        if isinstance(old, KernelStep) and found.keys() & set(sources_of(case, old.program)):
            return replace(old, kernel=_kernel_name(old.kernel))
        return old

    return replace(
        case, programs=tuple(map(program, case.programs)), steps=tuple(map(step, case.steps))
    )


def obstacle_to(case: Case) -> str:
    return next(filter(None, (each.obstacle for each in _translations(case).values())), "")


def _translations(case: Case) -> dict[str, Translation]:
    steps = [step for step in case.steps if isinstance(step, KernelStep)]
    channels = (each.channel for each in case.memory if isinstance(each, Image))
    lanes = {"uint" if c.startswith("UNSIGNED") else "int" for c in channels if "SIGNED" in c}
    return {
        program.name: _translated(
            program.module,
            (program.module.name, program.module.lines),
            program.constants,
            frozenset(s.kernel for s in steps if program.name in sources_of(case, s.program)),
            "" if len(lanes) > 1 else min(lanes, default="uint"),
        )
        for program in case.programs
        if program.module
    }


def _kernel_name(name: str) -> str:
    is_good = name.isascii() and name.isidentifier() and not is_builtin(name)
    return (
        name
        if is_good and not _OUR_NAMES.fullmatch(name)
        else f"k_{name.encode(errors='replace').hex()}"
    )


@lru_cache(maxsize=8)
def _translated(
    module: Module,
    _places: object,
    constants: tuple[tuple[int, bytes], ...],
    kernels: frozenset[str],
    image_lane: str,
) -> Translation:
    if validate(module).error or broken_rule(module.parts):
        return Translation(None, obstacle="the module is not valid")
    try:
        return _translation(
            module, Context(_specialised(module.parts, constants), image_lane), kernels
        )
    except Untranslatable as what:
        return Translation(None, obstacle=f"there is no reference for {what}")
    except (LookupError, ValueError, TypeError, StopIteration, RuntimeError, OverflowError):
        # spirv-val lets much pass in a kernel, and may not know all of the module.
        return Translation(None, obstacle="there is no reference for a form that the module uses")


def _specialised(parts: Parts, constants: tuple[tuple[int, bytes], ...]) -> Parts:
    def plain(each: Instruction) -> Instruction:
        if each.op != "SpecConstantOp":
            return each
        return each._replace(
            op=grammar().instructions.by_code[each.operands[0]].name, operands=each.operands[1:]
        )

    values = specialised(parts, constants)
    return replace(parts, declarations=[plain(values.get(e.id, e)) for e in parts.declarations])


def _translation(module: Module, context: Context, kernels: frozenset[str]) -> Translation:
    parts = context.parts
    entries = [entry for entry in parts.entry_points if entry.name in kernels]
    functions = parts.reached_from([entry.function for entry in entries])
    if pointer_bytes(parts) != 8:
        raise Untranslatable("a module with 32-bit pointers")
    if sum(len(function.instructions) for function in functions) > MOST_INSTRUCTIONS:
        raise Untranslatable(f"a kernel of more than {MOST_INSTRUCTIONS:,} instructions")
    translators = [
        Translator(context, function)
        for function in functions
        if not is_imported_atomic(parts, function)
    ]
    lines = [line for translator in translators for line in translator.lines()]
    shown: set[str] = set()
    for entry in entries:
        context.gaps += gaps_in(parts, entry.function)
        lines += _kernel(context, _kernel_name(entry.name), parts.function[entry.function], shown)
    words = set(
        re.findall(
            r"\b(?:convert_|as_)?(double|half)\d*\b(?! \*)", " ".join(text for text, _ in lines)
        )
    )
    head = [f"#pragma OPENCL EXTENSION {_PRAGMAS[word]} : enable" for word in sorted(words)]
    head += [*context.variables.values(), *(f"{translator.head};" for translator in translators)]
    options = ["-cl-std=CL2.0"] if context.is_modern else []
    options += ["-cl-fast-relaxed-math"] if context.is_relaxed else []
    if context.padded - shown:
        context.gaps.append(("padding in an output", "it is stored in a buffer of another type"))
    if why := validate(module).unchecked:
        context.gaps.append(("that the module is valid", why))
    source = _source(module, parts, [("\n".join(head), parts.declarations[0]), *lines])
    return Translation(source, " ".join(options), tuple(dict.fromkeys(context.gaps)))


def _source(module: Module, parts: Parts, lines: list[Line]) -> Source:
    """Each line is marked with that of its instruction in the listing."""
    numbers = {id(each): n for n, each in enumerate(parts.instructions, 1)}
    starts = accumulate((len(text) + 1 for text, _ in lines), initial=0)
    marks = (
        Mark(start, *place_of(module, numbers[id(each)]))
        for start, (_, each) in zip(starts, lines, strict=False)
    )
    return Source("module.cl", "".join(f"{text}\n" for text, _ in lines), tuple(marks))


def _kernel(context: Context, name: str, function: Function, shown: set[str]) -> Iterator[Line]:
    """It has the types that the host knows, and calls the entry point's function.

    Adds to `shown` the types with padding that its parameters point to.
    """
    parts, writer = context.parts, new_writer(context, function)
    usage, declarations, arguments = usage_of(parts, function), [], ["0"]
    for number, each in enumerate(function.parameters):
        found, own = parameter_of(parts, function, number, usage), f"p{number}"
        if found is None:
            raise Untranslatable(f"a parameter of the type {context.kind(each.type)}")
        # A comparison leaves out the padding that the parameter's type shows.
        if re.fullmatch(r"\w+4", found.element) and f"{found.element[:-1]}3" in context.padded:
            found = found._replace(element=f"{found.element[:-1]}3")
        shown.update(kind for kind in context.padded if found.space and kind in found.element)
        # Where the module shows only whole numbers, the buffer's own type says more.
        if found.space and re.fullmatch(r"u\w+?(2|4|8|16)?(?<!3)|\{uchar\[\d+\]\}", found.element):
            found = found._replace(element="uchar")
        definition, declaration = found.declaration(own, f"t{function.id:d}_{number}")
        yield from [(definition, each)] if definition else []
        declarations.append(declaration)
        kind = context.kind(each.type)
        if found.space or kind.op == "TypePointer":
            arguments.append(
                f"({found.space or 'private'} uchar *){'' if found.space else '&'}{own}"
            )
        elif scalar_name(kind) or kind.op in ("TypeImage", "TypeSampler"):
            arguments.append(own)
        else:
            arguments += leaves(load(writer, each.type, f"((private uchar *)&{own})", "private"))
    variables = local_variables(context, function)
    writer.variables += (f"local {storage(writer, each, f'g{each:d}')};" for each in variables)
    call = f"f{function.id:d}({', '.join([*arguments, *(f'g{each:d}' for each in variables)])});"
    body = " ".join([*writer.variables, *writer.statements, call])
    head = (
        f"{attributes_of(parts, function)}kernel void {name}({', '.join(declarations) or 'void'})"
    )
    yield f"{head} {{ {body} }}", function.instructions[0]
