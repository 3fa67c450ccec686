"""Adds to a report the table of the drivers that do and do not show the failure."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from clreduce.errors import InputError
from clreduce.report.archive import replace_in_archive
from clreduce.report.document.report import DRIVERS_END, DRIVERS_START, REPORT
from clreduce.report.files import write_atomically
from clreduce.report.findings import Verdict
from clreduce.report.literals import as_utf8
from clreduce.report.rendering import render


def add_verification(folder: Path, rows: Sequence[Verdict]) -> None:
    """Replaces an earlier table, and keeps all else that the user has done to the report."""
    try:
        text = (folder / REPORT).read_text(encoding="utf-8", errors="surrogateescape")
    except OSError as error:
        raise InputError(
            f"Cannot read {folder / REPORT}: {error.strerror}. Give a finished reduction's folder."
        ) from None
    # A kernel may quote the markers, but it comes earlier in the report.
    start, end = text.rfind(DRIVERS_START), text.rfind(DRIVERS_END)
    before, after = (
        (text[:start], text[end + len(DRIVERS_END) :]) if 0 <= start < end else (text + "\n", "\n")
    )
    table = render("drivers.md", rows=rows, histories=list(_histories(rows)))
    raw = as_utf8(f"{before}{DRIVERS_START}\n{table}{DRIVERS_END}{after}")
    write_atomically(folder / REPORT, raw)
    replace_in_archive(folder, REPORT, raw)


def _histories(rows: Sequence[Verdict]) -> Iterator[tuple[str, dict[str, str]]]:
    """For each driver with good and bad versions, where it changes from the one to the other."""
    for platform in dict.fromkeys(row.platform for row in rows):
        tested = [row for row in rows if row.platform == platform and row.result != "not tested"]
        versions = sorted({row.driver_version for row in tested}, key=_age)
        affected = {row.driver_version for row in tested if row.result == "affected"}
        bad = [position for position, version in enumerate(versions) if version in affected]
        if not bad or len(bad) == len(versions):
            continue
        marks = {"last good": bad[0] - 1, "first bad": bad[0], "good again from": bad[-1] + 1}
        yield (
            platform,
            {label: versions[at] for label, at in marks.items() if 0 <= at < len(versions)},
        )


def _age(version: str) -> tuple[list[int], str]:
    numbers = re.search(r"\d+(\.\d+)*", version)
    return [int(number) for number in numbers[0].split(".")] if numbers else [], version
