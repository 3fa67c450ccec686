"""REPORT.md, its archive and its table of drivers."""

import os
import platform
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from clreduce.case.model import Context
from clreduce.case.steps import Build
from clreduce.case.storage.store import read_case
from clreduce.driver.observation import Observation
from clreduce.errors import InputError
from clreduce.oracle.failure import Rate
from clreduce.report.document.trigger import trigger
from clreduce.report.document.vendors import check_vendor
from clreduce.report.document.verification import with_verdicts
from clreduce.report.findings import Findings, Verdict, Workaround
from clreduce.syntax.source import Splice, spliced
from clreduce.system.frame import Frame
from tests.report.examples import HOSTILE, KERNELS, blocks, failure, real_bug, typed, write_report

CRASH = failure("crash", "clBuildProgram", "SIGSEGV")


def report(folder, case, failure=CRASH, observation=None, **found):
    write_report(folder, Findings(case, failure, observation, "big.cl", 1259, **found))
    return (folder / "REPORT.md").read_text(encoding="utf-8")


def add_verification(folder, verdicts):
    raw, loses_text = with_verdicts((folder / "REPORT.md").read_bytes(), verdicts)
    (folder / "REPORT.md").write_bytes(raw)
    return loses_text


def archived(folder):
    with zipfile.ZipFile(folder / "report.zip") as archive:
        return {name.removeprefix("repro/"): archive.read(name) for name in archive.namelist()}


def headings(text):
    tokens = MarkdownIt().parse(text)
    return [tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open"]


def test_a_report_has_what_a_vendor_asks_for(tmp_path):
    seen = Observation("crash", frames=(Frame("libpocl.so", 0x1F, "emit"),), log="warning: unused")
    text = report(
        tmp_path,
        real_bug(tmp_path, "swizzle-hi-of-vec3"),
        observation=seen,
        rate_before=Rate(5, 5),
        rate_after=Rate(9, 10),
        checked=("`clang -fsyntax-only` accepts it.",),
        notes=("The kernel never ends.",),
        warnings="result unused",
        backtrace="#0 main",
        workarounds=(Workaround("`-O0`", True, False), Workaround("local size 1", False)),
    )
    assert text.startswith("# clBuildProgram segfaults on a kernel with the swizzle `.xyz.hi`")
    for wanted in [
        "15 tokens. It was reduced from a program of 1,259 tokens",
        "**Note:** The kernel never ends.",
        "This case failed in 9 of 10 runs",
        "#0  libpocl.so+0x1f emit",
        "warning: unused",
        "result unused",
        "- `clang -fsyntax-only` accepts it.",
        "| `-O0` | yes | no |",
        "no difference:\n\n- local size 1\n",
        "| LLVM version | 14.0.6 |",
        "Try the newest driver",
        "github.com/pocl/pocl/issues",
    ]:
        assert wanted in text


def test_the_steps_work_as_pasted_from_the_archive(tmp_path, monkeypatch):
    monkeypatch.setenv("OCLGRIND_BUILD_OPTIONS", "-w -DB")
    monkeypatch.setenv("RUSTICL_ENABLE", "llvmpipe")
    toml = 'kernel = "k"\nglobal = 1\nargs = ["int o[1]"]\n'
    toml += '[[expect]]\nmemory = "o"\nvalues = "int[]=1"'
    case = typed(
        tmp_path, '#include "a.h"\nkernel void k(global int *o) { *o = A; }', toml, a="#define A 2"
    )
    seen = Observation("ok", outputs={"o": (2).to_bytes(4, sys.byteorder)})
    text = report(tmp_path, case, failure("wrong-output"), seen)
    assert "| `o[0]` | 1 | 2 |" in text
    steps, preparation = blocks(text, "sh")
    assert "export OCLGRIND_BUILD_OPTIONS='-w -DB'\n" in steps and "RUSTICL" not in steps
    with zipfile.ZipFile(tmp_path / "report.zip") as archive:
        archive.extractall(tmp_path)
    assert read_case(tmp_path / "repro") == case
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-c", preparation + steps],
        cwd=tmp_path / "repro",
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stdout.endswith("o[0]: expected 1, actual 2\nFAIL\n")
    assert any("oclgrind" in file.read_text() for file in (tmp_path / "vendors").iterdir())


def test_nothing_private_leaves_the_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/srv/people/ann")
    monkeypatch.setenv("LOGNAME", "ann")
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-I/srv/people/ann/my lib")
    monkeypatch.setattr(platform, "node", lambda: "lab7.example.org")
    (tmp_path / "original").mkdir()
    (tmp_path / "original/big.cl").write_text("secret")
    log = (
        "/srv/people/ann/x.cl:1: ann@lab7 /home/bob/y.h /tmp/clreduce-scratch-1/cache/t.cl planned"
    )
    case = typed(tmp_path, "kernel void k(int ann) {} // /srv/people/ann/k.cl", device="portable")
    text = report(tmp_path, case, observation=Observation("crash", log=log))
    assert "~/x.cl:1: USER@HOST ~/y.h t.cl planned" in text
    assert "kernel void k(int ann) {} // ~/k.cl" in text
    assert """POCL_EXTRA_BUILD_FLAGS=-I"$HOME"'/my lib'""" in text
    assert "remains in `kernel.cl`" in text
    assert sys.prefix not in text
    assert set(archived(tmp_path)) == {"case.toml", "piglit.cl", "kernel.cl", "repro.c", "repro.py"}


def test_hostile_text_changes_nothing_of_the_layout(tmp_path):
    def written(text):
        case = typed(tmp_path, f"kernel void k(int a) {{ a++; }} /*\n{text}\n*/")
        seen = Observation("crash", log=text, messages=text, printed=text)
        found = {"notes": (text,), "checked": (text,), "workarounds": (Workaround(text, True),)}
        report(tmp_path, case, failure("log", detail=text), seen, backtrace=text, **found)
        add_verification(tmp_path, [Verdict(text, text, text, "affected", text)])
        return (tmp_path / "REPORT.md").read_text(encoding="utf-8")

    hostile = f"```\n# Injected\n<!-- end of drivers -->\n<script> | {HOSTILE}"
    text = written(hostile)
    assert headings(text)[1:] == headings(written("plain"))[1:]
    assert hostile.replace("\udce9", "\\xe9") in blocks(text, "c")[0]
    assert "<script>" not in MarkdownIt().render(text)


def test_surviving_code_is_traced_to_the_users_lines(tmp_path):
    source = "int a;\nint b;\nint c;\n\nint d;\nint e;\n"
    case = typed(tmp_path, source, device=None)
    (program,) = case.programs
    shorter = spliced(program.files[0], [Splice(0, 7), Splice(22, 29)])
    case = replace(case, programs=(replace(program, files=(shorter,)),))
    assert "| `kernel.cl` | 2-3, 6 |" in report(tmp_path, case, failure("script"))


@pytest.mark.parametrize(
    ("source", "toml", "devices", "expected"),
    [
        (
            "kernel void k(local int *a, local int *b, constant int *c) {}",
            "",
            ["A", "B"],
            "on an empty kernel with two `local int *` and one `constant int *` parameters, "
            "in a context of two different devices",
        ),
        (
            "kernel void k(read_only image2d_t a) {}",
            "",
            ["A"],
            "on an empty kernel with one `read_only image2d_t` parameter",
        ),
        (
            "",
            "build_for = 0",
            ["A", "A"],
            "even on an empty program, in a context of two devices when built for one",
        ),
        (
            "kernel void k(int s) { for (;; s >> 1) { if (s) return; barrier(1); } }",
            'options = "-w"',
            ["A"],
            "on a kernel with a barrier, a loop and an early `return`, built with `-w`",
        ),
        (
            (KERNELS / "switch-local-pointers/minimal.cl").read_text(),
            "",
            ["A"],
            "on a kernel with a `switch` and a `local` variable",
        ),
    ],
)
def test_the_title_names_the_trigger(tmp_path, source, toml, devices, expected):
    context = Context("Any", devices=tuple(range(len(devices))))
    case = replace(typed(tmp_path, source, toml, device=None), context=context)
    assert trigger(case, devices) == expected


def test_the_vendor_comes_from_the_platform_or_is_named(tmp_path):
    case = replace(typed(tmp_path, "", device=None), context=Context("NVIDIA CUDA"))
    assert "nvidia-smi -L" in report(tmp_path, case)
    assert "IGC_ShaderDumpEnable" in report(tmp_path, case, vendor="Intel")
    with pytest.raises(InputError, match=r"'nvida' is not a known vendor.*nvidia"):
        check_vendor("nvida")


def test_verification_replaces_its_table_and_finds_the_first_bad_version(tmp_path):
    report(tmp_path, typed(tmp_path, "", device=None))
    assert not add_verification(tmp_path, [Verdict("PoCL", "cpu", "3.1", "not tested", "Earlier")])
    results = {"10.0": "unaffected", "3.1": "affected", "9.2": "affected", "3.0-rc2": "unaffected"}
    rows = [Verdict("PoCL", "cpu", version, result) for version, result in results.items()]
    assert add_verification(
        tmp_path, [*rows, Verdict("PoCL", "cpu", "1.0", "not tested", "one device")]
    )
    text = (tmp_path / "REPORT.md").read_text()
    assert "Earlier" not in text
    assert "last good 3.0-rc2, first bad 3.1, good again from 10.0." in text
    assert headings(text)[-2:] == ["Drivers tested", "Before you send this"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_verification_keeps_rows_and_remarks_that_were_added_by_hand(tmp_path, line_end):
    report(tmp_path, typed(tmp_path, "", device=None))
    ours = [Verdict("PoCL", "cpu", "3.0", "affected")]
    add_verification(tmp_path, ours)
    mine = "| PoCL | laptop | 7.1 | unaffected | by hand |\n\nSeen on caf\udce9's machine too.\n"
    text = (tmp_path / "REPORT.md").read_text().replace("<!-- end of", f"{mine}<!-- end of")
    (tmp_path / "REPORT.md").write_text(text, errors="surrogateescape", newline=line_end)
    assert not any(add_verification(tmp_path, ours) for _ in range(2))
    text = (tmp_path / "REPORT.md").read_bytes().decode(errors="surrogateescape")
    assert all(text.count(line + line_end) == 1 for line in mine.splitlines() if line)
    assert text.count("first bad 3.0, good again from 7.1.") == 1


@pytest.mark.parametrize("value", ["`id`", "a``b", "`", "<b>*x*"])
def test_a_build_option_stays_text_in_the_title(tmp_path, value):
    case = replace(typed(tmp_path, "kernel void k() {}"), steps=(Build("main", f"-DX={value}"),))
    title = MarkdownIt().parse(report(tmp_path, case))[1].children
    assert (title[-1].type, title[-1].content) == ("code_inline", f"-DX={value}")
