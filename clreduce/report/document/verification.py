"""A report's table of the drivers that do and do not show the failure."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from clreduce.report.document.report import DRIVERS_END, DRIVERS_START
from clreduce.report.findings import Verdict
from clreduce.report.literals import as_utf8
from clreduce.report.rendering import render
from clreduce.text import decoded, encoded

_HISTORY = ", of the versions tested:"
_KERNEL_SECTION = re.compile(r"^## Kernel$.*?^## Steps to reproduce$", re.MULTILINE | re.DOTALL)


def with_verdicts(report: bytes, verdicts: Sequence[Verdict]) -> tuple[bytes, bool]:
    """The report with these rows in place of those for the same devices. All else is kept.

    Also says whether a row that was replaced said something else.
    """
    before, section, after = _parts(decoded(report))
    new = as_utf8(render("drivers.md", rows=verdicts)).decode().splitlines()
    ours = {_cells(line)[:3] for line in new if line.startswith("|")}
    old = [line for line in section.splitlines() if line not in new and _HISTORY not in line]
    others = [line for line in old if _cells(line)[:3] not in ours]
    rows = [*new, *(line for line in others if line.startswith("|"))]
    remarks = [line for line in others if not line.startswith("|")]
    paragraphs = ["\n".join(rows), *_histories(rows), *remarks]
    text = f"{before}{DRIVERS_START}\n" + "\n\n".join(paragraphs) + f"\n{DRIVERS_END}{after}"
    return encoded(text.replace("\n", "\r\n") if b"\r\n" in report else text), others != old


def with_earlier_verdicts(report: str, earlier: str) -> str:
    """A table holds for as long as the kernel is the same."""
    if _KERNEL_SECTION.findall(report) != _KERNEL_SECTION.findall(earlier):
        return report
    before, _, after = _parts(report)
    return f"{before}{DRIVERS_START}{_parts(earlier)[1] or chr(10)}{DRIVERS_END}{after}"


def _parts(report: str) -> tuple[str, str, str]:
    """Before, between and after the markers. A kernel may quote them, but it comes earlier."""
    start, end = report.rfind(DRIVERS_START), report.rfind(DRIVERS_END)
    if not 0 <= start < end:
        return report + "\n", "", "\n"
    inner = report[start + len(DRIVERS_START) : end]
    return report[:start], inner, report[end + len(DRIVERS_END) :]


def _cells(row: str) -> tuple[str, ...]:
    return tuple(cell.strip() for cell in re.split(r"(?<!\\)\|", row)[1:])


def _histories(rows: Sequence[str]) -> Iterator[str]:
    """For each driver with good and bad versions, where it changes from the one to the other."""
    tested = sorted(c for c in map(_cells, rows) if c[3:4] in (("affected",), ("unaffected",)))
    for platform, group in groupby(tested, lambda cells: cells[0]):
        results = [cells[2:4] for cells in group]
        versions = sorted({version for version, _ in results}, key=_age)
        bad = [at for at, version in enumerate(versions) if (version, "affected") in results]
        if 0 < len(bad) < len(versions):
            marks = {"last good": bad[0] - 1, "first bad": bad[0], "good again from": bad[-1] + 1}
            known = (f"{k} {versions[at]}" for k, at in marks.items() if 0 <= at < len(versions))
            yield f"{platform}{_HISTORY} {', '.join(known)}."


def _age(version: str) -> tuple[list[int], str]:
    numbers = re.search(r"\d{1,9}(\.\d{1,9})*", version)
    return [int(number) for number in numbers[0].split(".")] if numbers else [], version
