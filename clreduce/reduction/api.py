"""The jobs, each in order: find the failure, calibrate, search, confirm, explain."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from clreduce.driver.observation import Observation
from clreduce.errors import DeviceError, in_words, is_full_disk
from clreduce.inputs.loading import load
from clreduce.options import Options
from clreduce.progress import Watcher
from clreduce.reduction.calibration import speed_up
from clreduce.reduction.cluster import Crew, connected
from clreduce.reduction.finishing import finish
from clreduce.reduction.health import Health
from clreduce.reduction.result import Result
from clreduce.reduction.resuming import reopened, saved_cases
from clreduce.reduction.searching import Searcher
from clreduce.reduction.session import Session, Stopped
from clreduce.reduction.starting import begun
from clreduce.reduction.state import forget_verdicts, source_digest
from clreduce.reduction.tidying import tidied

if TYPE_CHECKING:
    from distributed import Client


def reduce(
    input: str | Path, options: Options | None = None, watcher: Watcher | None = None
) -> Result:
    """Reduces INPUT as `clreduce INPUT` does. Bad input raises `InputError`."""
    options, watcher = options or Options(), watcher or Watcher()
    given = load(input, options)
    with connected(options.scheduler) as client, begun(given, options, watcher) as found:
        return found if isinstance(found, Result) else _carry_out(*found, client, options)


def resume(
    folder: str | Path, options: Options | None = None, watcher: Watcher | None = None
) -> Result:
    """Goes on with a stopped reduction.

    Of the options, only `jobs`, `max_time`, `scheduler` and the user's own `predicates` count.
    """
    options = options or Options()
    with connected(options.scheduler) as client:
        return resume_with(client, Path(folder), options, watcher or Watcher())


def resume_with(client: Client | None, folder: Path, options: Options, watcher: Watcher) -> Result:
    with reopened(folder, options, watcher) as found:
        return found if isinstance(found, Result) else _carry_out(found, None, client, options)


def _carry_out(
    session: Session, seen: Observation | None, client: Client | None, options: Options
) -> Result:
    try:
        try:
            return _to_the_end(session, seen, client, options)
        except KeyboardInterrupt:
            return _stopped(session, Stopped("signal", "Interrupted."))
        except Stopped as reason:
            return _stopped(session, reason)
    except DeviceError as problem:
        return _stopped(session, Stopped("device", str(problem)))
    except OSError as problem:
        if not is_full_disk(problem):
            raise
        return _out_of_space(session, problem)


def _to_the_end(
    session: Session, seen: Observation | None, client: Client | None, options: Options
) -> Result:
    state = session.state
    session.tick()
    speed_up(session.trail.last, session.judge, seen)
    if not state.settled:
        start, confirmed, _ = saved_cases(session.folder, state.job)
        crew = Crew(session, client, options)
        health = Health(session, start, confirmed, crew.audit)
        state.settled = source_digest(Searcher(session, health, crew, options.max_time).search())
        session.save()
    messages = finish(session, interrupted=False)
    state.finished = True
    return session.save(*messages)


def _stopped(session: Session, reason: Stopped) -> Result:
    """Writes what is quick. A second signal cuts that short, and loses only the report."""
    session.state.finished = False
    if reason.cause == "device":
        forget_verdicts(session.folder, session.state)
        return session.save(str(reason), cause=reason.cause)
    try:
        session.save(str(reason), cause=reason.cause)
        session.watcher.say(f"{reason} Writing the report (Ctrl-C skips it).")
        if not session.state.settled:
            session.keep(tidied(session.trail.last, session.judge.accepts, rename=False))
        return session.save(*finish(session, interrupted=True), str(reason), cause=reason.cause)
    except KeyboardInterrupt:
        return session.save("Interrupted before the report was written.", cause="signal")


def _out_of_space(session: Session, problem: OSError) -> Result:
    session.state.finished = False
    message = f"{in_words(problem)} The best case so far is safe: make room first."
    with suppress(OSError):
        forget_verdicts(session.folder, session.state)
        session.save(message, cause="disk")
    return session.result(message, cause="disk")
