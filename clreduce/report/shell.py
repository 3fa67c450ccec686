"""repro.sh, which shows a failure of an offline compiler, or one that a script finds."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from clreduce.case.memory import Data
from clreduce.case.model import Case
from clreduce.case.storage.schema import source_files
from clreduce.case.storage.writer import case_files
from clreduce.driver.compiler.known import recognised
from clreduce.driver.compiler.runner import candidate_files, command_of
from clreduce.oracle.failure import Failure
from clreduce.oracle.predicates import KINDS
from clreduce.report.findings import UserScript
from clreduce.report.hosts.patterns import posix_pattern
from clreduce.report.rendering import render
from clreduce.system import Finished, run_command, scratch_folder
from clreduce.system.files import write_private
from clreduce.text import encoded

REPRO = "repro.sh"


class _Command(NamedTuple):
    before: list[str]
    program: str
    name: str
    after: list[str]


def shell_files(case: Case, failure: Failure, scripts: Sequence[UserScript]) -> dict[str, Data]:
    """The user's scripts, and repro.sh unless it takes a device to show the failure."""
    files = {s.path: Data(encoded(s.text)) for s in scripts if s.text is not None}
    runnable = [script for script in scripts if not script.function and script.text is not None]
    if case.compiler and not KINDS[failure.signature.kind].runs_user_code:
        files[REPRO] = Data(encoded(_for_compiler(case, failure)))
    elif runnable and len(runnable) == len(scripts) and case.context is None:
        files[REPRO] = Data(encoded(_for_scripts(case, runnable)))
    return files


def _for_compiler(case: Case, failure: Failure) -> str:
    line, (start, _) = command_of(case), recognised(case.compiler)
    predicate, names = KINDS[failure.signature.kind], list(candidate_files(case))
    pattern = failure.signature.detail if predicate.searches else ""
    return render(
        REPRO,
        title=predicate.symptom(failure) + ".",
        command=_Command(line[:start], line[start], PurePath(line[start]).name, line[start + 1 :]),
        folders=sorted({name.rpartition("/")[0] for name in names} - {""}),
        copies=[(f"./{name}", name) for name in names],
        failure=failure,
        grep=_grep(pattern) if pattern else (),
    )


def _grep(pattern: str) -> tuple[str, ...]:
    if posix := posix_pattern(pattern):
        flags = ("-F" if posix.is_plain else "-E") + ("i" if posix.ignores_case else "")
        return flags, "-e", posix.text
    return "-P", "-e", pattern


def _for_scripts(case: Case, scripts: Sequence[UserScript]) -> str:
    """The input's name is sent only if a script looks for the candidate under it."""
    names = {path: source.name for path, source in source_files(case).items()}
    if case.programs[0].module:
        path = next(iter(candidate_files(case)))
        names = dict(zip((path, f"{path}asm"), case.programs[0].contents(), strict=False))
    main = next(iter(names))
    if not any(PurePath(names[main]).stem in (script.text or "") for script in scripts):
        names[main] = main
    return render(
        REPRO,
        title="A test script finds a fault.",
        command=None,
        folders=(),
        copies=[
            *((f"./{path}", name) for path, name in reversed(names.items())),
            *((script.path, script.path) for script in scripts),
        ],
        scripts=[script.path for script in scripts],
        candidate=names[main],
    )


def run_repro(case: Case, files: Mapping[str, Data], seconds: float) -> Finished:
    """As its reader will, in a folder that holds only what is sent."""
    with scratch_folder() as folder:
        for name, data in (case_files(case) | dict(files)).items():
            write_private(folder / name, data.raw)
        return run_command(["sh", REPRO], folder, seconds)
