"""Writes REPORT.md, the text for a vendor's tracker, and the archive that goes with it."""

import os
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from clreduce.case.model import Case
from clreduce.case.storage import schema
from clreduce.case.storage.origins import ORIGINS_FILE
from clreduce.case.storage.writer import case_files
from clreduce.driver.devices import Device, Platform, platforms
from clreduce.report.archive import ARCHIVE, write_archive
from clreduce.report.document import evidence, machine, wording
from clreduce.report.document.trigger import source_is_irrelevant, trigger
from clreduce.report.document.vendors import Vendor, check_vendor, vendor_of
from clreduce.report.files import write_atomically
from clreduce.report.findings import Findings
from clreduce.report.hosts.piglit import PIGLIT_FILE
from clreduce.report.hosts.programs import host_files
from clreduce.report.literals import as_utf8
from clreduce.report.privacy import without_home
from clreduce.report.rendering import render
from clreduce.syntax.lexer import count_tokens
from clreduce.system.names import system_rows

REPORT = "REPORT.md"
DRIVERS_START, DRIVERS_END = "<!-- drivers -->", "<!-- end of drivers -->"


def write_report(folder: Path, findings: Findings) -> None:
    case = findings.case
    saved = case_files(case) | host_files(case, findings.failure)
    # The origins name the user's files, and are of no use to anyone else.
    files = {name: data.raw for name, data in saved.items() if name != ORIGINS_FILE}
    if (folder / PIGLIT_FILE).is_file():
        files[PIGLIT_FILE] = (folder / PIGLIT_FILE).read_bytes()
    platform, devices = machine.installed(case.context)
    if platform and platform.library:
        _write_vendors_folder(folder)
    text = _text(findings, platform, devices, _files_that_name_home(files))
    raw = as_utf8(text)
    write_atomically(folder / REPORT, raw)
    write_archive(folder, files | {REPORT: raw})


def _text(
    findings: Findings, platform: Platform | None, devices: list[Device], telltales: list[str]
) -> str:
    case = findings.case
    platform_name = case.context.platform if case.context else ""
    vendor = check_vendor(findings.vendor) if findings.vendor else vendor_of(platform_name)
    sources = _sources(case)
    return render(
        REPORT,
        findings=findings,
        case=case,
        failure=findings.failure,
        observation=findings.observation,
        evidence=evidence,
        symptom=wording.symptom(findings.failure),
        expectation=wording.expectation(findings.failure),
        trigger=trigger(case, [device.name for device in devices]),
        source_is_irrelevant=source_is_irrelevant(case),
        sources=sources,
        tokens=sum(map(count_tokens, sources.values())),
        platform=platform,
        vendor=vendor,
        system=_device_rows(case, devices, vendor) + system_rows(),
        outputs={each.line: machine.output_of(each) for each in vendor.commands} if vendor else {},
        exports=machine.exports(),
        telltales=telltales,
        markers=(DRIVERS_START, DRIVERS_END),
        archive=ARCHIVE,
        version=version("clreduce"),
    )


def _sources(case: Case) -> dict[str, str]:
    return {path: source.text for path, source in schema.source_files(case).items()}


def _device_rows(case: Case, devices: list[Device], vendor: Vendor | None) -> list[tuple[str, str]]:
    if case.context is None:
        return []
    rows = [("Platform", case.context.platform), ("Platform version", case.context.version)]
    for position, device in enumerate(devices):
        label = f"Device {position}" if len(devices) > 1 else "Device"
        rows.append((label, f"{device.name} ({device.type}, {device.c_version})"))
    rows += [("Driver version", each) for each in dict.fromkeys(d.driver_version for d in devices)]
    for label, pattern in vendor.version_parts if vendor else ():
        rows += [(label, found) for found in re.findall(pattern, case.context.version)]
    return [(label, value) for label, value in rows if value]


def _files_that_name_home(files: Mapping[str, bytes]) -> list[str]:
    """These cannot be scrubbed, as the driver must get the very same bytes."""
    texts = {
        name: raw.decode(errors="replace")
        for name, raw in files.items()
        if not name.startswith("data/")
    }
    return [name for name, text in texts.items() if without_home(text) != text]


def _write_vendors_folder(folder: Path) -> None:
    """Shows the embedded drivers to repro.c. The paths are local, so it is not archived."""
    libraries = (platform.library for platform in platforms() if platform.library)
    for number, library in enumerate(libraries, 1):
        write_atomically(folder / "vendors" / f"embedded{number}.icd", os.fsencode(library) + b"\n")
