"""Lets a folder run a script only if this user chose it. A stranger's folder cannot say so."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import platformdirs

from clreduce.errors import InputError
from clreduce.options import Options
from clreduce.oracle import predicates
from clreduce.oracle.predicates import Predicate
from clreduce.reduction.state import Job
from clreduce.report.files import write_atomically


def _voucher(*words: str) -> Path:
    digest = hashlib.sha256(ascii(words).encode()).hexdigest()
    return platformdirs.user_state_path("clreduce") / "started-here" / digest


def vouch_for(*words: str) -> None:
    with suppress(OSError):
        write_atomically(_voucher(*words), b"")


def is_vouched_for(*words: str) -> bool:
    return _voucher(*words).exists()


def predicates_of(job: Job, options: Options) -> list[Predicate]:
    """The job's predicates. Code runs only if this user chose it, now or at the start."""
    given = [p for spec in options.predicates for p in predicates.parse(spec) if p.runs_user_code]
    chosen = []
    for spec in job.predicates:
        if known := predicates.built_in(spec):
            chosen.append(known)
        else:
            chosen.append(given.pop(0) if given else _remembered(job, spec))
    if given:
        raise InputError(
            f"This reduction is judged by {' and '.join(job.predicates)}, and cannot take on "
            f"{given[0].spec}. For that, start a new one with its folder as INPUT."
        )
    return chosen


def _remembered(job: Job, spec: str) -> Predicate:
    if not is_vouched_for(job.identity, spec):
        raise InputError(
            f"This reduction runs the predicate '{spec}', which a folder may not start by "
            "itself. If you trust it, give it again with --predicate."
        )
    try:
        return predicates.parse(spec)[0]
    except InputError:
        raise InputError(
            f"The predicate '{spec}' can no longer be loaded. Give it again with --predicate."
        ) from None


def judged_by(job: Job, chosen: list[Predicate]) -> Job:
    """The job with the user's scripts under their present names, remembered for next time."""
    signatures = list(job.charge.signatures)
    for index, predicate in enumerate(chosen):
        if predicate.runs_user_code:
            vouch_for(job.identity, predicate.spec)
            signatures[index] = replace(signatures[index], detail=Path(predicate.spec).name)
    charge = replace(job.charge, signatures=tuple(signatures))
    return replace(job, predicates=tuple(predicate.spec for predicate in chosen), charge=charge)
