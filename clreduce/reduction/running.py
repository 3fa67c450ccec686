"""The job of `clreduce run`: one run, and an account of it."""

from dataclasses import dataclass
from pathlib import Path

from clreduce.case.model import Case
from clreduce.driver.observation import Observation
from clreduce.inputs.loading import load
from clreduce.options import Options
from clreduce.oracle.compare.comparison import unmet
from clreduce.progress import Watcher
from clreduce.reduction.accounts import device_name, excerpt, outputs_of
from clreduce.reduction.diagnosis import Investigation, Visit
from clreduce.reduction.hearing import Hearing


@dataclass(frozen=True)
class Diagnosis:
    kind: str | None
    """A signature's kind, such as `crash` or `wrong-output`, or `undefined-behaviour`, or None."""
    summary: str
    details: str
    observation: Observation | None
    """Of the run that the summary is about. None where only a script ran."""


def run(input: str | Path | Case, options: Options | None = None) -> Diagnosis:
    """Runs INPUT once, as `clreduce run` does. Bad input raises `InputError`."""
    options = options or Options()
    given = load(input, options)
    with Investigation(given, options, Watcher()) as look:
        if hearing := look.find_failure(patient=False):
            signature = hearing.found[0][1]
            where = device_name(hearing.trial.lab.setup.context)
            details = [f"Signature: {signature}", *_details(hearing)]
            return _diagnosis(signature.kind, f"{where}: {hearing.account}", details, hearing)
        if hearing := look.undefined:
            return _diagnosis("undefined-behaviour", look.explanation(), _details(hearing), hearing)
        hearing = look.visits[0].most_telling
        summary = "\n".join([*look.suspicions(), *map(_line, look.visits)])
        missed = (
            unmet(hearing.trial.case, hearing.trial.observation) if hearing.trial.has_run else ()
        )
        return _diagnosis(
            "unexpected-output" if missed else None, summary, _details(hearing), hearing
        )


def _line(visit: Visit) -> str:
    return f"{device_name(visit.lab.setup.context)}: {visit.most_telling.account}"


def _diagnosis(kind: str | None, summary: str, details: list[str], hearing: Hearing) -> Diagnosis:
    seen = hearing.trial.observation if hearing.trial.has_run else None
    return Diagnosis(kind, summary, "\n".join(details), seen)


def _details(hearing: Hearing) -> list[str]:
    trial, case = hearing.trial, hearing.trial.case
    lines = [f"Launch: {hearing.attempt}"] if case.launches and hearing.attempt.guessed else []
    if not trial.has_run:
        return lines
    seen = trial.observation
    if seen.outcome == "ok":
        lines += [f"Build log:{excerpt(seen.log)}"] * bool(seen.log.strip())
        lines += outputs_of(case, seen)
        if case.expectations or case.expected_text is not None:
            missed = [f"Not as expected: {difference}" for difference in unmet(case, seen)]
            lines += missed or ["The output has the expected values."]
    return lines
