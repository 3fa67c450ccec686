"""`clreduce run`: one run, and what it showed."""

from pathlib import Path

from clreduce.case.model import Case
from clreduce.inputs.loading import load
from clreduce.options import Options
from clreduce.progress import Watcher
from clreduce.reproduce.diagnosis import Diagnosis, diagnose
from clreduce.reproduce.survey import surveyed


def run(input: str | Path | Case, options: Options | None = None) -> Diagnosis:
    """Runs INPUT once, as `clreduce run` does. Bad input raises `InputError`."""
    options = options or Options()
    with surveyed(load(input, options), options, Watcher(), patient=False) as survey:
        return diagnose(survey)
