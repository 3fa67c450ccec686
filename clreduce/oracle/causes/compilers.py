"""Failures of an offline compiler that are the user's: the source's, or the command's."""

import re

from clreduce.case.model import Case
from clreduce.case.units import options_of
from clreduce.driver.compiler.output import FATAL_ERROR, last_message, own_words
from clreduce.driver.observation import Observation
from clreduce.oracle.causes.linking import link_error
from clreduce.oracle.causes.machine import machine_fault
from clreduce.oracle.checkers.compiler import diagnostics
from clreduce.oracle.checkers.offline import compile_offline, on_trivial_kernel
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from clreduce.oracle.run import Run
from clreduce.oracle.signature import compiler_message

_ASKS_TOO_MUCH = (
    (r"exceeds (the )?(\w+ )?(limit|maximum)|uses too much", "the kernel passes a device's limit"),
    # Odd widths of integers and pointers to functions are what the compiler makes by itself.
    (
        r"requires.* SPV_(?!\w*(arbitrary_precision|function_pointers))",
        "the command does not enable an extension",
    ),
    (r"<inline asm>|in inline asm", "the kernel's inline assembly is not for this target"),
    (r"needs target feature|\[-Werror", "the command forbids what the kernel does"),
    (r"undefined (hidden |protected )?symbol|undefined reference", "a function has no definition"),
)
_ANY_PLACE = re.compile(r"\.(cl|h)\b\W{1,9}(line )?\d+", re.IGNORECASE)
"""For a compiler whose diagnostics are not clang's."""


def users_error(run: Run) -> str:
    """What explains the failure without a bug in the compiler, as a clause."""
    seen = run.observe()
    if fault := machine_fault(seen):
        return fault
    # No source and no flag excuses a signal, a failed assertion or a hang.
    if seen.outcome != "error" and seen.signal != FATAL_ERROR:
        return ""
    said = last_message(seen.log) if seen.signal else _without_warnings(seen.log)
    if seen.outcome == "error" and (error := _error_in_source(run, said)):
        return error
    if _fails_alike(seen, on_trivial_kernel(run.runners.compiler, run.case, run.cancel)):
        return _of_command(run.case)
    asked = (cause for pattern, cause in _ASKS_TOO_MUCH if re.search(pattern, said))
    return next(asked, "") or ("" if seen.signal else _invalid_program(run, said))


def _without_warnings(output: str) -> str:
    return re.sub(r"^.*\b(warning|note):.*\n?", "", own_words(output), flags=re.MULTILINE)


def _error_in_source(run: Run, said: str) -> str:
    """Back ends name lines too, so the front end is asked by itself."""
    placed = [each for each in diagnostics(said) if each.severity == "error" and each.path]
    if not placed:
        return ""
    front = compile_offline(run.runners.compiler, run.case, run.cancel)
    errors = [error for error in front.errors if any(error.endswith(p.message) for p in placed)]
    if front.checked and not errors:
        return ""
    return f"the source has an error ({errors[0] if errors else placed[0].message})"


def _fails_alike(seen: Observation, trivial: Observation) -> bool:
    if seen.outcome == "error":
        return trivial.outcome == "error" and compiler_message(trivial) == compiler_message(seen)
    return trivial.signal == seen.signal and compiler_message(trivial) == compiler_message(seen)


def _of_command(case: Case) -> str:
    what = "its flags" + (" and build options" if options_of(case, case.programs[0].name) else "")
    return f"the command fails in this way on any kernel, so check {what}"


def _invalid_program(run: Run, said: str) -> str:
    if cause := link_error(run.case, run.observe()):
        return cause
    if errors := compile_on_oclgrind(run.runners.oclgrind, run.case, run.cancel).errors:
        # Oclgrind lacks C++ and the vendors' built-ins, so the compiler's own front end decides.
        front = compile_offline(run.runners.compiler, run.case, run.cancel)
        return (
            "" if front.checked and not front.errors else f"the source has an error ({errors[0]})"
        )
    is_placed = _ANY_PLACE.search(said) and not any(diagnostics(said))
    return "the compiler refuses a line of the source" if is_placed else ""
