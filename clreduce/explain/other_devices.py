"""Runs a result on each device of this machine, to learn which are affected."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from clreduce.case.model import Case, Context
from clreduce.driver.devices import Platform, platforms
from clreduce.errors import InputError
from clreduce.explain.findings import failure_of
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.messages import what_happened
from clreduce.oracle.predicates import Predicate
from clreduce.oracle.run import Run
from clreduce.oracle.runners import Runners
from clreduce.report.findings import Verdict
from clreduce.workdir.state import Job


def verdicts_on_each_device(
    case: Case, job: Job, predicates: Sequence[Predicate], repeat: int | None
) -> list[Verdict]:
    runs = repeat or failure_of(job).repeats
    with Oclgrind(1) as oclgrind:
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
                if (seen := run.observe()).outcome != "ok":
                    return replace(row, detail=what_happened(seen, limits).splitlines()[0])
    except InputError as problem:
        return replace(row, detail=str(problem))
    return replace(row, result="unaffected", detail=f"in {runs} runs" if runs > 1 else "")
