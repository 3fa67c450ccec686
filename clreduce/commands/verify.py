"""`clreduce verify`: runs a result on every device here, and adds the table to its report."""

import logging
from pathlib import Path

from clreduce.case.storage.store import read_case
from clreduce.commands.checks import checked
from clreduce.errors import InputError
from clreduce.explain.other_devices import case_to_verify, verdicts_on
from clreduce.options import Options
from clreduce.report.document.report import REPORT
from clreduce.report.document.verification import with_verdicts
from clreduce.report.findings import Verdict
from clreduce.workdir.claiming import opened
from clreduce.workdir.trust import may_name_other_files, predicates_of


def verify(folder: str | Path, options: Options | None = None) -> list[Verdict]:
    """Of the options, `predicates`, `repeat`, `compiler` and the trusted build `options` count."""
    options = checked(options)
    with opened(folder, logging.getLogger(__name__).warning) as workdir:
        job, report = workdir.read_state().job, workdir.path / REPORT
        predicates = predicates_of(job, options)
        if not any(predicate.uses_device for predicate in predicates):
            raise InputError(
                "A script tested this reduction, and chooses its own device. Run it instead."
            )
        case = read_case(workdir.path, own=may_name_other_files(job.identity))
        case = case_to_verify(case, job, options)
        if not report.is_file():
            raise InputError(f"There is no {report}. Give a finished reduction's folder.")
        verdicts = verdicts_on(case, job, predicates, options.repeat)
        workdir.amend(REPORT, *with_verdicts(report.read_bytes(), verdicts))
    return verdicts
