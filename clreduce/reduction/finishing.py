"""Turns the best case into the output folder: host programs, report and result."""

from dataclasses import replace

from clreduce.case.model import Case
from clreduce.case.storage.store import read_case
from clreduce.engine.repeats import measure_rate, runs_to_see
from clreduce.oracle.compare.comparison import expecting
from clreduce.oracle.failure import Failure, Rate
from clreduce.oracle.judge import Judge
from clreduce.oracle.lab import Trial
from clreduce.oracle.predicates.excess import Slow
from clreduce.oracle.predicates.wrong_output import WrongOutput
from clreduce.reduction.accounts import device_name
from clreduce.reduction.cures import cures
from clreduce.reduction.hearing import CONFIRMED
from clreduce.reduction.notes import about_result
from clreduce.reduction.opinions import second_opinions
from clreduce.reduction.session import Session
from clreduce.reduction.state import START, Job
from clreduce.report import Findings, backtrace, run_host, write_hosts, write_report
from clreduce.report.hosts.piglit import write_piglit


def failure_of(job: Job, rate: Rate | None = None) -> Failure:
    """The host programs show the first failure that needs no script."""
    signature = min(job.charge.signatures, key=lambda signature: signature.kind == "script")
    limits = job.charge.strict_limits
    # A measured rate may have been lucky, so take half of the lower one.
    lowest = min(max(each.failures, 1) / each.runs for each in (job.rate, rate or job.rate))
    repeats = 1 if lowest == 1 else runs_to_see(lowest / 2, miss=0.001)
    return Failure(
        signature,
        max(repeats, job.charge.repeats.fixed or 1),
        limits.call / CONFIRMED if signature.kind == "hang" else None,
        limits.memory if signature.kind == "memory" else None,
    )


def finish(session: Session, interrupted: bool) -> list[str]:
    """Returns what the user should be told. An interrupted job gets only what is quick."""
    case, judge, job, folder = session.trail.last, session.judge, session.state.job, session.folder
    session.tick("writing the report")
    trial = judge.failing(judge.trial(case)) or judge.failing(judge.trial(case))
    rate = None if interrupted else _rate(case, judge)
    failure = failure_of(job, rate)
    if trial:
        case, failure = _with_right_values(trial, judge, failure)
    session.store(case)
    write_hosts(folder, case, failure)
    observation = trial.observation if trial and trial.has_run else None
    write_piglit(folder, case, failure, observation)
    checked, notes = about_result(case, judge)
    start = replace(read_case(folder / START), driver_macros=job.driver_macros)
    # Warnings quote the input, which may be confidential, so they only come to back up a note.
    compilations = (
        judge.charge.validity.compile(each, judge.lab)
        for each in [case, start][: 1 + bool(job.notes)]
    )
    compared = any(predicate.uses_reference for predicate in judge.predicates)
    findings = Findings(
        case,
        failure,
        observation,
        job.input_name,
        job.tokens_before,
        job.rate,
        rate,
        reference=_reference(job) if compared else None,
        checked=checked,
        notes=job.notes + notes,
        warnings="\n".join(dict.fromkeys(w for c in compilations for w in c.warnings[:10])),
        vendor=job.vendor,
        interrupted=interrupted,
    )
    doubts: list[str] = []
    if not interrupted and judge.lab.driver:
        findings, doubts = _confirmed(session, findings)
        if case.expectations or case.expected_text is not None:
            session.tick("asking other drivers")
            findings = replace(findings, checked=checked + second_opinions(case, judge.lab))
        session.tick("looking for workarounds")
        findings = replace(findings, cures=cures(session.trail.last, start, judge))
    write_report(folder, findings)
    return [*findings.notes, *doubts]


def _rate(case: Case, judge: Judge) -> Rate:
    trial = judge.trial(case)
    is_dear = judge.charge.includes("hang")
    return Rate(
        *measure_rate(lambda: bool(judge.showing(trial.again())), least=2 if is_dear else 5)
    )


def _with_right_values(trial: Trial, judge: Judge, failure: Failure) -> tuple[Case, Failure]:
    case = trial.case
    for predicate in judge.predicates:
        if isinstance(predicate, WrongOutput) and trial.reference:
            wrong = trial.judgement.forbidden
            case = expecting(case, trial.reference, wrong, judge.lab.setup.tolerance)
        elif isinstance(predicate, Slow):
            failure = replace(failure, seconds=predicate.allowance(trial))
    return case, failure


def _reference(job: Job) -> str:
    name = device_name(job.setup.reference) if job.setup.reference else "Oclgrind"
    return f"{name} with {job.setup.reference_options}" if job.setup.reference_options else name


def _confirmed(session: Session, findings: Findings) -> tuple[Findings, list[str]]:
    case, failure, folder = findings.case, findings.failure, session.folder
    if failure.signature.kind == "script":
        return replace(findings, confirmed="The result was confirmed in a fresh process."), []
    session.tick("running the host program")
    host = run_host(folder, case, failure)
    trace = backtrace(folder, case, failure)
    session.other_runs += 1 + bool(trace)
    instead = f" (not repro.c, as {host.why_python})" if host.why_python else ""
    if host.failed:
        confirmed = (
            f"The result was confirmed in a fresh process, and by running {host.program}{instead}."
        )
    else:
        confirmed = f"The result fails in clreduce, but {host.program}{instead} did not show that."
    return replace(findings, confirmed=confirmed, backtrace=trace), [confirmed] * (
        not host.failed or bool(instead)
    )
