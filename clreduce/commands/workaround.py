"""`clreduce workaround`: from a finished reduction to a verified patch of the user's files."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from shlex import quote

from clreduce.case.edit import without_outcome
from clreduce.case.model import Case
from clreduce.case.storage.schema import CASE_FILE
from clreduce.case.storage.store import read_case
from clreduce.commands.checks import checked
from clreduce.errors import InputError
from clreduce.inputs.loading import load
from clreduce.options import Options
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.oracle import Oracle
from clreduce.oracle.predicates import KINDS
from clreduce.oracle.run import Run
from clreduce.oracle.runners import Runners
from clreduce.progress import Watcher
from clreduce.reduction.modes import speed_up
from clreduce.report.document.report import REPORT
from clreduce.reproduce.attempts import with_parts
from clreduce.reproduce.calibration import calibrate
from clreduce.reproduce.diagnosis import explanation
from clreduce.reproduce.macros import with_macros
from clreduce.reproduce.survey import surveyed
from clreduce.text import decoded
from clreduce.workarounds.documents import Bug, bug_of, command_for, with_attempts, workaround_files
from clreduce.workarounds.files import Project, as_read, as_reduced, with_source
from clreduce.workarounds.outcome import (
    DOCUMENT,
    PATCH,
    PATCH_NAMES,
    Workarounds,
    ranked,
    summary_of,
)
from clreduce.workarounds.search import Search
from clreduce.workarounds.timing import kernel_seconds
from clreduce.workarounds.trials import Effect, Trials
from clreduce.workdir.claiming import opened
from clreduce.workdir.folder import ORIGINAL, Workdir
from clreduce.workdir.trust import (
    check_options,
    check_stored_options,
    may_name_other_files,
    owner_of,
    predicates_of,
)

SHARE_OF_REDUCTION = 0.6
"""Of the reduction's time, what the search for further workarounds may take."""
_UNKNOWN_SECONDS = 120.0
"""Taken for a reduction whose folder does not say how long it took."""


@dataclass(frozen=True)
class _Job:
    project: Project
    reduced: Case
    oracle: Oracle
    reduction_seconds: float
    notes: tuple[str, ...] = ()


def workaround(
    folder: str | Path,
    options: Options | None = None,
    watcher: Watcher | None = None,
    source: str | Path | None = None,
) -> Workarounds:
    """Finds a change to the user's files that avoids a finished reduction's bug.

    Of the options, `jobs` and `max_time` count, and the others that `resume` takes. `source` is the
    input as it is today. With further options, such as a launch, or for a folder that cannot be
    resumed, the failure is looked for in `source` as `reduce` would.
    """
    options, watcher, began = checked(options), watcher or Watcher(), time.monotonic()
    with opened(folder, watcher.say) as workdir:
        is_new = _sets_experiment(options) or not workdir.has_state()
        start = _found_anew if is_new and (workdir.path / CASE_FILE).is_file() else _as_stored
        with start(workdir, options, watcher, Path(source) if source else None) as job:
            return _carry_out(job, workdir, options, watcher, began)


def _sets_experiment(options: Options) -> bool:
    """Whether they say more than which of the folder's scripts, options and commands to trust."""
    plain = replace(options, predicates=(), options="", compiler=None, jobs=None, max_time=None)
    return replace(plain, out=None) != Options()


@contextmanager
def _as_stored(
    workdir: Workdir, options: Options, watcher: Watcher, source: Path | None
) -> Iterator[_Job]:
    state = workdir.read_state()
    job, own = state.job, may_name_other_files(state.job.identity)
    if not state.finished:
        resume = f"clreduce resume {quote(str(workdir.path))} --workaround"
        raise InputError(f"This reduction has not finished. Go on with: {resume}")
    (whole, origins), reduced = workdir.read_input(own), workdir.read_cases(own).best
    _require_source(whole)
    check_stored_options(job, [whole, reduced], options.options, options.compiler)
    predicates = predicates_of(job, options)
    project = as_reduced(whole, origins, workdir.path / ORIGINAL, job.input_name)
    if source:
        project = with_source(project, source, options.options, workdir.path / ORIGINAL)
    notes = ("The reduction is unconfirmed, so the fault may lie in the kernel.",)
    with (
        Oclgrind(options.cores) as oclgrind,
        Runners(job.setup, options.cores, oclgrind) as runners,
    ):
        oracle = Oracle(runners, predicates, job.criteria)
        project = replace(project, case=_with_macros(project.case, oracle))
        notes = (
            *(notes if state.doubts else ()),
            *(_GUESSED if job.guessed and whole.launches else ()),
        )
        yield _Job(project, reduced, oracle, state.seconds, notes)


_GUESSED = ("The launch was inferred. To verify with yours, give `--source` and the launch.",)


@contextmanager
def _found_anew(
    workdir: Workdir, options: Options, watcher: Watcher, source: Path | None
) -> Iterator[_Job]:
    workdir.refuse_links()
    reduced, owner = read_case(workdir.path), owner_of(workdir.path)
    _require_source(reduced)
    if source is None:
        why = (
            "These options start anew"
            if workdir.has_state()
            else "The folder holds no full program"
        )
        raise InputError(f"{why}, so name the file that was reduced with --source FILE.")
    check_options(owner, reduced, options.options)
    if reduced.compiler and not options.compiler:
        raise InputError("A compiler was under test. Give its whole command with --compiler.")
    options = replace(options, predicates=options.predicates or reduced.predicates)
    given = load(source, options)
    _require_source(given.case)
    given = replace(given, case=replace(given.case, context=reduced.context))
    with surveyed(given, options, watcher, patient=True) as survey:
        if survey.found is None:
            raise InputError(
                f"{source} does not fail as the reduced kernel did.\n{explanation(survey)}"
            )
        calibration = calibrate(survey.found, given.choices, options)
        attempt = calibration.reproduction.attempt
        project = as_read(
            attempt.whole or attempt.case, source if source.is_dir() else source.parent
        )
        reduced = replace(without_outcome(reduced), context=attempt.case.context)
        reduced = replace(reduced, compiler=attempt.case.compiler)
        notes = _GUESSED if attempt.guessed and attempt.case.launches and not attempt.part else ()
        yield _Job(project, reduced, calibration.oracle, _UNKNOWN_SECONDS, notes)


def _require_source(case: Case) -> None:
    if case.modules:
        raise InputError(
            "A workaround is a change to OpenCL C source, and this case is a SPIR-V module. If "
            "you have its source, reduce that."
        )


def _with_macros(case: Case, oracle: Oracle) -> Case:
    return with_macros(case, oracle.runners, max(60, oracle.criteria.strict_limits.call))


def _failing(case: Case, trials: Trials, fresh: bool) -> Run | None:
    """A run that shows the failure here. Without one, any change would seem to cure it."""
    run = trials.run(case, trials.limits(quick=not fresh), fresh)
    for _ in range(2 + trials.runs_to_miss(0.001)):
        if trials.effect(run, once=True) is Effect.NONE:
            return run
        run = run.again()
    return None


def _carry_out(
    job: _Job, workdir: Workdir, options: Options, watcher: Watcher, began: float
) -> Workarounds:
    oracle, project, trials = job.oracle, job.project, Trials(job.oracle)
    signature = oracle.criteria.signatures[0]
    kind = KINDS[signature.kind]
    symptom = kind.symptom(kind.failure(signature, 1, oracle.criteria.strict_limits))
    bug = bug_of(project.case, symptom.replace("Wrong", "wrong", 1))
    notes = (*project.notes, *job.notes)
    for note in notes:
        watcher.say(note)
    # As in a reduction, a few work-groups stand in for a launch that is too large for Oclgrind.
    parts = [each.case for each in with_parts(project.case)] if project.case.launches else []
    runs = (_failing(case, trials, fresh=True) for case in parts or [project.case])
    failing = next(filter(None, runs), None)
    if failing is None:
        message = f"The full program does not show {signature} here, so no patch can be verified."
        return _outcome(None, message, job, workdir, began)
    if failing.case is not project.case:
        project = replace(project, case=failing.case, large=project.case)
    seen = failing.observation
    watcher.say(f"The full program still fails on {bug.driver}. Trying rewrites.")
    if not trials.is_hang:
        speed_up(project.case, oracle, seen)
    reduced = _with_macros(job.reduced, oracle)
    allowed = options.max_time or SHARE_OF_REDUCTION * job.reduction_seconds
    search = Search(
        project,
        reduced if _failing(reduced, trials, fresh=False) else None,
        trials,
        bug.comment,
        enough_at=began + allowed,
        stop_at=began + (options.max_time or math.inf),
        say=watcher.say,
    )
    unpatched = None
    try:
        search.run()
        if search.cures and seen and seen.outcome == "ok":
            unpatched = kernel_seconds(project.large or project.case, trials)
    except KeyboardInterrupt:
        if not search.cures:
            raise
        search.is_complete = False
    _write(search, bug, notes, unpatched, workdir)
    return _outcome(search, _advice(search, workdir.path), job, workdir, began)


def _write(
    search: Search, bug: Bug, notes: tuple[str, ...], unpatched: float | None, workdir: Workdir
) -> None:
    path = workdir.path / REPORT
    report = path.read_bytes() if path.is_file() else b""
    files = workaround_files(search, bug, notes, unpatched, decoded(report), workdir.path)
    for old in sorted(workdir.path.glob("workaround*.patch")):
        if old.name not in files and PATCH_NAMES.fullmatch(old.name):
            workdir.withdraw(old.name)
    found = [summary_of(cure, rank) for rank, cure in enumerate(ranked(search.cures), 1)]
    workdir.save_workarounds(files, [asdict(each) for each in found])
    if report:
        workdir.amend(REPORT, with_attempts(report, list(search.attempts.values())), False)


def _advice(search: Search, out: Path) -> str:
    if not search.cures:
        limit = "" if search.is_complete else " within --max-time"
        return f"No workaround was found{limit}. {out / DOCUMENT} lists what was tried."
    best = ranked(search.cures)[0]
    if best.patch is None:
        return f"No patch was found, but this works: {best.change}. See {out / DOCUMENT}."
    where = "" if best.patch.folder else ", in the folder of your source"
    return f"See {out / DOCUMENT}. To apply it{where}: {command_for(best.patch, out / PATCH)}"


def _outcome(
    search: Search | None, message: str, job: _Job, workdir: Workdir, began: float
) -> Workarounds:
    cures = ranked(search.cures) if search else []
    return Workarounds(
        found=tuple(summary_of(cure, rank) for rank, cure in enumerate(cures, 1)),
        tried=tuple(search.attempts.values()) if search else (),
        message=message,
        diff=decoded(cures[0].patch.raw) if cures and cures[0].patch else "",
        driver_runs=job.oracle.runners.runs,
        seconds=round(time.monotonic() - began, 2),
        out=workdir.path,
    )
