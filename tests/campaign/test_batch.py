"""Campaigns: grouping, bad inputs, resuming and the index."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from clreduce import InputError, Options, Watcher, batch
from clreduce.campaign.command import resume_batch
from clreduce.campaign.grouping import Finding, grouped
from clreduce.case.model import Case, Program
from clreduce.oracle.signature import Signature
from clreduce.passes.table import PASSES
from clreduce.syntax.source import Source
from clreduce.workdir.folder import Workdir
from tests.reduction.stops import CRASH, VERSION1, Listener, ctrl_c, has_shrunk, script

JOB = Workdir(VERSION1).read_state().job
WRONG = Signature("wrong-output")


def crash(*offsets):
    frames = tuple(f"driver.so+{offset:#x}" for offset in offsets)
    return Signature("crash", "clBuildProgram", "SIGSEGV", frames)


def groups(**inputs):
    """Each input is a signature and the body of its reduced kernel, if it has one."""
    findings = []
    for name, (signature, body) in inputs.items():
        job = replace(JOB, criteria=replace(JOB.criteria, signatures=(signature,)))
        source = Source("k.cl", f"kernel void k(global int *o, int m) {{ {body} }}")
        case = Case((Program("main", (source,)),), ()) if body else None
        findings.append(Finding(name, Path(name), job, case))
    return sorted("".join(f.input for f in group) for group in grouped(findings, by_kernel=True))


def test_crashes_are_grouped_by_their_stacks_though_those_waver():
    assert groups(
        a=(crash(0x1000, 0x9000, 0xA000), "m++;"),
        b=(crash(0x1010, 0x9000), None),
        c=(crash(0x50000, 0x9000), "m--;"),
        d=(crash(0x70000), "o--;"),
        e=(crash(), None),
    ) == ["ab", "cd", "e"]


def test_wrong_output_is_grouped_by_what_the_reduced_kernels_are_made_of():
    assert groups(
        a=(WRONG, "if (m) { barrier(1); if (get_local_id(0)) return; } *o = 1;"),
        b=(WRONG, "int l = get_global_id(0); if (m) { barrier(2); if (l > 1) return; } o[l]++;"),
        c=(WRONG, "if (m) { switch (m) { case 1: o[0]++; } barrier(1); }"),
        d=(WRONG, "*o = m % 3;"),
        e=(WRONG, "*o = m % 7;"),
        f=(WRONG, "*o = m >> 3;"),
        g=(WRONG, None),
    ) == ["ab", "c", "de", "f", "g"]


def test_only_the_smallest_input_of_a_crash_is_reduced(tmp_path):
    large, small = tmp_path / "large.cl", tmp_path / "small.cl"
    large.write_text(CRASH)
    small.write_text("kernel void k(int4 v) { v.xyz.hi; }")
    no_passes = [entry.name for entry in PASSES]
    options = Options(out=tmp_path / "out", device="portable", jobs=1, skip_passes=no_passes)
    (bug,) = batch([large, small], options).bugs
    assert bug.inputs == (str(small), str(large))
    assert [path.parent.name for path in tmp_path.glob("out/*/REPORT.md")] == [bug.folder]


def test_a_folder_stands_for_the_inputs_in_it_but_not_the_batchs_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = "found/a.CL", "found/deep/b.cl", "found/case/kernel.cl", "found/notes.txt"
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("kernel void k() {}")
    Path("found/case/case.toml").write_text("version = 1")
    options = Options(predicates=[script(tmp_path, "false")], out="found/out", jobs=2)
    for _ in range(2):
        assert list(batch(["found"], options).others) == [names[0], "found/case", names[1]]


def test_a_batch_survives_bad_inputs_and_resumes_from_elsewhere(tmp_path, monkeypatch):
    texts = {
        "one/k.cl": "kernel void a(int x) { x++; goto end; end:; }",
        "two/k.cl": "kernel void b(int y) { goto out; out: y--; }",
        "`fine`.cl": "kernel void c() {}",
        "bad.cl": "",
    }
    monkeypatch.chdir(tmp_path)
    for name, text in texts.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    options = Options(predicates=[script(tmp_path, 'grep -q goto "$1"')], out="out", jobs=1)
    assert batch([*texts, "gone.cl"], options, Listener(has_shrunk, ctrl_c)).exit_code == 130

    monkeypatch.chdir("one")
    listener = Listener()
    index = resume_batch(Path("../out"), Options(), listener)
    assert index.exit_code == 0 and "Tried one" not in listener.said
    stored = json.loads((tmp_path / "out/index.json").read_text())
    assert [sorted(bug["inputs"]) for bug in stored["bugs"]] == [["one/k.cl", "two/k.cl"]]
    assert stored["others"].keys() == {"`fine`.cl", "bad.cl", "gone.cl"}
    assert "`` `fine`.cl ``: `not-reproduced" in (tmp_path / "out/INDEX.md").read_text()

    planted = shutil.copytree(tmp_path / "out", tmp_path / "planted") / ".batch.json"
    planted.write_text(planted.read_text().replace("test.sh", "other.sh"))
    with pytest.raises(InputError, match="not started here"):
        resume_batch(planted.parent, Options(), Watcher())
