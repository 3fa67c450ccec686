"""Whatever the user writes into an output folder survives."""

import resource
import shutil
import subprocess
import sys

import pytest

from clreduce import Options, reduce, resume, verify
from tests.reduction.stops import KERNEL, Listener, contents, has_shrunk, reduced, script

ONE_JOB = Options(jobs=1)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "big.cl").write_text("#warning odd\nkernel void k(global int *o) { *o = 1; }")
    options = Options(predicates=["log:odd"], device="oclgrind", out=folder / "out", jobs=1)
    verify(reduce(folder / "big.cl", options).out)
    return folder / "out"


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


def edit(path, text):
    path.write_bytes(raw := path.read_bytes() + text)
    return raw


def test_edits_to_any_file_are_kept_and_named(out):
    names = "REPORT.md", "repro.c", "kernel.cl", "case.toml", "result.json"
    remarks = {"kernel.cl": b"// caf\xe9\r\n", "case.toml": b"# mine\n"}
    edited = {name: edit(out / name, remarks.get(name, b"mine\n")) for name in names}
    assert resume(out, ONE_JOB, listener := Listener()).status == "reduced"
    for name, raw in edited.items():
        assert (out / "set-aside" / name).read_bytes() == raw
        assert str(out / "set-aside" / name) in listener.said
    assert "## Drivers tested" in (out / "REPORT.md").read_text()


def test_each_edit_that_does_not_fail_gets_its_own_place(out):
    texts = [b"kernel void first() {}\r\n", b"kernel void second() {}"]
    for text in texts:
        (out / "kernel.cl").write_bytes(text)
        resume(out, ONE_JOB)
    assert [path.read_bytes() for path in sorted(out.glob("set-aside*/kernel.cl"))] == texts


def test_a_stopped_run_leaves_no_archive_of_an_earlier_result(out):
    edit(out / "kernel.cl", b"int mine() { return 1; }")
    assert resume(out, Options(max_time=1e-6)).status == "interrupted"
    assert not list(out.rglob("*.zip"))


def test_an_edit_during_the_search_is_kept_and_nothing_else_is(tmp_path):
    kernel = tmp_path / "out/kernel.cl"
    reduced(tmp_path, Listener(has_shrunk, lambda: kernel.write_text("mine")))
    assert list(contents(tmp_path / "out/set-aside").values()) == [b"mine"]


def test_a_write_that_fails_before_the_first_save_names_its_file(tmp_path):
    (tmp_path / "big.cl").write_text(KERNEL + "int x = y;\n" * 100)
    (tmp_path / "case.toml").write_text('source = "big.cl"\nmemory = "char in[]=@in.bin"\n')
    (tmp_path / "in.bin").write_bytes(bytes(1 << 17))
    words = ["case.toml", "--predicate", script(tmp_path), "--out", "out"]
    done = subprocess.run(
        [sys.executable, "-B", "-m", "clreduce", *words],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16)),
    )
    assert (
        done.returncode == 2 and f"too large: {tmp_path}/out/.resume/original/in.bin" in done.stderr
    )
