"""Passes that reduce an offline compiler's command line."""

from collections.abc import Iterator

from clreduce.case.edit import Change, Edit, Remove
from clreduce.case.model import Case
from clreduce.driver.compiler.command import LEVEL, flags_of
from clreduce.driver.compiler.known import recognised


def _levels(case: Case) -> list[int]:
    """The positions of the flags that set the optimisation level. The last one counts."""
    flags = flags_of(case.compiler) if case.compiler else ()
    return [flag.start for flag in flags if LEVEL.fullmatch(case.compiler[flag.start])]


def remove_flags(case: Case) -> Iterator[Edit]:
    """Removes a flag, with its value, from the command of --compiler."""
    for flag in flags_of(case.compiler) if case.compiler else ():
        if flag.start not in _levels(case)[-1:]:
            yield Edit.of(*(Change(("compiler", position), Remove) for position in flag))


def lower_optimisation(case: Case) -> Iterator[Edit]:
    """Lowers the optimisation level in the command of --compiler."""
    for position in _levels(case)[-1:]:
        for level in ("-O0", "-O1", "-O2"):
            yield Edit.of(Change(("compiler", position), level))
    # Clang optimises OpenCL C by default.
    if case.compiler and not _levels(case) and recognised(case.compiler)[1].is_clang:
        for level in ("-O0", "-O1"):
            yield Edit.of(Change(("compiler",), (*case.compiler, level)))
