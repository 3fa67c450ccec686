"""`clreduce resume`: goes on from an output folder, in whatever state it was left."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING

from clreduce.case.model import Case
from clreduce.case.order import size_in_words, tokens_of
from clreduce.case.storage.schema import source_path
from clreduce.commands.checks import checked
from clreduce.commands.finishing import Start, carry_out
from clreduce.options import Options
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.controls import still_fails
from clreduce.oracle.oracle import Oracle
from clreduce.oracle.runners import Runners
from clreduce.progress import Watcher
from clreduce.reduction.checkpoints import Checkpoints
from clreduce.reduction.cluster.pool import connected
from clreduce.report.archive import ARCHIVE
from clreduce.report.document.report import REPORT
from clreduce.reproduce.macros import with_macros
from clreduce.result import Result
from clreduce.system.timing import Timing
from clreduce.text import read_text
from clreduce.workdir.claiming import opened
from clreduce.workdir.folder import SavedCases
from clreduce.workdir.state import State, result_of, source_digest
from clreduce.workdir.trust import (
    check_stored_options,
    may_name_other_files,
    predicates_of,
    trusting,
)

if TYPE_CHECKING:
    from distributed import Client


def resume(
    folder: str | Path, options: Options | None = None, watcher: Watcher | None = None
) -> Result:
    """Goes on with a stopped reduction.

    Of the options, `jobs`, `max_time` and `scheduler` count. `predicates`, `options` and `compiler`
    name the folder's scripts, build options and command that you trust.
    """
    options = checked(options)
    with connected(options.scheduler) as client:
        return resume_with(client, Path(folder), options, watcher or Watcher())


def resume_with(client: Client | None, folder: Path, options: Options, watcher: Watcher) -> Result:
    timing = Timing(options.cores)
    with opened(folder, watcher.say) as workdir:
        state = workdir.read_state()
        saved = workdir.read_cases(own=may_name_other_files(state.job.identity))
        if state.finished and state.settled == source_digest(saved.best):
            return result_of(folder, state, saved.best, "This reduction had already finished.")
        has_report = state.finished and (folder / REPORT).is_file()
        report = read_text(folder / REPORT) if has_report else ""
        check_stored_options(state.job, vars(saved).values(), options.options, options.compiler)
        predicates = predicates_of(state.job, options)
        state.job, state.finished = trusting(state.job, predicates), False
        with (
            Oclgrind(options.cores) as oclgrind,
            Runners(state.job.setup, options.cores, oclgrind) as runners,
        ):
            oracle = Oracle(runners, predicates, state.job.criteria)
            saved = _with_macros(saved, oracle)
            good = _latest_that_fails(saved, oracle)
            if good is None:
                return _not_here(folder, state, saved.best)
            steps = Checkpoints(workdir, state, saved.start, watcher, lambda: runners.runs, timing)
            confirmed = _take_up(good, saved, steps)
            start = Start(steps, runners, predicates, confirmed, earlier_report=report)
            return carry_out(start, client, options)


def _with_macros(saved: SavedCases, oracle: Oracle) -> SavedCases:
    runners, seconds = oracle.runners, max(60, oracle.criteria.strict_limits.call)
    cases = vars(saved).values()
    known = {c: with_macros(c, runners, seconds) for c in set(cases)}
    return SavedCases(*(replace(c, driver_macros=known[c].driver_macros) for c in cases))


def _latest_that_fails(saved: SavedCases, oracle: Oracle) -> Case | None:
    distinct = dict.fromkeys((saved.best, saved.confirmed, saved.start))
    return next((case for case in distinct if still_fails(case, oracle)), None)


def _take_up(good: Case, saved: SavedCases, checkpoints: Checkpoints) -> Case:
    """Makes `good` the best case. Returns the last confirmed one."""
    workdir = checkpoints.workdir
    if good is saved.best:
        checkpoints.history.add(saved.confirmed)
    else:
        checkpoints.say(
            f"{source_path(good, good.programs[0])} does not show the failure, and is now in "
            f"{workdir.set_case_aside()}. "
            f"Going on from an earlier case of {size_in_words(tokens_of(good), good)}."
        )
        workdir.save_confirmed(good)
    checkpoints.keep(good)
    workdir.withdraw(ARCHIVE)
    checkpoints.save()
    workdir.show_original()
    return saved.confirmed if good is saved.best else good


def _not_here(folder: Path, state: State, best: Case) -> Result:
    result = result_of(folder, state, best)
    message = (
        f"Neither the best case so far nor the input shows {result.signature} here. The folder is "
        "as it was.\nFor the failure of another driver or version, start from it: "
        f"clreduce {quote(str(folder))}"
    )
    return replace(result, status="not-reproduced", message=message)
