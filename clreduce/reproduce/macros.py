"""Asks the driver about its macros and `__has_builtin(x)`, so that we preprocess as it does."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from clreduce.case.memory import Buffer
from clreduce.case.model import Case, Program
from clreduce.case.moves import on_one_device
from clreduce.case.steps import Build, Launch, MemoryArgument
from clreduce.case.units import options_of
from clreduce.driver.compiler.runner import Compiler
from clreduce.driver.pool import Driver
from clreduce.oracle.checkers.compiler import with_warnings
from clreduce.oracle.runners import Runners
from clreduce.syntax.language import is_builtin
from clreduce.syntax.lexer import directives
from clreduce.syntax.preprocess.answers import (
    BUILT_WITH,
    CLOCK_MACROS,
    FILE_MACROS,
    QUERIES,
    key_of,
    looks_like_a_macro,
    options_that_matter,
    without,
)
from clreduce.syntax.preprocess.preprocessor import preprocess
from clreduce.syntax.source import Source

_ROUNDS = 8
"""An answer may open a branch with further questions."""
_SPELLING = """\
#define __clreduce_spelt(...) #__VA_ARGS__
#define __clreduce_value(...) __clreduce_spelt(__VA_ARGS__)
"""
_PROBE = """\
constant char __clreduce_answers[] = ""
{lines}"end";
kernel void ask(global char *out) {{
  for (int i = 0; i < sizeof __clreduce_answers && i < {size}; i++) out[i] = __clreduce_answers[i];
}}
"""
_OPERATOR = re.compile(r"__(has|is)_\w+|__building_module|_Pragma")
_PLAIN_QUERY = re.compile(rf"\b({'|'.join(QUERIES)})\s*\(\s*([A-Za-z_]\w*)\s*\)", re.ASCII)
_NEVER_ASKED = {"defined", "__VA_ARGS__", "__VA_OPT__", *CLOCK_MACROS, *FILE_MACROS}

_Answers = dict[str, str]


def with_macros(case: Case, runners: Runners, timeout: float) -> Case:
    """The case with the macros of what is under test."""
    if case.compiler:
        return _answered(case, partial(_ask_compiler, case, runners.compiler, timeout))
    answered = with_driver_macros(case, runners.driver, timeout) if runners.driver else case
    runners.has_run_probe |= answered is not case
    return answered


def with_driver_macros(case: Case, driver: Driver, timeout: float) -> Case:
    return _answered(case, partial(_ask, driver, timeout))


def _answered(case: Case, asking: Callable[[list[str], str], _Answers | None]) -> Case:
    """The case itself if its source asks about none, or if there is no answer."""
    options = options_that_matter(options_of(case, case.programs[0].name))
    asked: set[str] = set()
    answers: _Answers = {}

    def ask(questions: set[str], given: list[str]) -> _Answers | None:
        return asking(sorted(questions), " ".join(given))

    for _ in range(_ROUNDS):
        new = _questions(case, answers) - asked
        if not new or (more := ask(new, options)) is None:
            break
        asked |= new
        answers |= more
    if not answers:
        return case
    answers |= _with_fewer_options(answers, options, lambda fewer: ask(asked, fewer))
    answers[BUILT_WITH] = " ".join(options)
    return replace(case, driver_macros=tuple(sorted(answers.items())))


def _with_fewer_options(
    answers: _Answers, options: list[str], ask: Callable[[list[str]], _Answers | None]
) -> _Answers:
    """A reduction takes options away, and `__FAST_RELAXED_MATH__` goes with its option."""
    if not options or (bare := ask([])) == answers:
        return {}
    changes: _Answers = {}
    for option in dict.fromkeys(options):
        fewer = [other for other in options if other != option]
        found = (ask(fewer) if fewer else bare) or {}
        changes |= {without(option, k): v for k, v in found.items() if answers.get(k) != v}
    return changes


def _questions(case: Case, known: _Answers) -> set[str]:
    """A reduction may open a branch that is skipped now, so every condition counts."""
    found = set()
    for program in (each for each in case.programs if each.files):
        for file in program.files:
            conditions = (d for d in directives(file.text) if d.keyword.startswith(("if", "elif")))
            found |= {t.text for line in conditions for t in line.tokens[2:] if t.kind == "name"}
            found |= {f"{query}({name})" for query, name in _PLAIN_QUERY.findall(file.text)}
        view = preprocess(program.files, options_of(case, program.name), known or None)
        found |= view.tested_macros
        found |= {n for n in set(view.texts) if looks_like_a_macro(n) and not is_builtin(n)}
    return {question for question in found - _NEVER_ASKED if question.isascii()}


def _ask(driver: Driver, timeout: float, questions: list[str], options: str) -> _Answers | None:
    lines = "".join(_lines(number, question) for number, question in enumerate(questions))
    size = (1 << 16) + 64 * len(questions)
    source = Source("macros.cl", _SPELLING + _PROBE.format(lines=lines, size=size))
    launch = Launch("macros", "ask", (1,), arguments=(MemoryArgument("out"),))
    probe = Case(
        (Program("macros", (source,)),),
        (Build("macros", options), launch),
        (Buffer("out", "char", size),),
    )
    seen = driver.run(on_one_device(probe, driver.context), timeout=timeout, outputs=True)
    if seen.outcome != "ok":
        return None
    *said, last = seen.outputs["out"].partition(b"\0")[0].decode(errors="replace").split("\n")
    return _answers(questions, said) if last == "end" else None


def _ask_compiler(
    case: Case, compiler: Compiler, timeout: float, questions: list[str], options: str
) -> _Answers | None:
    """Nothing runs, so the answers come as messages."""
    lines = "".join(_lines(number, question) for number, question in enumerate(questions))
    messages = re.sub(r'^(".*?)(?: "\\n"|\\n("))$', r'#pragma message("@" \1\2)', lines, flags=re.M)
    source = Source("macros.cl", _SPELLING + messages + '#pragma message("@" "end")\n')
    build = with_warnings(Build("macros", options))
    probe = Case((Program("macros", (source,)),), (build,), compiler=case.compiler)
    log = compiler.run(probe, timeout=timeout).log
    said = re.findall(r"warning: @(.*?)(?: \[-W#pragma-messages\])?$", log, re.MULTILINE)
    return _answers(questions, said) if "end" in said else None


def _answers(questions: list[str], said: list[str]) -> _Answers:
    values = {number: value for number, _, value in (line.partition("=") for line in said)}
    answers = {}
    for number, question in enumerate(questions):
        value = values.get(str(number))
        answers[key_of(question)] = "0" if value is None else "1"
        if value is not None:
            answers[question] = value
    return answers


def _lines(number: int, question: str) -> str:
    """They add `NUMBER=VALUE` to the answers, unless the name is not defined."""
    name, is_query, _ = question.partition("(")
    said = f'"{number}=" __clreduce_value({question}) "\\n"\n'
    if is_query and name not in QUERIES:
        # `__has_include` works only in a condition.
        said = f'#if {question}\n"{number}=1\\n"\n#endif\n'
    elif not is_query and _OPERATOR.fullmatch(name):
        said = f'"{number}={name}\\n"\n'
    return f"#ifdef {name}\n{said}#endif\n"
