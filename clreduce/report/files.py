"""All the files that stand beside a case in its output folder."""

import os

from clreduce.case.memory import Data
from clreduce.case.model import Case
from clreduce.case.storage.origins import ORIGINS_FILE
from clreduce.case.storage.writer import case_files
from clreduce.driver.devices import platforms
from clreduce.report.archive import ARCHIVE, archive_of
from clreduce.report.document.machine import installed
from clreduce.report.document.report import REPORT, report_text
from clreduce.report.document.verification import with_earlier_verdicts
from clreduce.report.findings import Findings
from clreduce.report.hosts.piglit import PIGLIT_FILE, piglit_test
from clreduce.report.hosts.programs import host_files
from clreduce.report.literals import as_utf8
from clreduce.report.shell import shell_files
from clreduce.text import encoded


def report_files(findings: Findings, earlier_report: str = "") -> dict[str, Data]:
    """Only a finished, confirmed result gets an archive. The report is pasted, not archived."""
    files, case = _hosts(findings.case, findings), findings.sent or findings.case
    sent = case_files(case) | (_hosts(case, findings) if findings.sent else files)
    del sent[ORIGINS_FILE]  # It names the user's files.
    text = with_earlier_verdicts(report_text(findings, case, sent), earlier_report)
    files = files | {REPORT: Data(as_utf8(text))}
    if not (findings.interrupted or findings.doubts):
        files[ARCHIVE] = archive_of(sent)
    platform, _ = installed(case.context)
    if platform and platform.library:
        # They show the embedded drivers to repro.c. The paths are local, so they are not sent.
        for number, library in enumerate(filter(None, (p.library for p in platforms())), 1):
            files[f"vendors/embedded{number}.icd"] = Data(os.fsencode(library) + b"\n")
    return files


def _hosts(case: Case, findings: Findings) -> dict[str, Data]:
    files = shell_files(case, findings.failure, findings.scripts)
    if facts := findings.compiler:
        return files | ({"kernel.ll": Data(encoded(facts.ir))} if facts.ir else {})
    test = piglit_test(case, findings.failure, findings.observation)
    files |= {PIGLIT_FILE: Data(encoded(test))} if test else {}
    return files | host_files(case, findings.failure)
