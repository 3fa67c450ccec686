"""The jobs, each in order: find the failure, calibrate, search, confirm, explain."""

import secrets
import time
from dataclasses import replace
from pathlib import Path
from shlex import quote

from clreduce.case.model import Case
from clreduce.case.order import tokens_of
from clreduce.case.store import read_case, write_case
from clreduce.driver.observation import Observation
from clreduce.driver.system import locked
from clreduce.engine.backing_up import Trail
from clreduce.oracle.judge import Judge
from clreduce.oracle.lab import Lab
from clreduce.oracle.reference import Simulator
from clreduce.reduction.accounts import device_name
from clreduce.reduction.calibration import Calibration, bare, calibrate, speed_up
from clreduce.reduction.diagnosis import Investigation
from clreduce.reduction.finishing import finish
from clreduce.reduction.folder import claimed, keep_original
from clreduce.reduction.hearing import Hearing
from clreduce.reduction.loading import Input, load
from clreduce.reduction.notes import about_input
from clreduce.reduction.options import Options
from clreduce.reduction.progress import Watcher
from clreduce.reduction.result import Result
from clreduce.reduction.searching import Searcher, Session, Stopped
from clreduce.reduction.state import START, Job, State, predicates_of, read_state, vouch_for
from clreduce.reduction.tidying import tidied


def reduce(
    input: str | Path, options: Options | None = None, watcher: Watcher | None = None
) -> Result:
    """Reduces INPUT as `clreduce INPUT` does. Bad input raises `InputError`."""
    started, options, watcher = time.monotonic(), options or Options(), watcher or Watcher()
    given = load(input, options)
    with claimed(options.out, given.name) as folder, Investigation(given, options, watcher) as look:
        hearing = look.find_failure()
        if hearing is None:
            result = _no_failure(look, folder, time.monotonic() - started)
            result.write()
            return result
        notes = _announce(hearing, options, watcher)
        calibration = calibrate(hearing, options)
        if calibration.judge.charge.repeats.rate < 1:
            watcher.say(f"The failure comes and goes: it showed in {calibration.rate}.")
        state = State(_job(given, calibration, notes, options))
        judge, trail = calibration.judge, Trail(calibration.case)
        session = Session(folder, state, judge, watcher, trail, started, _deadline(options))
        session.other_runs = look.runs - session.judge.lab.runs
        keep_original(given, folder)
        write_case(calibration.case, folder / START)
        session.keep(calibration.case)
        session.tick(save=True)
        return _carry_out(session, calibration.observation)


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
    if any(predicate.runs_user_code for predicate in judge.predicates):
        vouch_for(job)
    return job


def _deadline(options: Options) -> float:
    return time.monotonic() + (options.max_time or float("inf"))


def _carry_out(session: Session, seen: Observation | None = None) -> Result:
    folder = session.folder
    try:
        speed_up(session.trail.last, session.judge, seen)
        Searcher(session).search()
        messages = finish(session, interrupted=False)
        session.state.finished = True
    except (KeyboardInterrupt, Stopped) as reason:
        session.tick(save=True)
        session.keep(tidied(session.trail.last, session.judge.accepts, rename=False))
        messages = finish(session, interrupted=True)
        messages += [
            str(reason) or "Interrupted.",
            f"Go on with: clreduce resume {quote(str(folder))}",
        ]
    session.tick()
    result = _result(folder, session.state, "\n".join(messages))
    result.write()
    session.state.write(folder)
    return result


def _result(folder: Path, state: State, message: str) -> Result:
    job, case = state.job, read_case(folder)
    return Result(
        status="reduced" if state.finished else "interrupted",
        predicate=" and ".join(job.predicates),
        signature=" and ".join(map(str, job.charge.signatures)),
        tokens_before=job.tokens_before,
        tokens_after=tokens_of(case),
        candidates=state.candidates,
        driver_runs=state.driver_runs,
        seconds=round(state.seconds, 2),
        message=message,
        device=job.setup.context.platform if job.setup.context else None,
        passes=state.passes,
        out=folder,
        kernel=case.programs[0].files[0].text,
    )


def resume(
    folder: str | Path, options: Options | None = None, watcher: Watcher | None = None
) -> Result:
    """Goes on with a stopped reduction. Only `jobs`, `max_time` and `predicates` count."""
    started, options, folder = time.monotonic(), options or Options(), Path(folder)
    read_state(folder)
    with locked(folder):
        state = read_state(folder)
        if state.finished:
            return _result(folder, state, "This reduction had already finished.")
        job = state.job
        chosen = predicates_of(job, options)
        with Simulator(options.cores) as simulator, Lab(job.setup, options.cores, simulator) as lab:
            judge = Judge(lab, chosen, job.charge)
            start, best = (_for_search(read_case(each), job) for each in (folder / START, folder))
            trail = Trail(start)
            trail.add(best)
            session = Session(
                folder, state, judge, watcher or Watcher(), trail, started, _deadline(options)
            )
            if not any(judge.accepts(best) for _ in range(3)):
                message = f"The best case so far does not show {job.charge.signatures[0]} here."
                advice = (
                    f"For another driver's failure, start from it: clreduce {quote(str(folder))}"
                )
                return replace(
                    _result(folder, state, f"{message}\n{advice}"), status="not-reproduced"
                )
            return _carry_out(session)


def _for_search(case: Case, job: Job) -> Case:
    return replace(bare(case), driver_macros=job.driver_macros)
