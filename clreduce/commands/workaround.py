"""`clreduce workaround`: see the failure again, search, verify, and write the files."""

import math
import time
from dataclasses import asdict, replace
from pathlib import Path

from clreduce.commands.checks import checked
from clreduce.options import Options
from clreduce.oracle.run import Run
from clreduce.progress import Watcher
from clreduce.reduction.modes import slow_down, speed_up
from clreduce.report.document.report import REPORT
from clreduce.reproduce.attempts import with_parts
from clreduce.text import decoded
from clreduce.workarounds.documents import Bug, advice, bug_of, with_attempts, workaround_files
from clreduce.workarounds.effects import RewriteRunner
from clreduce.workarounds.job import Job, job_for
from clreduce.workarounds.outcome import PATCH_NAMES, Workarounds, ranked, summaries
from clreduce.workarounds.search import Search
from clreduce.workarounds.timing import kernel_seconds
from clreduce.workdir.claiming import opened
from clreduce.workdir.folder import Workdir

SHARE_OF_REDUCTION = 0.6
"""Of the reduction's time, what the search may take once it has a good patch."""


def workaround(
    folder: str | Path,
    options: Options | None = None,
    watcher: Watcher | None = None,
    source: str | Path | None = None,
) -> Workarounds:
    """Finds a change to the user's files that avoids a finished reduction's bug.

    The options count that `resume` takes. `source` is the input as it is today. With further
    options, such as a launch, or for a folder that cannot be resumed, the failure is looked for in
    `source` as `reduce` would.
    """
    options, watcher, began = checked(options), watcher or Watcher(), time.monotonic()
    with (
        opened(folder, watcher.say) as workdir,
        job_for(workdir, Path(source) if source else None, options, watcher) as job,
    ):
        for note in job.notes:
            watcher.say(note)
        bug = bug_of(job.project.case, job.oracle.criteria)
        if failing := _failing_run(job):
            watcher.say(f"The full program still fails on {bug.driver}. Trying rewrites.")
            search = _search(job, failing, bug, options, watcher, began)
            _write(search, bug, job.notes, _run(search, failing), workdir)
            fixes, tried = ranked(search.fixes), tuple(search.attempts.values())
            message = advice(search, workdir.path)
        else:
            fixes, tried, signature = [], (), job.oracle.criteria.signatures[0]
            message = f"The full program does not show {signature} here, so nothing was tried."
        return Workarounds(
            found=summaries(fixes),
            tried=tried,
            message=message,
            diff=decoded(fixes[0].patch.raw) if fixes and fixes[0].patch else "",
            driver_runs=job.oracle.runners.runs,
            seconds=round(time.monotonic() - began, 2),
            out=workdir.path,
        )


def _failing_run(job: Job) -> Run | None:
    """As in a reduction, a few work-groups stand in for a launch that is too large for Oclgrind."""
    whole, tester = job.project.case, RewriteRunner(job.oracle)
    cases = [attempt.case for attempt in with_parts(whole)] if whole.launches else [whole]
    return next(filter(None, (tester.failing(tester.run(c, fresh=True)) for c in cases)), None)


def _search(
    job: Job, failing: Run, bug: Bug, options: Options, watcher: Watcher, began: float
) -> Search:
    project, tester = job.project, RewriteRunner(job.oracle)
    if failing.case != project.case:
        project = replace(project, case=failing.case, large=project.case)
    if not tester.is_hang:
        speed_up(project.case, job.oracle, failing.observation)
    reduced = tester.run(job.reduced, tester.limits(quick=True))
    is_usable = tester.failing(reduced)
    # In a warm worker that hides the failure, every rewrite would seem to cure it.
    if not is_usable and not tester.failing(tester.run(project.case)):
        is_usable = tester.failing(reduced.again()) if slow_down(project.case, job.oracle) else None
    if not is_usable:
        watcher.say("The reduced kernel does not fail in that way here, so it is not used.")
    return Search(
        project,
        job.reduced if is_usable else None,
        tester,
        bug.comment,
        enough_at=began + (options.max_time or SHARE_OF_REDUCTION * job.reduction_seconds),
        stop_at=began + (options.max_time or math.inf),
        say=watcher.say,
    )


def _run(search: Search, failing: Run) -> float | None:
    """Gives the unpatched kernels' time. Ctrl-C loses no workaround that is verified."""
    try:
        search.run()
        if search.fixes and failing.observation and failing.observation.outcome == "ok":
            return kernel_seconds(search.project.large or search.project.case, search.tester)
    except KeyboardInterrupt:
        if not search.fixes:
            raise
        search.is_complete = False
    return None


def _write(
    search: Search, bug: Bug, notes: tuple[str, ...], unpatched: float | None, workdir: Workdir
) -> None:
    path = workdir.path / REPORT
    report = path.read_bytes() if path.is_file() else b""
    files = workaround_files(search, bug, notes, unpatched, decoded(report), workdir.path)
    for old in sorted(workdir.path.glob("*.patch")):
        if old.name not in files and PATCH_NAMES.fullmatch(old.name):
            workdir.withdraw(old.name)
    workdir.save_workarounds(files, [asdict(each) for each in summaries(ranked(search.fixes))])
    if report:
        workdir.amend(REPORT, with_attempts(report, list(search.attempts.values())), False)
