"""Works out the language version where only the user's script knows it."""

from clreduce.case.model import Case
from clreduce.case.moves import with_options
from clreduce.case.units import options_of
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from clreduce.oracle.runners import Runners


def with_language_version(case: Case, runners: Runners) -> Case:
    """The case under the first version in which it is valid, so that its candidates are checked."""
    if any("-cl-std=" in options_of(case, program.name) for program in case.programs):
        return case
    for option in ("", "-cl-std=CL2.0", "-cl-std=CL3.0"):
        tried = with_options(case, option)
        compilation = compile_on_oclgrind(runners.oclgrind, tried)
        if compilation.checked and not compilation.errors:
            return tried
    return case
