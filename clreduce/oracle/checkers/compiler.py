"""A driver's compiler as a check of syntax and types."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from threading import Event
from typing import NamedTuple

from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Compile, Step
from clreduce.driver.target import Target
from clreduce.oracle.checkers.places import header_of, origin, with_prelude
from clreduce.syntax.options import split_options

COMPILE_SECONDS = 120.0

_CONSTRAINTS = (
    "conditional-type-mismatch",
    "excess-initializers",
    "implicit-function-declaration",
    "implicit-int",
    "incompatible-pointer-types",
    "int-conversion",
    "missing-declarations",
    "ordered-compare-function-pointers",
    "pointer-integer-compare",
    "pointer-sign",
    "pointer-type-mismatch",
    "zero-length-array",
)
"""Clang's warnings about what C99 forbids. Comparing pointers of two types is harmless."""

_PLANTED = "clreduce_checks_no_further"
_DIAGNOSTIC = re.compile(
    r"^(?:(?:error|warning): )?(?:(.*?):(\d{1,9}):(\d{1,9})(?: <[^>\n]*>)?: )?"
    r"(?:(?:fatal )?(error|warning): )?(.*)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Compilation:
    checked: bool
    """False where the compiler is missing, or died before its verdict."""
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class Diagnostic(NamedTuple):
    severity: str
    path: str
    line: int
    column: int
    message: str

    def origin(self, program: Program, prelude: str) -> tuple[str, int]:
        header = header_of(program, self.path)
        if header:
            return origin(header, self.line, self.column)
        return origin(program.files[0], self.line - prelude.count("\n"), self.column)


def diagnostics(log: str) -> Iterator[Diagnostic]:
    """Clang's errors and warnings. PoCL puts the severity first, and others after the place."""
    for match in _DIAGNOSTIC.finditer(log):
        path, line, column, severity, message = match.groups()
        severity = severity or match[0].partition(": ")[0]
        if severity in ("error", "warning"):
            yield Diagnostic(severity, path or "", int(line or 0), int(column or 0), message)


def pragmas(severity: str, warnings: Iterable[str]) -> str:
    """Oclgrind ignores `-W` options and other drivers refuse them, but all obey pragmas."""
    return "".join(f'#pragma clang diagnostic {severity} "-W{name}"\n' for name in warnings)


STRICT = pragmas("error", _CONSTRAINTS)
# After an error clang generates no code, and so cannot crash there. It must come first, and
# cannot be `#error`, at which a driver with a preprocessor of its own would stop.
_PRELUDE = STRICT + f"typedef char {_PLANTED}[-1];\n"


def with_warnings(step: Step) -> Step:
    """The step without the options that hide warnings or make errors of them."""
    if not isinstance(step, Build | Compile):
        return step
    options = (o for o in split_options(step.options) if o not in ("-w", "-Werror"))
    return replace(step, options=" ".join(options))


def compile_on(
    driver: Target,
    case: Case,
    cancel: Event | None = None,
    declarations: Callable[[Program], str] = lambda _: "",
) -> Compilation:
    """Checks each program that the case builds, without generating code for it."""
    if case.is_all_spirv:
        return Compilation(checked=False)
    errors: list[str] = []
    warnings: list[str] = []
    for step in dict.fromkeys(s for s in case.steps if isinstance(s, Build | Compile)):
        if (program := case.program(step.program)).module:
            continue
        prelude = _PRELUDE + declarations(program)
        programs, steps = (with_prelude(program, prelude),), (with_warnings(step),)
        lone = Case(programs, steps, context=case.context, compiler=case.compiler)
        observation = driver.run(lone, timeout=COMPILE_SECONDS, outputs=False, cancel=cancel)
        said = list(diagnostics(observation.log))
        in_source = any(found.severity == "error" and found.path for found in said)
        if observation.outcome != "error" or not in_source:
            return Compilation(checked=False)
        for found in said:
            if _PLANTED not in found.message:
                file, line = found.origin(program, prelude)
                kept = errors if found.severity == "error" else warnings
                kept.append(f"{file}:{line}: {found.message}")
    return Compilation(True, tuple(dict.fromkeys(errors)), tuple(dict.fromkeys(warnings)))
