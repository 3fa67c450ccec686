"""Cases for the tests of the host programs and the report."""

import json
from dataclasses import replace
from pathlib import Path

from markdown_it import MarkdownIt

from clreduce.case.storage.store import read_case
from clreduce.driver.devices import select
from clreduce.oracle.failure import Failure
from clreduce.oracle.signature import Signature
from clreduce.report.files import report_files
from clreduce.workdir.folder import Workdir

KERNELS = Path(__file__).parents[2] / "kernels"

HOSTILE = (
    '"quotes" \'single\' \\n back\\\\slash %s ??= ???( ``` ```` `tick` """ {{ x }} {% y %} '
    "caf\udce9 \u4e2d\u6587 \t\x7f <!-- drivers --> $(id)"
)


def blocks(text, language):
    """The code blocks of a Markdown text."""
    return [token.content for token in MarkdownIt().parse(text) if token.info == language]


def typed(folder, source, toml="", device="oclgrind", **headers):
    """The case that these two files make, on that device."""
    folder = folder / "typed"
    folder.mkdir(exist_ok=True)
    files = {"kernel.cl": source, "case.toml": "version = 1\n" + toml}
    for name, text in (files | {f"{name}.h": text for name, text in headers.items()}).items():
        (folder / name).write_text(text, encoding="utf-8", errors="surrogateescape")
    return replace(read_case(folder), context=select(device) if device else None)


def real_bug(folder, name, toml=""):
    """The smallest form of one of the embedded PoCL's bugs."""
    about = json.loads((KERNELS / name / "about.json").read_text())["minimal"]
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in about.items())
    return typed(folder, (KERNELS / name / "minimal.cl").read_text(), keys + toml, "pocl 3.0")


def failure(kind, call="", detail="", **settings):
    return Failure(Signature(kind, call, detail), **settings)


def write_report(folder, findings):
    Workdir(folder).write(report_files(findings))
