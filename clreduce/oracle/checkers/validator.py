"""Oclgrind's compiler as a second check of whether a program is valid."""

from threading import Event

from clreduce.case.model import Case
from clreduce.instrument.modern.declarations import declarations_for
from clreduce.oracle.checkers.compiler import Compilation, compile_on
from clreduce.oracle.checkers.oclgrind.mapping import for_compiling
from clreduce.oracle.checkers.oclgrind.reading import as_the_device_reads_it
from clreduce.oracle.checkers.oclgrind.runner import Checks, Oclgrind


def compile_on_oclgrind(oclgrind: Oclgrind, case: Case, cancel: Event | None = None) -> Compilation:
    """Checks syntax and types only, and so survives a crash in clang's code generator."""
    if oclgrind.context is None:
        return Compilation(checked=False)
    mapped = for_compiling(as_the_device_reads_it(case), oclgrind.context)
    return compile_on(oclgrind.driver(Checks.ALL), mapped, cancel, declarations_for)
