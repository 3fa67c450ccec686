"""Whole commands on a real bug: clang 14 and 23 segfault on `v.xyz.hi`."""

import json
import shlex
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from clreduce import InputError, Options, batch, reduce, resume, run, verify

KERNELS = Path(__file__).parents[2] / "kernels"
CLANG = "clang -target spir64 -emit-llvm -c"
SOUND = "kernel void k(global int *o) { *o = 1; }\n"
FILES = {
    "src/big.cl": """#include <stdbool.h>
#include "pick.h"
kernel void sound(global int *o) { *o = 1; }
#if defined(__SPIR64__) && WIDTH == 4
kernel void k(global float2 *o, float4 v) { work_group_barrier(1); o[0] = PICK(v) * 2; }
#endif
""",
    "my inc/pick.h": "#define PICK(v) v.xyz.hi\r\n",
}
COMMAND = f"{CLANG} -O2 -g -DWIDTH=4 -I 'my inc' -mllvm -inline-threshold=9 -cl-std=CL2.0 {{}}"

pytestmark = pytest.mark.skipif(not shutil.which("clang"), reason="./check installs clang")


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """It is stopped at once, and resumed from another folder."""
    written(home := tmp_path_factory.mktemp("home"), FILES)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        stopped = reduce("src/big.cl", Options(compiler=COMMAND, jobs=1, max_time=1e-6, out="out"))
    assert stopped.status == "interrupted"
    assert sorted(path.name for path in home.iterdir()) == ["my inc", "out", "src"]
    return resume(home / "out", Options(jobs=1))


def test_the_kernel_and_the_command_are_reduced(result):
    assert (result.status, result.predicate, result.tokens_after) == ("reduced", "segfault", 15)
    assert "EmitExtVectorElementExpr" in result.signature
    report = (result.out / "REPORT.md").read_text()
    assert "-target spir64 -emit-llvm -c -O0 kernel.cl\n" in report
    assert report.startswith("# clang segfaults on a kernel with the swizzle `.xyz.hi`")
    for words in ("clang version", "Stack dump", "front end", "running repro.sh", "llvm-project"):
        assert words in report
    assert "repro.c" not in report


def test_the_archive_is_enough(result, tmp_path):
    zipfile.ZipFile(result.out / "report.zip").extractall(tmp_path)
    repro = ["sh", tmp_path / "repro/repro.sh"]
    failed = subprocess.run(repro, capture_output=True, text=True)
    assert failed.returncode == 1 and "Stack dump" in failed.stdout
    assert subprocess.run([*repro, "no-such-clang"]).returncode == 2
    (tmp_path / "repro/kernel.cl").write_text(SOUND)
    assert subprocess.run(repro).returncode == 0


def test_verify_on_other_compilers(result):
    commands = (shutil.which("clang"), "clang -fsyntax-only {}", "clang -bogus {}")
    rows = [verify(result.out, Options(compiler=command))[0] for command in commands]
    assert [row.result for row in rows] == ["affected", "unaffected", "not tested"]
    assert "| unaffected |" in (result.out / "REPORT.md").read_text()


def test_a_folder_starts_only_the_command_that_this_user_chose(result, tmp_path, monkeypatch):
    folder = shutil.copytree(result.out, tmp_path / "copy")
    assert run(folder).kind == "crash"
    stored = (folder / "case.toml").read_text()
    (folder / "case.toml").write_text(stored.replace('"clang"', f'"touch", "{tmp_path}/ran", "--"'))
    (folder / "kernel.cl").write_text(result.kernel + ";")
    for command in (run, verify, resume):
        with pytest.raises(InputError, match="may not start by itself"):
            command(folder)
    assert not (tmp_path / "ran").exists()

    (folder / "case.toml").write_text(stored)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "a stranger's"))
    with pytest.raises(InputError, match="may not start by itself") as refusal:
        run(folder)
    given = shlex.split(str(refusal.value).partition("--compiler ")[2])[0]
    assert run(folder, Options(compiler=given)).kind == "crash"


@pytest.mark.parametrize(
    ("source", "flags", "cause"),
    [
        (SOUND.replace("1", "x"), "", "the source has an error (k.cl:1: use of undeclared"),
        ('#include "no.h"\n' + SOUND, "", "'no.h' file not found"),
        (SOUND, "-fcolor-diagnostics -targt x", "on any kernel, so check its flags"),
        (SOUND.replace("1", "1; int u"), "-Wall -Werror", "forbids what the kernel does"),
    ],
)
def test_the_users_errors_are_named(tmp_path, source, flags, cause):
    written(tmp_path, {"k.cl": source})
    options = Options(compiler=f"{CLANG} {flags}", out=tmp_path / "out", jobs=1)
    found = reduce(tmp_path / "k.cl", options)
    assert found.status == "not-reproduced" and cause in found.message


def test_what_needs_a_device_is_refused():
    for settings, cause in ({"predicates": ["slow"]}, "a device"), ({"kernel": "k"}, "--kernel"):
        with pytest.raises(InputError, match=cause):
            run(KERNELS / "swizzle-hi-of-vec3/minimal.cl", Options(compiler=CLANG, **settings))


def test_cpp_is_reduced_by_its_brackets(tmp_path):
    case = KERNELS / "clang-cpp-swizzle"
    command = json.loads((case / "about.json").read_text())["compiler"]
    found = reduce(case / "big.cl", Options(compiler=command, out=tmp_path / "out", jobs=1))
    assert found.tokens_before > 800 and found.tokens_after < 30
    assert any("The kernel is valid" in line for line in found.evidence)


def test_a_batch_groups_by_the_stack(tmp_path):
    bug = (KERNELS / "swizzle-hi-of-vec3/minimal.cl").read_text()
    written(tmp_path, {"in/a.cl": bug, "in/b.cl": SOUND.replace(" k", " f") + bug, "in/c.cl": "x"})
    index = batch([tmp_path / "in"], Options(compiler=CLANG, out=tmp_path / "out", jobs=1))
    assert [len(bug.inputs) for bug in index.bugs] == [2]
    assert ["the source has an error" in why for why in index.others.values()] == [True]
