"""Runs one pass on a small program, and shows what it offers."""

from pathlib import Path

from clreduce.case.arguments.specs import parse_argument
from clreduce.case.edit import apply
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Launch
from clreduce.oracle.checkers.tracer import trace_of
from clreduce.passes.table import PASSES
from clreduce.reduction.space import CaseSpace
from clreduce.syntax.lexer import token_texts
from clreduce.syntax.source import Source

ENTRIES = {entry.name: entry for entry in PASSES}


def case_of(text, *specs, options="", sizes=((4,), (2,)), **headers):
    """With argument specs, the kernel `k` is launched."""
    files = (Source("k.cl", text), *(Source(f"{name}.h", h) for name, h in headers.items()))
    pairs = [parse_argument(spec, f"m{n}", Path()) for n, spec in enumerate(specs)]
    launches = [Launch("main", "k", *sizes, tuple(argument for argument, _ in pairs))] * bool(specs)
    memory = tuple(memory for _, memory in pairs if memory)
    return Case((Program("main", files),), (Build("main", options), *launches), memory)


def offers(name, case, oclgrind=None):
    space = CaseSpace(oclgrind and (lambda case, program: trace_of(oclgrind, case, program, 60)))
    (chosen,) = space.passes([ENTRIES[name]])
    if chosen.prepare:
        chosen.prepare(case)
    return [apply(case, [edit]) for edit in chosen.edits(case)]


def tokens(text):
    return " ".join(token_texts(text))


def source_of(case):
    return tokens(case.programs[0].files[0].text)
