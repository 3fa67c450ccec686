"""Replaces the operations that Oclgrind computes wrongly, where that takes their types."""

import re
from collections.abc import Iterator
from dataclasses import replace

from clreduce.case.model import Case, Program
from clreduce.case.moves import with_sources
from clreduce.case.units import options_of, unit_of
from clreduce.instrument.rewrite import Rewrite, at
from clreduce.instrument.roles import is_constant
from clreduce.oracle.checkers.oclgrind.formats import narrowed_arguments
from clreduce.oracle.checkers.oclgrind.half import Half, has_half, obstacle_to_half
from clreduce.oracle.checkers.oclgrind.stand_ins import replaced_builtins, replaced_names
from clreduce.syntax.preprocess.pasting import made_of, may_paste
from clreduce.syntax.source import Source
from clreduce.syntax.tree import Assignment, Call, Expression, Node
from clreduce.syntax.typecheck.conversions import LONG, common
from clreduce.syntax.typecheck.implicit import conversions_in
from clreduce.syntax.types import Scalar
from clreduce.syntax.unit import Unit

_FLOAT = Scalar("float")
_SIGNED_LONG = re.compile(r"long(?<!\wlong)(?<!unsigned long)\d*\b")
_SHORT_FORMAT = re.compile(r"%[-+ #.\d]*hh?[diouxX]")
_HALF = re.compile(r"half\d*\b|\dh\b")


def corrected(case: Case) -> Case:
    """Only a program whose text suggests the need is parsed."""
    units = {p.name: unit_of(case, p.name) for p in case.programs if is_examined(case, p)}
    sources = {name: _rewritten(unit) for name, unit in units.items() if any(corrections_in(unit))}
    case = with_sources(case, sources)
    return replace(case, programs=tuple(_with_hidden_names(case, p) for p in case.programs))


def is_examined(case: Case, program: Program) -> bool:
    text = "\n".join([options_of(case, program.name), *(file.text for file in program.files)])
    # Rounding twice is seldom wrong, and then by one ULP: no reason to parse instrumented text.
    rounds = not _start_of(program.files[0]) and "float" in text and _SIGNED_LONG.search(text)
    prints = "printf" in text and _SHORT_FORMAT.search(text)
    return bool(rounds or prints or ("cl_khr_fp16" in text and _HALF.search(text)))


def corrections_in(unit: Unit) -> Iterator[str]:
    """What Oclgrind would get wrong in this program as it stands."""
    if has_half(unit):
        yield "half"
    if any(narrowed_arguments(unit, call) for call in unit.find(Call)):
        yield "printf with h or hh"
    if _longs_to_float(unit) or any(map(_updates_long_as_float, unit.find(Assignment))):
        yield "the conversion of long to float"


def _longs_to_float(unit: Unit) -> set[Node]:
    """The compiler converts a constant itself."""
    return {
        value
        for value, to in conversions_in(unit).items()
        if value.type == LONG and getattr(to, "element", to) == _FLOAT and not is_constant(value)
    }


def _updates_long_as_float(node: Assignment) -> bool:
    computed = common(node.target.type, node.value.type)
    return node.operator != "=" and node.target.type == LONG and computed == _FLOAT


def _rewritten(unit: Unit) -> Source:
    if has_half(unit) and (obstacle := obstacle_to_half(unit)):
        return Source(unit.view.name, f"#error half cannot be simulated {obstacle}\n")
    rewrite = Rewrite(unit)
    rewrite.nodes = list(unit.root.walk())[1:]
    longs = _longs_to_float(unit)
    casts = {k: v for call in unit.find(Call) for k, v in narrowed_arguments(unit, call).items()}

    def round_once(_: Rewrite, node: Node, text: str) -> str:
        is_update = isinstance(node, Assignment) and _updates_long_as_float(node)
        if isinstance(node, Assignment) and is_update and (place := rewrite.place(node.target)):
            value = f"__long_to_float({place[1]}) {node.operator[0]} __operand"
            start = f"float __operand = ({rewrite[node.value]}); {place[0]}"
            text = f"({{ {start} {place[1]} = {value}; }})"
        return f"((float)__long_to_float({text}))" if node in longs else text

    def narrow(_: Rewrite, node: Node, text: str) -> str:
        return f"({casts[node]})({text})" if node in casts else text

    half = [Half(rewrite)] if has_half(unit) else []
    return rewrite.source([*half, round_once, narrow, _keep_line])


def _keep_line(rewrite: Rewrite, node: Node, text: str) -> str:
    origin = rewrite.unit.view.origin
    if isinstance(node, Expression) and node.parent and node.first != node.parent.first:
        return text if origin(node.first) == origin(node.parent.first) else at(node.first) + text
    return text


def _with_hidden_names(case: Case, program: Program) -> Program:
    """Stand-ins are chosen by the words in the text, so a comment adds those that macros make."""
    main, *headers = program.files
    spelt = options_of(case, program.name)
    text = " ".join([spelt, *(file.text[_start_of(file) :] for file in program.files)])
    words = set(re.findall(r"\w+", text.replace("-D", " "))) if may_paste(text) else set()
    # A stand-in too many is harmless, and parsing each candidate would cost more than running it.
    pasted = made_of(words, replaced_builtins() - words) if words else ()
    names = " ".join(sorted({*replaced_names(spelt), *pasted}))
    main = replace(main, text=f"{main.text}\n\n/* {names} */\n") if names else main
    return replace(program, files=(main, *headers))


def _start_of(file: Source) -> int:
    """Where the user's text begins, after the prelude of an instrumented program."""
    return file.marks[0].offset if file.marks else 0
