"""The output folder: host programs, REPORT.md and the archive."""

from clreduce.report.confirm import HostRun, backtrace, run_host
from clreduce.report.document import write_report
from clreduce.report.findings import Cure, Findings, Verdict
from clreduce.report.hosts import write_hosts
from clreduce.report.vendors import check_vendor
from clreduce.report.verification import add_verification

__all__ = [
    "Cure",
    "Findings",
    "HostRun",
    "Verdict",
    "add_verification",
    "backtrace",
    "check_vendor",
    "run_host",
    "write_hosts",
    "write_report",
]
