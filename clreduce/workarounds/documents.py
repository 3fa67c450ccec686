"""The patches, WORKAROUND.md, and the report's section on what cures the bug."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from clreduce.case.memory import Data
from clreduce.case.model import Case
from clreduce.driver.compiler.known import name_of
from clreduce.driver.compiler.runner import version_of
from clreduce.oracle.criteria import Criteria
from clreduce.oracle.predicates import KINDS
from clreduce.report.document.machine import installed
from clreduce.report.document.report import DRIVERS_END, DRIVERS_START
from clreduce.report.document.vendors import vendor_of
from clreduce.report.literals import as_utf8
from clreduce.report.rendering import render
from clreduce.text import decoded, encoded
from clreduce.workarounds.outcome import DOCUMENT, GUARDED_PATCH, PATCH, ranked, summaries
from clreduce.workarounds.patch import Patch, guarded, patch_of
from clreduce.workarounds.search import Attempt, Search

_START, _END = "<!-- rewrites -->", "<!-- end of rewrites -->"


@dataclass(frozen=True)
class Bug:
    driver: str
    """With its version."""
    symptom: str
    macro: str
    """That of the guarded form."""

    @property
    def comment(self) -> str:
        return f"Works around a bug in {self.driver}: {self.symptom}."


def bug_of(case: Case, criteria: Criteria) -> Bug:
    kind = KINDS[criteria.signatures[0].kind]
    symptom = kind.symptom(kind.failure(criteria.signatures[0], 1, criteria.strict_limits))
    symptom = re.sub("^(Wrong|The) ", lambda word: word[0].lower(), symptom)
    platform, devices = installed(case.context)
    name, version = "the driver", ""
    if case.compiler:
        number = re.search(r"\d+(\.\d+)+", version_of(case.compiler))
        name, version = name_of(case.compiler), number[0] if number else ""
    elif platform:
        vendor = vendor_of(platform.name)
        name, version = vendor.title if vendor else platform.name, devices[0].driver_version
    word = re.sub(r"[^A-Z0-9]+", "_", name.upper().removeprefix("THE ")).strip("_")
    return Bug(f"{name} {version}".strip(), symptom, f"WORK_AROUND_{word}")


def _command(patch: Patch, file: Path) -> str:
    """It works in any folder, if the patch's own is known."""
    where = f" -d {quote(str(patch.folder))}" if patch.folder else ""
    return f"patch -p1{where} < {quote(os.path.abspath(file))}"


def advice(search: Search, out: Path) -> str:
    """What to do next."""
    if not search.fixes:
        limit = "" if search.is_complete else " within --max-time"
        return f"No workaround was found{limit}. {out / DOCUMENT} lists what was tried."
    best = ranked(search.fixes)[0]
    if best.patch is None:
        return f"No patch was found, but this works: {best.change}. See {out / DOCUMENT}."
    where = "" if best.patch.folder else ", in the folder of your source"
    return f"See {out / DOCUMENT}. To apply it{where}: {_command(best.patch, out / PATCH)}"


def workaround_files(
    search: Search, bug: Bug, notes: Sequence[str], unpatched: float | None, report: str, out: Path
) -> dict[str, Data]:
    """`unpatched` is the time that the kernels take as they are."""
    project, fixes = search.project, ranked(search.fixes)
    rows = list(zip(summaries(fixes), fixes, strict=True))
    files = {row.patch: Data(fix.patch.raw) for row, fix in rows if row.patch and fix.patch}
    best = fixes[0].patch if fixes else None
    if best and (texts := guarded(project.case, fixes[0].texts, bug.macro)):
        files[GUARDED_PATCH] = Data(patch_of(project, texts).raw)
    table = report.partition(DRIVERS_START)[2].partition(DRIVERS_END)[0].splitlines()
    text = render(
        DOCUMENT,
        bug=bug,
        notes=notes,
        rows=[(row, decoded(fix.patch.raw) if fix.patch else "") for row, fix in rows],
        command=best and _command(best, out / PATCH),
        folder=best and best.folder,
        guarded=GUARDED_PATCH if GUARDED_PATCH in files else None,
        unpatched=unpatched,
        has_launch=bool(project.case.launches),
        drivers=[line for line in table if line.startswith("|")],
        attempts=render("rewrites.md", attempts=search.attempts.values()),
        is_complete=search.is_complete,
    )
    return files | {DOCUMENT: Data(as_utf8(text))}


def with_attempts(report: bytes, attempts: Sequence[Attempt]) -> bytes:
    """The report with this table in place of an earlier one. It quotes none of the user's code."""
    text = decoded(report)
    table = render("rewrites.md", attempts=attempts)
    section = f"{_START}\n## Rewrites that keep the meaning\n\n{table}\n{_END}"
    head, old, rest = text.rpartition(f"\n{_START}\n")
    if old and _END in rest:
        text = f"{head}\n{section}{rest.partition(_END)[2]}"
    else:
        head, system, rest = text.rpartition("\n## System\n")
        text = f"{head}\n{section}\n{system}{rest}" if system else f"{text}\n{section}\n"
    return encoded(text.replace("\n", "\r\n") if b"\r\n" in report else text)
