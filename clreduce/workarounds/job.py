"""From an output folder to what the search needs: the user's files, the result and the oracle."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote

from clreduce.case.edit import without_outcome
from clreduce.case.model import Case
from clreduce.case.storage.schema import CASE_FILE
from clreduce.case.storage.store import read_case
from clreduce.errors import InputError
from clreduce.inputs.loading import as_asked_for, load
from clreduce.options import Options
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.oracle import Oracle
from clreduce.oracle.runners import Runners
from clreduce.progress import Watcher
from clreduce.reproduce.calibration import calibrate
from clreduce.reproduce.diagnosis import explanation
from clreduce.reproduce.macros import with_macros
from clreduce.reproduce.survey import surveyed
from clreduce.syntax.options import include_folder, split_options
from clreduce.workarounds.files import Project, as_read, as_reduced, with_source
from clreduce.workdir.folder import ORIGINAL, RESULT, Workdir
from clreduce.workdir.trust import (
    check_options,
    check_stored_options,
    may_name_other_files,
    owner_of,
    predicates_of,
)

_GUESSED = "The launch was inferred. To verify with your own, give it along with `--source FILE`."
_UNCONFIRMED = "The reduction is unconfirmed, so the fault may lie in the kernel."


@dataclass(frozen=True)
class Job:
    project: Project
    reduced: Case
    oracle: Oracle
    reduction_seconds: float
    notes: tuple[str, ...]


def job_for(
    workdir: Workdir, source: Path | None, options: Options, watcher: Watcher
) -> AbstractContextManager[Job]:
    """Its drivers stay open for the caller."""
    trusted = replace(options, predicates=(), options="", compiler=None)
    sets_experiment = replace(trusted, jobs=None, max_time=None, out=None) != Options()
    if (sets_experiment or not workdir.has_state()) and (workdir.path / CASE_FILE).is_file():
        return _found_anew(workdir, source, options, watcher)
    return _as_stored(workdir, source, options)


@contextmanager
def _as_stored(workdir: Workdir, source: Path | None, options: Options) -> Iterator[Job]:
    state = workdir.read_state()
    job, own = state.job, may_name_other_files(state.job.identity)
    if not state.finished:
        resume = f"clreduce resume {quote(str(workdir.path))} --workaround"
        raise InputError(f"This reduction has not finished. Go on with: {resume}")
    (whole, origins), reduced = workdir.read_input(own), workdir.read_cases(own).best
    _require_source(whole)
    _refuse_new_options(whole, job.setup.reference_options, options.options)
    check_stored_options(job, [whole, reduced], options.options, options.compiler)
    predicates = predicates_of(job, options)
    project = as_reduced(whole, origins, workdir.path / ORIGINAL, job.input_name)
    if source:
        project = with_source(project, source, options.options, workdir.path / ORIGINAL)
    notes = [*project.notes]
    notes += [_UNCONFIRMED] if state.doubts else []
    notes += [_GUESSED] if job.guessed and whole.launches else []
    with (
        Oclgrind(options.cores) as oclgrind,
        Runners(job.setup, options.cores, oclgrind) as runners,
    ):
        oracle = Oracle(runners, predicates, job.criteria)
        project = replace(project, case=_with_macros(project.case, oracle))
        yield Job(project, _with_macros(reduced, oracle), oracle, state.seconds, tuple(notes))


def _refuse_new_options(case: Case, reference_options: str, given: str) -> None:
    stored = " ".join([reference_options, *(getattr(step, "options", "") for step in case.steps)])
    for option in split_options(given):
        if include_folder(option) is None and option not in split_options(stored):
            raise InputError(
                f"The reduction was not built with {option}. To start anew with other options, "
                "give them all, along with --source FILE and --device SEL."
            )


@contextmanager
def _found_anew(
    workdir: Workdir, source: Path | None, options: Options, watcher: Watcher
) -> Iterator[Job]:
    workdir.refuse_links()
    reduced = read_case(workdir.path)
    _require_source(reduced)
    if source is None:
        why = "These options start anew" if workdir.has_state() else "The folder lacks the input"
        raise InputError(f"{why}, so name the file that was reduced with --source FILE.")
    check_options(owner_of(workdir.path), reduced, options.options)
    if reduced.compiler and not options.compiler:
        raise InputError("A compiler was under test. Give its whole command with --compiler.")
    options = replace(options, predicates=options.predicates or reduced.predicates)
    given = load(source, options)
    _require_source(given.case)
    given = replace(given, case=replace(given.case, context=reduced.context))
    with surveyed(given, options, watcher, patient=True) as survey:
        if survey.found is None:
            raise InputError(f"{source} does not fail as the result did.\n{explanation(survey)}")
        calibration = calibrate(survey.found, given.choices, options)
        attempt, oracle = calibration.reproduction.attempt, calibration.oracle
        if driver := oracle.runners.driver:
            driver.use_mode(driver.safe_mode)
        whole = as_asked_for(attempt.whole or attempt.case, options.build_for)
        project = as_read(whole, source if source.is_dir() else source.parent)
        reduced = replace(without_outcome(reduced), context=whole.context, compiler=whole.compiler)
        notes = [_GUESSED] if attempt.guessed and whole.launches and not attempt.part else []
        notes += [_UNCONFIRMED] if oracle.criteria.is_in_doubt else []
        yield Job(project, _with_macros(reduced, oracle), oracle, _seconds(workdir), tuple(notes))


def _seconds(workdir: Workdir) -> float:
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        return float(json.loads((workdir.path / RESULT).read_bytes())["seconds"])
    return 0.0


def _require_source(case: Case) -> None:
    if case.modules:
        raise InputError(
            "A workaround is a change to OpenCL C source, and this case is a SPIR-V module. If "
            "you have its source, reduce that."
        )
    if not case.programs:
        raise InputError("A workaround is a change to OpenCL C source, and this case has none.")


def _with_macros(case: Case, oracle: Oracle) -> Case:
    seconds = max(60, oracle.criteria.strict_limits.call)
    return with_macros(case, oracle.runners, seconds) if case.programs else case
