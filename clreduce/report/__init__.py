"""The output folder: host programs, REPORT.md and the archive."""

from clreduce.report.document.report import write_report
from clreduce.report.document.vendors import check_vendor
from clreduce.report.document.verification import add_verification
from clreduce.report.findings import Cure, Findings, Verdict
from clreduce.report.hosts.confirm import HostRun, backtrace, run_host
from clreduce.report.hosts.programs import write_hosts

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
