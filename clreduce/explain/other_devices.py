"""Runs a result on each device of this machine, or on a compiler, to learn which are affected."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clreduce.case.model import Case, Context
from clreduce.case.units import options_of
from clreduce.driver.compiler.command import CANDIDATE, command_line, typed
from clreduce.driver.compiler.known import name_of, recognised
from clreduce.driver.compiler.parsing import parse_command
from clreduce.driver.compiler.runner import version_of
from clreduce.driver.devices import Platform, platforms
from clreduce.errors import InputError
from clreduce.explain.findings import failure_of
from clreduce.inputs.compilers import for_compiler, with_new_options
from clreduce.inputs.loading import fitting
from clreduce.options import Options
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.messages import what_happened, what_the_compiler_did
from clreduce.oracle.predicates import Predicate
from clreduce.oracle.run import Run
from clreduce.oracle.runners import Runners, Setup
from clreduce.report.findings import Verdict
from clreduce.workdir.state import Job
from clreduce.workdir.trust import check_stored_options


def case_to_verify(case: Case, job: Job, options: Options) -> Case:
    """The result, under the command of `--compiler` if one is given.

    A program's name alone takes the place of the compiler in the result's own command.
    """
    if options.compiler is None:
        check_stored_options(job, [case], options.options)
        return case
    words, more = parse_command(options.compiler)
    if case.compiler and len(shlex.split(options.compiler)) == 1:
        check_stored_options(job, [case], options.options)
        start, _ = recognised(case.compiler)
        return replace(
            case, compiler=(*case.compiler[:start], words[0], *case.compiler[start + 1 :])
        )
    check_stored_options(job, [replace(case, compiler=())], options.options)
    return for_compiler(with_new_options(case, more), words)


def verdicts_on(
    case: Case, job: Job, predicates: Sequence[Predicate], repeat: int | None
) -> list[Verdict]:
    """One for the case's compiler, or else one for each device."""
    runs = repeat or failure_of(job).repeats
    with Oclgrind(1) as oclgrind:
        if case.compiler:
            for predicate in predicates:
                fitting([predicate], case)
            version = version_of(case.compiler).partition("\n")[0] or "unknown"
            options = options_of(case, case.programs[0].name)
            command = typed(command_line(case.compiler, options, CANDIDATE))
            row = Verdict(name_of(case.compiler), command, version, "not tested")
            return [_tested(row, case, Setup(None), job, predicates, runs, oclgrind)]
        return [
            _verdict(platform, replace(case, context=context), job, predicates, runs, oclgrind)
            for platform in platforms()
            for context in _contexts(platform, case)
        ]


def _contexts(platform: Platform, case: Case) -> Iterator[Context]:
    """Each device by itself, or the case's own indexes where it needs several."""
    indexes = case.context.devices if case.context else (0,)
    singles = [(index,) for index in range(len(platform.devices))]
    for devices in [indexes] if len(indexes) > 1 else singles:
        yield Context(platform.name, platform.version, devices)


def _verdict(
    platform: Platform,
    case: Case,
    job: Job,
    predicates: Sequence[Predicate],
    runs: int,
    oclgrind: Oclgrind,
) -> Verdict:
    assert case.context
    devices = [platform.devices[i] for i in case.context.devices if i < len(platform.devices)]
    names = ", ".join(device.name for device in devices or platform.devices)
    row = Verdict(platform.name, names, platform.devices[0].driver_version, "not tested")
    if len(devices) < len(case.context.devices):
        needed = ", ".join(map(str, case.context.devices))
        return replace(row, detail=f"the case needs devices {needed}")
    # The right values are in the case, so only a time needs the reference again.
    reference = job.setup.reference if any(p.measures_time for p in predicates) else None
    reference = case.context if reference == job.setup.context else reference
    setup = replace(job.setup, context=case.context, reference=reference)
    return _tested(row, case, setup, job, predicates, runs, oclgrind)


def _tested(
    row: Verdict,
    case: Case,
    setup: Setup,
    job: Job,
    predicates: Sequence[Predicate],
    runs: int,
    oclgrind: Oclgrind,
) -> Verdict:
    limits = replace(job.criteria.strict_limits, call=failure_of(job).seconds or 60)
    pinned = list(zip(predicates, job.criteria.signatures, strict=True))
    try:
        with Runners(setup, 1, oclgrind) as runners:
            for number in range(1, runs + 1):
                run = Run(case, runners, limits, outputs=True, fresh=runs == 1)
                shown = [predicate.match_elsewhere(run, each) for predicate, each in pinned]
                if all(shown):
                    when = f" (run {number})" if runs > 1 else ""
                    return replace(row, result="affected", detail=f"{shown[0]}{when}")
                if (seen := run.observe()).outcome != "ok" and case.compiler:
                    other = " ".join(what_the_compiler_did(seen, limits).split())[:200]
                    return replace(row, detail=f"in another way, {other}")
                if seen.outcome != "ok":
                    return replace(row, detail=what_happened(seen, limits).splitlines()[0])
    except InputError as problem:
        return replace(row, detail=str(problem))
    return replace(row, result="unaffected", detail=f"in {runs} runs" if runs > 1 else "")
