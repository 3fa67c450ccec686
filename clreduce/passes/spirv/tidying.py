"""The last changes to modules: short names for kernels, and ids without gaps."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from clreduce.case.model import Case
from clreduce.case.units import KernelStep
from clreduce.spirv.instructions import Instruction, string_words
from clreduce.spirv.module import Parts
from clreduce.spirv.numbering import ASSEMBLER, renumbered


def finishing_touches(rename: bool) -> Iterator[Callable[[Case], Case]]:
    """Each must be tested, as a bug may hang on a name or an id."""
    yield from [_with_short_names] if rename else []
    yield partial(_with_each, change=renumbered)
    # The listing then gives the very same bytes.
    yield partial(_with_each, change=_as_assembled)


def _with_each(case: Case, change: Callable[[Parts], Parts]) -> Case:
    programs = (
        replace(p, module=p.module.with_parts(change(p.module.parts))) if p.module else p
        for p in case.programs
    )
    return replace(case, programs=tuple(programs))


def _as_assembled(parts: Parts) -> Parts:
    return replace(parts, header=parts.header._replace(generator=ASSEMBLER, schema=0))


def _with_short_names(case: Case) -> Case:
    if not case.is_all_spirv:
        return case  # The source's kernels may have these names.
    old = dict.fromkeys(entry.name for m in case.modules for entry in m.parts.entry_points)
    names = {name: f"k{number}" if len(old) > 1 else "k" for number, name in enumerate(old, 1)}

    def renamed(each: Instruction) -> Instruction:
        if each.op != "EntryPoint":
            return each
        name, end = each.string(2)
        return each.with_operands(
            *each.operands[:2], *string_words(names[name]), *each.operands[end:]
        )

    def renamed_step(step: KernelStep) -> KernelStep:
        return replace(step, kernel=names.get(step.kernel, step.kernel))

    case = _with_each(case, lambda p: replace(p, declarations=[*map(renamed, p.declarations)]))
    return case.with_each(KernelStep, renamed_step)
