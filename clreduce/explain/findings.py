"""From the best case to all that the report says of it."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any

from clreduce.case.model import Case, Program
from clreduce.case.naming import with_plain_names
from clreduce.case.steps import Build
from clreduce.case.units import options_of
from clreduce.engine.repeats import measure_rate, runs_to_see
from clreduce.explain.evidence import evidence_for
from clreduce.explain.notes import about_result
from clreduce.explain.offline import compiler_facts, confirmed_by_shell, user_scripts
from clreduce.explain.own_data import own_data
from clreduce.explain.workarounds import workarounds
from clreduce.oracle.failure import Failure, Rate
from clreduce.oracle.messages import device_name
from clreduce.oracle.oracle import Oracle
from clreduce.oracle.predicates import KINDS
from clreduce.oracle.predicates.predicate import jobs_for
from clreduce.oracle.run import UNOPTIMISED, Run
from clreduce.report.findings import Findings
from clreduce.report.hosts.confirm import backtrace, run_host
from clreduce.syntax.lexer import token_texts
from clreduce.syntax.options import option_macros, split_options
from clreduce.system.threads import T, in_background, side_by_side
from clreduce.workdir.state import Job

Explanation = tuple[Findings, list[str]]
"""With remarks for the user."""
_NOT_SHOWN = "The last runs did not show the difference. Try again with `clreduce run`."


def failure_of(job: Job, rate: Rate | None = None) -> Failure:
    """The host programs show the first failure that needs no code of the user's."""
    criteria = job.criteria
    signature = min(criteria.signatures, key=lambda each: KINDS[each.kind].runs_user_code)
    # A measured rate may have been lucky, so take half of the lower one.
    lowest = min(job.rate.chance, (rate or job.rate).chance)
    repeats = 1 if lowest == 1 else runs_to_see(lowest / 2, miss=0.001)
    repeats = max(repeats, criteria.repeats.fixed or 1)
    return KINDS[signature.kind].failure(signature, repeats, criteria.strict_limits)


def explain(
    best: Case,
    start: Case,
    job: Job,
    oracle: Oracle,
    finished: bool,
    tick: Callable[[str], None],
    rate: Rate | None = None,
) -> Explanation:
    """A search that has not finished gets only what is quick."""
    tick("writing the report")
    # The user's names for buffers and programs are of no use to a vendor.
    case = with_plain_names(best) if finished else best
    first = oracle.new_run(case)
    run = oracle.failing(first) or oracle.failing(first.again())
    if finished and (rate is None or rate.failures < rate.runs):
        rate = _rate(first, oracle)
    shown, failure = run or oracle.new_run(case), failure_of(job, rate)
    for predicate in oracle.predicates:
        case, failure = predicate.for_hosts(run, case, failure) if run else (case, failure)
    is_on_device = finished and not case.compiler and oracle.runners.driver
    later = in_background if jobs_for(oracle.predicates, oracle.runners.jobs) > 1 else _at_once
    host = later(partial(_confirmed, case, failure, oracle)) if is_on_device else None
    has_target = finished and oracle.runners.target_of(case)
    changes = later(partial(workarounds, best, start, oracle, shown)) if has_target else None
    evidence = evidence_for(shown, oracle, ask_all=finished)
    compared = any(predicate.uses_reference for predicate in oracle.predicates)
    findings = Findings(
        case,
        failure,
        run.observation if run else None,
        job.input_name,
        job.tokens_before,
        job.rate,
        rate,
        reference=_reference(shown) if compared else None,
        checked=evidence.checked,
        doubts=evidence.doubts if run or not compared else (_NOT_SHOWN,),
        cause=evidence.cause,
        notes=job.notes + about_result(shown),
        warnings="\n".join(oracle.criteria.validity.compile(best, oracle.runners).warnings[:10]),
        vendor=job.vendor,
        interrupted=not finished,
        scripts=user_scripts(shown, oracle),
    )
    if case.compiler:
        findings = replace(findings, compiler=compiler_facts(findings, oracle, finished))
    if not finished:
        return findings, []
    if changes is None:
        sent = _as_a_script_sees_it(findings.case)
        return confirmed_by_shell(replace(findings, sent=sent), oracle)
    tick("running the host program, and looking for workarounds")
    if host:
        confirmed, trace, remarks = host.result()
        findings = replace(findings, confirmed=confirmed, backtrace=trace)
    else:
        findings, remarks = confirmed_by_shell(findings, oracle)
    own = () if job.guessed else own_data(findings.case, start)
    return replace(findings, workarounds=changes.result(), own_data=own), remarks


def _at_once(call: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    future.set_result(call())
    return future


def _rate(first: Run, oracle: Oracle) -> Rate:
    runs = chain([first], (first.again() for _ in count()))
    is_slow = any(predicate.waits_for_time_limit for predicate in oracle.predicates)
    return Rate(*measure_rate(lambda: bool(oracle.showing(next(runs))), least=2 if is_slow else 5))


def _reference(run: Run) -> str:
    setup = run.runners.setup
    if run.is_own_reference():
        return f"the device under test with {UNOPTIMISED}"
    name = device_name(setup.reference) if setup.reference else "Oclgrind"
    name = name if setup.reference or run.case.launches else "clreduce's model of memory"
    return f"{name} with {setup.reference_options}" if setup.reference_options else name


def _as_a_script_sees_it(case: Case) -> Case:
    """Options, launches and data never reach a script, so the search could not cut them down."""
    words = {word for p in case.programs for file in p.files for word in token_texts(file.text)}

    def build(program: Program) -> Build:
        options = split_options(options_of(case, program.name))
        used = (o for o in options if any(m.partition("(")[0] in words for m in option_macros(o)))
        versions = (option for option in options if option.startswith("-cl-std="))
        return Build(program.name, " ".join([*versions, *used]))

    return Case(case.programs, tuple(map(build, case.programs)))


def _confirmed(case: Case, failure: Failure, oracle: Oracle) -> tuple[str, str | None, list[str]]:
    """A sentence on the host program's run, gdb's backtrace, and remarks for the user."""
    if KINDS[failure.signature.kind].runs_user_code:
        return "The result was confirmed in a fresh process.", None, []
    calls: list[Callable[[], Any]] = [
        partial(each, case, failure) for each in (run_host, backtrace)
    ]
    host, trace = side_by_side(calls, jobs_for(oracle.predicates, oracle.runners.jobs))
    oracle.runners.count_runs(1 + bool(trace))
    program = host.program + (f" (not repro.c, as {host.why_python})" if host.why_python else "")
    if host.failed:
        confirmed = f"The result was confirmed in a fresh process, and by running {program}."
    else:
        confirmed = f"The result fails in clreduce, but {program} did not show that."
    remarks = [confirmed] if host.why_python or not host.failed else []
    return confirmed, trace, remarks
