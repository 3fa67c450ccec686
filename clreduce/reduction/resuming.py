"""From an output folder, in whatever state it was left, back to a session."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from shlex import quote

from clreduce.case.model import Case
from clreduce.case.order import tokens_of
from clreduce.case.storage.schema import CASE_FILE
from clreduce.case.storage.store import read_case, write_case
from clreduce.case.storage.transaction import current
from clreduce.engine.backing_up import Trail
from clreduce.options import Options
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.judge import Judge
from clreduce.oracle.lab import Lab
from clreduce.progress import Watcher
from clreduce.reduction.calibration import bare
from clreduce.reduction.controls import still_fails
from clreduce.reduction.folder import show_original
from clreduce.reduction.result import Result
from clreduce.reduction.session import Session, result_of
from clreduce.reduction.state import CONFIRMED, SET_ASIDE, START, Job, read_state, source_digest
from clreduce.reduction.vouchers import judged_by, predicates_of
from clreduce.syntax.source import Mark, Source
from clreduce.system import locked


@contextmanager
def reopened(folder: Path, options: Options, watcher: Watcher) -> Iterator[Session | Result]:
    """The session, or the result if there is nothing to go on with."""
    started = time.monotonic()
    if not folder.is_dir():
        read_state(folder)
    with locked(folder):
        state = read_state(folder)
        start, confirmed, best = saved_cases(folder, state.job)
        if state.settled != source_digest(best):
            state.settled, state.finished = None, False
        if state.finished:
            yield result_of(folder, state, best, "This reduction had already finished.")
            return
        chosen = predicates_of(state.job, options)
        job = state.job = judged_by(state.job, chosen)
        with Oclgrind(options.cores) as oclgrind, Lab(job.setup, options.cores, oclgrind) as lab:
            judge = Judge(lab, chosen, job.charge)
            session = Session(folder, state, judge, watcher, Trail(start), started)
            yield session if _takes_up(session, confirmed, best) else _not_here(session, best)


def saved_cases(folder: Path, job: Job) -> tuple[Case, Case, Case]:
    """The first, the last confirmed and the best. One that is not yet written is the one before."""
    cases = [read_case(folder / START)]
    for home in (folder / CONFIRMED, folder):
        is_written = home.is_dir() and current(home, CASE_FILE).exists()
        cases.append(_named_like(cases[0], read_case(home)) if is_written else cases[-1])
    start, confirmed, best = (replace(bare(c), driver_macros=job.driver_macros) for c in cases)
    return start, confirmed, best


def _named_like(start: Case, case: Case) -> Case:
    """A kernel.cl that the user has edited has lost the input's name, which scripts rely on."""
    program, name = case.programs[0], start.programs[0].files[0].name
    main, *headers = program.files
    if main.name == name or program.name != start.programs[0].name:
        return case
    files = (Source(name, main.text, (Mark(0, main.name, 1),)), *headers)
    return replace(case, programs=(replace(program, files=files), *case.programs[1:]))


def _takes_up(session: Session, confirmed: Case, best: Case) -> bool:
    """Goes on from the latest case that still fails."""
    cases = (best, confirmed, session.trail.last)
    distinct = (case for index, case in enumerate(cases) if case not in cases[:index])
    good = next((case for case in distinct if still_fails(case, session.judge)), None)
    if good is None:
        return False
    if good is best:
        session.trail.add(confirmed)
    else:
        write_case(best, session.folder / SET_ASIDE)
        session.state.settled = None
        session.watcher.say(
            f"kernel.cl does not show the failure, and is now in {session.folder / SET_ASIDE}. "
            f"Going on from an earlier case of {tokens_of(good):,} tokens."
        )
        write_case(good, session.folder / CONFIRMED)
    session.keep(good)
    session.save()
    show_original(session.folder)
    return True


def _not_here(session: Session, best: Case) -> Result:
    result = result_of(session.folder, session.state, best)
    message = (
        f"Neither the best case so far nor the input shows {result.signature} here. The folder is "
        "as it was.\nFor the failure of another driver or version, start from it: "
        f"clreduce {quote(str(session.folder))}"
    )
    return replace(result, status="not-reproduced", message=message)
