"""Gives Oclgrind the program that the device's preprocessor makes, and says where we cannot."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from clreduce.case.model import Case
from clreduce.case.moves import with_sources
from clreduce.case.units import options_of, unit_of
from clreduce.oracle.checkers.places import renumbers_lines
from clreduce.syntax.language import is_builtin
from clreduce.syntax.options import split_options
from clreduce.syntax.preprocess.answers import (
    BUILT_WITH,
    FILE_MACROS,
    key_of,
    looks_like_a_macro,
    options_that_matter,
)
from clreduce.syntax.preprocess.preprocessor import View, preprocess
from clreduce.syntax.source import Source
from clreduce.syntax.tree import Name
from clreduce.syntax.unit import Unit

_Answers = tuple[tuple[str, str], ...] | None
_WHAT = "that the device compiles the code that was checked"
_TRIGRAPH = re.compile(r"\?\?=|\?\?/[ \t]*\n")


def as_the_device_reads_it(case: Case) -> Case:
    """Preprocesses each program that Oclgrind might read otherwise. Most need only a search."""
    sources = {}
    for program in case.programs:
        files, options = program.files, options_of(case, program.name)
        marks = tuple(file.marks for file in files)
        if source := _preprocessed(files, marks, options, case.driver_macros):
            sources[program.name] = source
    return with_sources(case, sources) if sources else case


def reading_gaps(case: Case) -> tuple[tuple[str, str], ...]:
    """What was not checked and why, wherever the device may read another program than we do."""
    answers = dict(case.driver_macros or ())
    units = (unit_of(case, program.name) for program in case.programs)
    return tuple(dict.fromkeys((_WHAT, why) for unit in units for why in _doubts(unit, answers)))


@lru_cache(maxsize=4)
def _preprocessed(
    files: tuple[Source, ...], _marks: object, options: str, answers: _Answers
) -> Source | None:
    text = "\n".join([*(file.text for file in files), options])
    # Oclgrind is given no `#line`, so that it reports faults where they stand in the file.
    renumbers = any(renumbers_lines(file.text) for file in files)
    names = _may_differ(answers)
    if not (renumbers or any(name in text or "##" in text for name in names)):
        return None
    view = preprocess(files, options, None if answers is None else dict(answers))
    differs = renumbers or not names.isdisjoint(q.partition("(")[0] for q in view.tested_macros)
    if not differs or _obstacle(view, files, options):
        return None
    return replace(view, kept=[]).expanded()


@lru_cache(maxsize=4)
def _may_differ(answers: _Answers) -> frozenset[str]:
    """The names that the device was asked about, but for those that neither compiler defines."""
    keys = [key.rpartition(": ")[2] for key, _ in answers or ()]
    asked = (key[len("defined(") : -1] for key in keys if key.startswith("defined("))
    return frozenset([*filter(str.isidentifier, keys), *filter(_is_reserved, asked)])


def _is_reserved(name: str) -> bool:
    return name.startswith(("_", "cl_", "CL_", "CLK_", "FP_")) or is_builtin(name)


def _obstacle(view: View, files: tuple[Source, ...], options: str) -> str | None:
    """Why our preprocessor's program cannot stand for the compiler's."""
    if view.problems:
        return f"our preprocessor stops at {view.problems[0]}"
    if any(option.startswith(("-include", "-imacros")) for option in split_options(options)):
        return "our preprocessor does not follow -include"
    if any(_TRIGRAPH.search(file.text) for file in files):
        return "our preprocessor does not read trigraphs"
    return None


def _doubts(unit: Unit, answers: Mapping[str, str]) -> Iterator[str]:
    if obstacle := _obstacle(unit.view, unit.files, unit.options):
        yield obstacle
    unknown = (node.name for node in unit.find(Name) if not node.symbol)
    questions = unit.view.tested_macros | {
        name for name in unknown if looks_like_a_macro(name) and not is_builtin(name)
    }
    if files := sorted(questions & FILE_MACROS):
        yield f"each driver has its own value for {files[0]}"
    unanswered = [q for q in sorted(questions - FILE_MACROS) if not {q, key_of(q)} & answers.keys()]
    if unanswered:
        yield f"the device gave no answer about {', '.join(unanswered[:3])}"
    added = set(options_that_matter(unit.options)) - set(split_options(answers.get(BUILT_WITH, "")))
    reserved = sorted(filter(_is_reserved, questions & answers.keys()))
    if added and reserved:
        yield f"the device was not asked about {reserved[0]} under {min(added)}"
