"""From an input to a folder that can be resumed: finds the failure, calibrates and saves."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event

from clreduce.case.order import tokens_of
from clreduce.case.storage.store import write_case
from clreduce.driver.observation import Observation
from clreduce.engine.backing_up import Trail
from clreduce.inputs.loading import Input
from clreduce.options import Options
from clreduce.progress import Watcher
from clreduce.reduction.accounts import device_name
from clreduce.reduction.calibration import Calibration, calibrate
from clreduce.reduction.controls import accepts_empty_file, control_fails
from clreduce.reduction.diagnosis import Investigation
from clreduce.reduction.folder import claimed, keep_original, show_original
from clreduce.reduction.hearing import Hearing
from clreduce.reduction.notes import about_input
from clreduce.reduction.result import Result
from clreduce.reduction.session import Session
from clreduce.reduction.state import START, Job, State
from clreduce.reduction.vouchers import judged_by


@contextmanager
def begun(
    given: Input,
    options: Options,
    watcher: Watcher,
    patient: bool = True,
    cancel: Event | None = None,
) -> Iterator[tuple[Session, Observation | None] | Result]:
    """The saved session and a run that shows the failure, or the result if there is no failure."""
    started = time.monotonic()
    with (
        claimed(options.out, given.name) as folder,
        Investigation(given, options, watcher, cancel) as look,
    ):
        hearing = look.find_failure(patient)
        if hearing is None:
            result = _no_failure(look, folder, time.monotonic() - started)
            result.write()
            yield result
            return
        notes = _announce(hearing, options, watcher)
        calibration = calibrate(hearing, given.choices, options)
        if (usual := calibration.hearing.account) != hearing.account:
            watcher.say(f"Most runs fail in another way, so that is the one to keep: {usual}")
        job = _job(given, calibration, notes, options)
        job = replace(job, control_fails=control_fails(calibration.case, calibration.judge))
        _warn(job, calibration, watcher)
        trail = Trail(calibration.case)
        session = Session(folder, State(job), calibration.judge, watcher, trail, started)
        session.other_runs = look.runs - session.judge.lab.runs
        _save_first(session, given)
        yield session, calibration.observation


def _save_first(session: Session, given: Input) -> None:
    """Until the state is written the folder counts as empty. From then on it can be resumed."""
    keep_original(given, session.folder)
    write_case(session.trail.last, session.folder / START)
    session.state.write(session.folder)
    session.keep(session.trail.last)
    session.save()
    show_original(session.folder)


def _warn(job: Job, calibration: Calibration, watcher: Watcher) -> None:
    judge = calibration.judge
    if judge.charge.repeats.rate < 1:
        watcher.say(f"The failure comes and goes: it showed in {calibration.rate}.")
    doubtful = job.control_fails or any(p.runs_user_code for p in judge.predicates)
    if doubtful and accepts_empty_file(calibration.case, judge):
        watcher.say(
            "Warning: the predicate accepts an empty file, so nothing of the source will be left. "
            "Unless the source plays no part in this bug, make the predicate stricter."
        )


def _no_failure(look: Investigation, folder: Path, seconds: float) -> Result:
    tokens = tokens_of(look.given.case)
    return Result(
        status="undefined-behaviour" if look.undefined else "not-reproduced",
        predicate=" and ".join(c[0].spec if len(c) == 1 else "auto" for c in look.given.choices),
        signature=None,
        tokens_before=tokens,
        tokens_after=tokens,
        driver_runs=look.runs,
        seconds=round(seconds, 2),
        message=look.explanation(),
        out=folder,
    )


def _announce(hearing: Hearing, options: Options, watcher: Watcher) -> tuple[str, ...]:
    """Says what was found. Returns the notes on the input, which the report repeats."""
    notes = tuple(about_input(hearing, options.allow_undefined))
    context, simulation = hearing.trial.lab.setup.context, hearing.simulation
    for note in notes:
        watcher.say(note)
    watcher.say(f"{device_name(context)}: {hearing.account}")
    if hearing.attempt.guessed and hearing.attempt.case.launches:
        watcher.say(f"The launch: {hearing.attempt}")
    if simulation and simulation.unchecked:
        watcher.say(f"Undefined behaviour is not checked for now: {simulation.unchecked}.")
    return notes


def _job(given: Input, calibration: Calibration, notes: tuple[str, ...], options: Options) -> Job:
    judge = calibration.judge
    job = Job(
        secrets.token_hex(16),
        given.name,
        tuple(predicate.spec for predicate in judge.predicates),
        judge.lab.setup,
        judge.charge,
        calibration.rate,
        tokens_of(given.case),
        calibration.case.driver_macros,
        notes,
        options.keep_names,
        tuple(sorted(options.skipped)),
        options.vendor,
    )
    return judged_by(job, list(judge.predicates))
