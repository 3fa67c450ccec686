"""Whether a candidate is still valid OpenCL C, so far as the input was."""

import re
from dataclasses import dataclass, replace
from threading import Event
from typing import Literal

from clreduce.case.model import Case
from clreduce.case.steps import Build, CreateKernel, Launch, QueryKernel
from clreduce.case.units import kernel_of, options_of, sources_of, unit_of
from clreduce.errors import InputError
from clreduce.oracle.checkers.compiler import Compilation, compile_on
from clreduce.oracle.checkers.modules import INVALID, module_problems
from clreduce.oracle.checkers.nonsense import NONSENSE, nonsense_in, nonsense_warned_of
from clreduce.oracle.checkers.oclgrind.faults import Fault
from clreduce.oracle.checkers.offline import compile_offline, on_trivial_kernel
from clreduce.oracle.checkers.static import faults_in_text
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from clreduce.oracle.runners import Runners
from clreduce.passes.support.removal import returns_value
from clreduce.syntax.tree import Function, InitializerList, Opaque, Record, Return
from clreduce.syntax.unit import Unit
from clreduce.system.timing import counted_as

_UNREAD = "cannot parse"
_BROKEN_COMMAND = "the command fails on a trivial kernel"


def forbidden_constructs(case: Case) -> tuple[Fault, ...]:
    """What OpenCL C does not support, and compilers take without a word."""
    return tuple(fault for fault in faults_in_text(case) if fault.kind in ("recursion", INVALID))


def own_problems(case: Case) -> list[str]:
    """What our own front end finds wrong, without saying where."""
    units = [unit_of(case, program.name) for program in case.programs]
    problems = [problem.split(": ", 1)[-1] for unit in units for problem in unit.problems]
    for unit in units:
        # Clang lets these pass as extensions, and other compilers do not.
        problems += ["a struct is empty" for record in unit.find(Record) if not record.fields]
        problems += ["a list is empty" for items in unit.find(InitializerList) if not items.items]
        problems += ["a function gives no value" for f in unit.find(Function) if _is_mute(f)]
    problems += [fault.kind for fault in forbidden_constructs(case)]
    if not any(unit.kernels or _has_unread_kernel(unit) for unit in units):
        problems.append("there is no kernel")
    for step in case.steps:
        if isinstance(step, Launch | CreateKernel | QueryKernel):
            kernels = (k for p in sources_of(case, step.program) for k in unit_of(case, p).kernels)
            if all(kernel.name != step.kernel for kernel in kernels):
                problems.append("a kernel that the host names is missing")
        found = kernel_of(case, step) if isinstance(step, Launch) else None
        if found and isinstance(step, Launch) and len(found[1].parameters) != len(step.arguments):
            problems.append("the arguments do not fit the kernel")
    return [_UNREAD if problem.startswith(_UNREAD) else problem for problem in problems]


def _problems(case: Case) -> list[str]:
    if case.is_all_spirv:
        return module_problems(case)
    units = (unit_of(case, program.name) for program in case.programs if _is_never_run(case))
    return (
        own_problems(case)
        + module_problems(case)
        + [what for unit in units for what in nonsense_in(unit)]
    )


def _is_never_run(case: Case) -> bool:
    """Whether it is for a compiler or a script, where no launch keeps the code sensible."""
    return case.context is None and not case.launches


def _has_unread_kernel(unit: Unit) -> bool:
    unread = " ".join(unit.text(item) for item in unit.root.items if isinstance(item, Opaque))
    return bool(re.search(r"\b(__)?kernel\b[^;{}]*\bvoid \w+ \([^;{}]*\{", unread))


def is_cpp(case: Case) -> bool:
    return "-cl-std=clc++" in options_of(case, case.programs[0].name).lower()


def _is_mute(function: Function) -> bool:
    """C allows this until the value is used, but a vendor would stop reading there."""
    return returns_value(function) and not any(function.body.find(Return))


def _warned_of(case: Case, compilation: Compilation) -> tuple[str, ...]:
    found = nonsense_warned_of(compilation.warnings) if _is_never_run(case) else ()
    return tuple(dict.fromkeys(found))


def _breaks_command(case: Case, runners: Runners, cancel: Event | None) -> bool:
    bare = case.with_each(Build, lambda step: replace(step, options=""))
    return on_trivial_kernel(runners.compiler, bare, cancel).outcome == "error"


@dataclass(frozen=True)
class Validity:
    """The standard that the input met."""

    compiler: Literal["Oclgrind", "the device"] | None
    """Whose compiler accepts the input, when it is kept from generating code.

    `the device` stands for what is under test, and so also for an offline compiler.
    """
    problems: tuple[str, ...]
    """Those of our own checks that the input fails."""

    @staticmethod
    def of(case: Case, runners: Runners) -> "Validity":
        problems = tuple(dict.fromkeys(_problems(case)))
        if case.compiler and _breaks_command(case, runners, None):
            problems += (_BROKEN_COMMAND,)
        for compiler in ("Oclgrind", "the device"):
            compilation = Validity(compiler, ()).compile(case, runners)
            if compilation.checked and not compilation.errors:
                return Validity(compiler, (*problems, *_warned_of(case, compilation)))
        return Validity(None, problems)

    def compile(self, case: Case, runners: Runners, cancel: Event | None = None) -> Compilation:
        if self.compiler == "Oclgrind":
            return compile_on_oclgrind(runners.oclgrind, case, cancel)
        if self.compiler and case.compiler:
            return compile_offline(runners.compiler, case, cancel)
        if self.compiler and runners.driver:
            return compile_on(runners.driver, case, cancel)
        return Compilation(checked=False)

    @counted_as("validity")
    def compiles(self, case: Case, runners: Runners, cancel: Event | None) -> bool:
        # A flag for the link is not needed to fail before it. Without that flag, though, repro.sh
        # would fail on a compiler that is mended.
        is_checked = case.compiler and _BROKEN_COMMAND not in self.problems
        if is_checked and _breaks_command(case, runners, cancel):
            return False
        if self.compiler is None:
            return True
        compilation = self.compile(case, runners, cancel)
        is_sensible = set(_warned_of(case, compilation)).issubset(self.problems)
        return compilation.checked and not compilation.errors and is_sensible

    def passes_own_checks(self, case: Case) -> bool:
        try:
            problems = set(_problems(case))
        except InputError:
            return False
        # Where we cannot read a part, what we say of the names that it may declare is worthless.
        if (_UNREAD in problems and _UNREAD in self.problems) or is_cpp(case):
            problems = {
                problem for problem in problems if "kernel" in problem or problem in NONSENSE
            }
        return problems.issubset(self.problems)
