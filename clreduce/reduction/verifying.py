"""The job of `clreduce verify`: runs a result on every device here."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from clreduce.case.model import Case, Context
from clreduce.case.storage.store import read_case
from clreduce.driver.devices import Platform, platforms
from clreduce.errors import InputError
from clreduce.options import Options
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.compare.comparison import unmet
from clreduce.oracle.failure import Signature
from clreduce.oracle.lab import Lab, Trial
from clreduce.oracle.predicates import Predicate
from clreduce.oracle.predicates.excess import Slow
from clreduce.oracle.predicates.wrong_output import WrongOutput
from clreduce.reduction.accounts import what_happened
from clreduce.reduction.finishing import failure_of
from clreduce.reduction.state import Job, read_state
from clreduce.reduction.vouchers import predicates_of
from clreduce.report import Verdict, add_verification
from clreduce.system import locked


def verify(folder: str | Path, options: Options | None = None) -> list[Verdict]:
    """Adds the verdicts to the report. Of the options, `predicates` and `repeat` count."""
    folder, options = Path(folder), options or Options()
    job = read_state(folder).job
    chosen = predicates_of(job, options)
    if not any(predicate.uses_device for predicate in chosen):
        raise InputError(
            "A script judged this reduction, and chooses its own device. Run it instead."
        )
    runs = options.repeat or failure_of(job).repeats
    with locked(folder), Oclgrind(1) as oclgrind:
        case = read_case(folder)
        rows = [
            _verdict(platform, replace(case, context=context), job, chosen, runs, oclgrind)
            for platform in platforms()
            for context in _contexts(platform, case)
        ]
        add_verification(folder, rows)
    return rows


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
    chosen: list[Predicate],
    runs: int,
    oclgrind: Oclgrind,
) -> Verdict:
    assert case.context
    devices = [platform.devices[i] for i in case.context.devices if i < len(platform.devices)]
    names = ", ".join(device.name for device in devices or platform.devices)
    row = Verdict(platform.name, names, platform.devices[0].driver_version, "not tested")
    if len(devices) < len(case.context.devices):
        return replace(
            row, detail=f"the case needs devices {', '.join(map(str, case.context.devices))}"
        )
    # The right values are in the case, so only `slow` needs the reference again.
    reference = job.setup.reference if any(isinstance(p, Slow) for p in chosen) else None
    reference = case.context if reference == job.setup.context else reference
    setup = replace(job.setup, context=case.context, reference=reference)
    limits = replace(job.charge.strict_limits, call=failure_of(job).seconds or 60)
    try:
        with Lab(setup, 1, oclgrind) as lab:
            for number in range(1, runs + 1):
                trial = Trial(case, lab, limits, outputs=True, fresh=runs == 1)
                if detail := _shown(trial, chosen, job.charge.signatures):
                    return replace(
                        row, result="affected", detail=detail + f" (run {number})" * (runs > 1)
                    )
                if trial.observation.outcome != "ok":
                    return replace(
                        row, detail=what_happened(trial.observation, limits).splitlines()[0]
                    )
    except InputError as problem:
        return replace(row, detail=str(problem))
    return replace(row, result="unaffected", detail=f"in {runs} runs" * (runs > 1))


def _shown(trial: Trial, chosen: list[Predicate], pinned: tuple[Signature, ...]) -> str | None:
    """Another driver has other frames, so the predicate alone decides."""
    details = []
    for predicate, signature in zip(chosen, pinned, strict=True):
        if isinstance(predicate, WrongOutput):
            ran = trial.observation.outcome == "ok"
            details.append(
                next(map(str, unmet(trial.case, trial.observation)), None) if ran else None
            )
        else:
            seen = predicate.look(trial)
            same_kind = seen is not None and (
                seen.kind != "error" or seen.detail == signature.detail
            )
            details.append(str(replace(seen, frames=())) if seen and same_kind else None)
    return details[0] if all(details) else None
