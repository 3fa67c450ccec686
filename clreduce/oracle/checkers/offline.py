"""An offline compiler's own front end as a check of the source, and a check of its command."""

from dataclasses import replace
from threading import Event

from clreduce.case.model import Case
from clreduce.case.moves import with_options
from clreduce.case.units import options_of
from clreduce.driver.compiler.known import recognised
from clreduce.driver.compiler.runner import Compiler
from clreduce.driver.observation import Observation
from clreduce.oracle.checkers.compiler import (
    COMPILE_SECONDS,
    STRICT,
    Compilation,
    compile_on,
    diagnostics,
    pragmas,
    with_warnings,
)
from clreduce.oracle.checkers.places import with_prelude
from clreduce.oracle.trivial import trivial_case

_PRELUDE = STRICT + pragmas("warning", ("uninitialized", "return-type", "infinite-recursion"))


def compile_offline(compiler: Compiler, case: Case, cancel: Event | None = None) -> Compilation:
    """Checks syntax and types only."""
    if case.modules or not recognised(case.compiler)[1].is_clang:
        return compile_on(compiler, case, cancel)
    # With no planted error, clang also follows the flow of control for its warnings.
    program = case.programs[0]
    checking = replace(
        case,
        programs=(with_prelude(program, _PRELUDE),),
        steps=tuple(map(with_warnings, case.steps)),
        compiler=(*case.compiler, "-fsyntax-only"),
    )
    seen = compiler.run(checking, timeout=COMPILE_SECONDS, cancel=cancel)
    said = [found for found in diagnostics(seen.log) if found.path]
    errors, warnings = (
        tuple(
            "{}:{}: {}".format(*found.origin(program, _PRELUDE), found.message)
            for found in said
            if found.severity == severity
        )
        for severity in ("error", "warning")
    )
    return Compilation(seen.outcome == "ok" or bool(errors), errors, warnings)


def on_trivial_kernel(compiler: Compiler, case: Case, cancel: Event | None = None) -> Observation:
    """What the case's command and build options do with a kernel that writes one number."""
    options = options_of(case, case.programs[0].name)
    if (case.compiler, options) not in compiler.controls:
        trivial = with_options(trivial_case(case), options)
        seen = compiler.run(trivial, timeout=COMPILE_SECONDS, cancel=cancel)
        compiler.controls[case.compiler, options] = seen
    return compiler.controls[case.compiler, options]
