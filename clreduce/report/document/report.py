"""Fills in REPORT.md."""

import re
import shlex
import textwrap
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version

from clreduce.case.memory import Data
from clreduce.case.model import Case
from clreduce.case.order import size_in_words, tokens_of
from clreduce.case.sequence.accesses import builds_nothing
from clreduce.case.storage import schema
from clreduce.driver.compiler.known import name_of
from clreduce.driver.compiler.runner import candidate_files, command_of
from clreduce.driver.devices import Device
from clreduce.oracle.messages import under_test
from clreduce.oracle.predicates import KINDS
from clreduce.report.archive import ARCHIVE
from clreduce.report.document import evidence, machine
from clreduce.report.document.trigger import source_is_irrelevant, trigger
from clreduce.report.document.vendors import Vendor, check_vendor, vendor_of, vendor_of_compiler
from clreduce.report.findings import Findings
from clreduce.report.privacy import without_home
from clreduce.report.rendering import render
from clreduce.report.shell import REPRO
from clreduce.system.names import system_rows

REPORT = "REPORT.md"
DRIVERS_START, DRIVERS_END = "<!-- drivers -->", "<!-- end of drivers -->"


def report_text(findings: Findings, case: Case, sent: Mapping[str, Data]) -> str:
    """`case` is the one that is sent, in the files `sent`."""
    platform, devices = machine.installed(case.context)
    platform_name = case.context.platform if case.context else ""
    makers = vendor_of(platform_name, devices)
    if facts := findings.compiler:
        makers = vendor_of_compiler(case.compiler, facts.version)
    vendor = check_vendor(findings.vendor) if findings.vendor else makers
    sources = _sources(case)
    return render(
        REPORT,
        findings=findings,
        case=case,
        failure=findings.failure,
        observation=findings.observation,
        evidence=evidence,
        predicate=KINDS[findings.failure.signature.kind],
        trigger=trigger(case, [device.name for device in devices]),
        source_is_irrelevant=source_is_irrelevant(case),
        sources=sources,
        has_kernel=not builds_nothing(case),
        tokens=tokens_of(case),
        size=partial(size_in_words, like=case),
        platform=platform,
        vendor=vendor,
        system=_device_rows(case, devices, vendor) + _compiler_rows(findings) + system_rows(),
        facts=facts,
        command=shlex.join(command_of(case)) if facts else "",
        candidate=next(iter(candidate_files(case))),
        under_test=under_test(case),
        has_shell=REPRO in sent,
        complaint=_complaint(findings),
        outputs={each.line: machine.output_of(each) for each in vendor.commands} if vendor else {},
        exports=machine.exports(makers),
        files_with_home=_files_that_name_home(sent),
        markers=(DRIVERS_START, DRIVERS_END),
        archive=ARCHIVE,
        version=version("clreduce"),
    )


def _sources(case: Case) -> dict[str, str]:
    listings = {f"{schema.source_path(case, p)}asm": p.text() for p in case.programs if p.module}
    return {path: source.text for path, source in schema.source_files(case).items()} | listings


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


def _compiler_rows(findings: Findings) -> list[tuple[str, str]]:
    if findings.compiler is None:
        return []
    version = "; ".join(findings.compiler.version.splitlines())
    return [("Compiler", name_of(findings.case.compiler)), ("Version", version or "It gave none")]


def _complaint(findings: Findings) -> str:
    """The first words of a compiler's message, by which others will search for the bug."""
    message = findings.failure.signature.message if findings.compiler else ""
    if quoted := re.search(r'&& "([^"]+)"', message):
        return quoted[1][:80]
    # The signature has N for each number, and _ for each name.
    words = re.split(r": |' failed|,? \(?[N_]\b", message)[0]
    return textwrap.shorten(words, 80, placeholder="")


def _files_that_name_home(files: Mapping[str, Data]) -> list[str]:
    """These cannot be scrubbed, as the driver must get the very same bytes."""
    texts = {
        name: data.raw.decode(errors="replace")
        for name, data in files.items()
        if not name.startswith("data/")
    }
    return [name for name, text in texts.items() if without_home(text) != text]
