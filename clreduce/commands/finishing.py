"""The second half of a reduction, new or resumed: search, explain, and write the files."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from clreduce.case.model import Case
from clreduce.driver.observation import Observation
from clreduce.errors import DeviceError, in_words, is_full_disk
from clreduce.explain.findings import Explanation, explain
from clreduce.options import Options
from clreduce.oracle.controls import control
from clreduce.oracle.failure import Rate
from clreduce.oracle.oracle import Oracle
from clreduce.oracle.predicates import Predicate
from clreduce.oracle.runners import Runners
from clreduce.reduction.checkpoints import Checkpoints
from clreduce.reduction.cluster.pool import WorkerPool
from clreduce.reduction.health import Health
from clreduce.reduction.modes import speed_up
from clreduce.reduction.search import CaseSearch
from clreduce.reduction.tidying import tidied
from clreduce.report.archive import ARCHIVE, describe_archive
from clreduce.report.files import report_files
from clreduce.result import Result, Stop
from clreduce.workdir.state import source_digest

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Start:
    """What the first half hands over."""

    checkpoints: Checkpoints
    runners: Runners
    predicates: Sequence[Predicate]
    confirmed: Case
    observation: Observation | None = None
    """A failing run of the best case."""
    earlier_report: str = ""
    """That of a finished reduction which goes on."""

    @property
    def oracle(self) -> Oracle:
        return Oracle(self.runners, self.predicates, self.checkpoints.state.job.criteria)


def carry_out(start: Start, client: Client | None, options: Options) -> Result:
    checkpoints = start.checkpoints
    try:
        try:
            end = _search(start, client, options)
            return _stop(start, end) if isinstance(end, Stop) else _finish(start, end)
        except KeyboardInterrupt as interrupt:
            return _stop(start, Stop("signal", f"Stopped by {str(interrupt) or 'Ctrl-C'}."))
    except DeviceError as problem:
        return _stop(start, Stop("device", str(problem)))
    except OSError as problem:
        if not is_full_disk(problem):
            raise
        checkpoints.state.finished = False
        message = f"{in_words(problem)} The best case so far is safe: free some space first."
        with suppress(OSError):
            checkpoints.forget_verdicts()
            checkpoints.save(message, cause="disk")
        return checkpoints.result(message, cause="disk")


def _search(start: Start, client: Client | None, options: Options) -> Stop | Explanation:
    checkpoints, state = start.checkpoints, start.checkpoints.state
    checkpoints.tick()
    speed_up(checkpoints.best, start.oracle, start.observation)
    if state.settled == source_digest(checkpoints.best):
        return _explained(start, finished=True)
    first = checkpoints.history.first
    trivial = None if state.job.control_fails else control(first)
    pool = WorkerPool(client, start.oracle, trivial, checkpoints, options.jobs)
    checkpoints.timing.jobs = pool.jobs
    health = Health(first, start.confirmed, trivial, checkpoints.workdir, pool.check_workers)
    search = CaseSearch(
        start.runners, start.predicates, pool, health, checkpoints, options.max_time
    )

    @cache
    def explained(case: Case) -> Explanation:
        rate = search.rate[1] if search.rate and search.rate[0] is case else None
        return _explained(start, finished=True, rate=rate)

    found = search.run(meanwhile=lambda: explained(checkpoints.best))
    if isinstance(found, Stop):
        return found
    state.settled = source_digest(found)
    checkpoints.save()
    return explained(found)


def _finish(start: Start, explanation: Explanation) -> Result:
    messages = _write_report(start, explanation)
    start.checkpoints.state.finished = True
    return start.checkpoints.save(*messages)


def _stop(start: Start, stop: Stop) -> Result:
    """Writes what is quick. A second signal cuts that short, and loses only the report."""
    checkpoints = start.checkpoints
    checkpoints.state.finished = False
    if stop.cause == "device":
        checkpoints.forget_verdicts()
        return checkpoints.save(stop.message, cause=stop.cause)
    try:
        checkpoints.keep(checkpoints.best)  # This takes away an archive that was just written.
        checkpoints.save(stop.message, cause=stop.cause)
        checkpoints.say(f"{stop.message} Writing the report (another signal skips it).")
        if checkpoints.state.settled != source_digest(checkpoints.best):
            checkpoints.keep(tidied(checkpoints.best, start.oracle.accepts, rename=False))
        messages = _write_report(start, _explained(start, finished=False))
        return checkpoints.save(*messages, stop.message, cause=stop.cause)
    except KeyboardInterrupt:
        return checkpoints.save("Stopped before the report was written.", cause="signal")


def _explained(start: Start, finished: bool, rate: Rate | None = None) -> Explanation:
    checkpoints, job = start.checkpoints, start.checkpoints.state.job
    checkpoints.timing.begin("report")
    first, tick = checkpoints.history.first, checkpoints.tick
    return explain(checkpoints.best, first, job, start.oracle, finished, tick, rate)


def _write_report(start: Start, explanation: Explanation) -> list[str]:
    """Returns what the user should be told."""
    checkpoints, job = start.checkpoints, start.checkpoints.state.job
    findings, remarks = explanation
    files = report_files(findings, start.earlier_report)
    checkpoints.workdir.save_case(findings.case, job, files)
    checkpoints.state.doubts = findings.doubts
    checkpoints.state.evidence = tuple(filter(None, (*findings.checked, findings.confirmed)))
    cause = [f"This is not the driver's fault: {findings.cause}."] if findings.cause else []
    listing = describe_archive(files[ARCHIVE], findings.own_data) if ARCHIVE in files else ()
    return [*cause, *findings.notes, *remarks, *listing]
