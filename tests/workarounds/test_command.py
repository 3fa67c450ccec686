"""`clreduce workaround` from end to end: on a real bug of the embedded PoCL, and simulated ones."""

import json
import re
import shutil
import subprocess
import zipfile

import pytest

import clreduce
from clreduce import InputError, Options
from clreduce.case.memory import Buffer
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Launch, MemoryArgument, Value
from clreduce.inputs.loading import load
from clreduce.reproduce.calibration import calibrate
from clreduce.reproduce.survey import surveyed
from clreduce.syntax.source import Source
from clreduce.workarounds.edits import with_texts
from clreduce.workarounds.effects import RewriteRunner
from clreduce.workarounds.verification import Refusal, Verifier
from tests import faults
from tests.reduction.scenarios import clreduce as command
from tests.reduction.stops import script

# `.hi` of a swizzle of three components crashes the compiler. `.lo` does not.
HEADER = b"""\
// H\xf6he
#define HEIGHT(b) ((b).xyz.hi.x)
float depth(float4 p) { return p.zyx.hi.x + p.xyz.lo.x; }
""".replace(b"\n", b"\r\n")
MAIN = """\
#include "shapes.h"
kernel void k(global float *out, float4 a, float4 b) {
  out[0] = a.xyz.hi.x;
  out[1] = a.xyz.lo.y + HEIGHT(a) + HEIGHT(b);
  out[2] = b.yzw.hi.x; // secret
  out[3] = depth(b) + b.wzy.lo.x;
  out[4] = b.xyw.hi.x;
}
"""


def changes(patch):
    lines = patch.read_bytes().decode("latin-1").splitlines()
    return [line[1:].strip() for line in lines if line[0] == "+" and line[1] != "+"]


def test_triggers_in_a_macro_in_a_header_and_thrice_in_the_kernel(tmp_path):
    for name, raw in {"my src/big.cl": MAIN.encode(), "include/shapes.h": HEADER}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(raw)
    home, out = tmp_path / "my src", tmp_path / "out"
    words = "big.cl", "-I", "../include", "--device", "portable", "--predicate", "segfault"
    finished = command(*words, "--out", out, "-j", 1, "--workaround", folder=home)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert (home / "big.cl").read_text() == MAIN
    comment = "/* Works around a bug in PoCL 3.0-rc2: clBuildProgram segfaults. */"
    assert sorted(changes(out / "workaround.patch")) == [
        "#define HEIGHT(b) (((float3)((b).xyz)).hi.x)",
        comment,
        comment,
        "float depth(float4 p) { return ((float3)(p.zyx)).hi.x + p.xyz.lo.x; }",
        "out[0] = ((float3)(a.xyz)).hi.x;",
        "out[2] = ((float3)(b.yzw)).hi.x; // secret",
        "out[4] = ((float3)(b.xyw)).hi.x;",
    ]
    best = json.loads((out / "result.json").read_text())["workarounds"][0]
    assert (best["rewrite"], best["patch"]) == ("cast-vector", "workaround.patch")
    assert best["changed_lines"] == 12 and "Nothing was launched" in best["not_checked"][0]
    report = (out / "REPORT.md").read_text()
    assert "picking its components | cures it | cures it |" in report and "secret" not in report
    with zipfile.ZipFile(out / "report.zip") as archive:
        assert not any(str(tmp_path).encode() in archive.read(n) for n in archive.namelist())
    told = finished.stdout.rpartition("To apply it: ")[2]
    subprocess.run(told, shell=True, check=True)
    assert "((float3)(p.zyx))" in (tmp_path / "include/shapes.h").read_text("latin-1")


LOOPING = """\
kernel void k(global int *out) {
  int sum = 4711;
  for (int i = 0; i < 4; i++) sum += i;
  *out = sum;
}
"""


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    """A script's reduction. Its bug goes with `volatile`, unless there is `stubborn`."""
    home = tmp_path_factory.mktemp("scripted")
    (home / "big.cl").write_text(LOOPING)
    test = script(
        home, 'grep -q 4711 "$1" && { grep -q stubborn "$1" || ! grep -q volatile "$1"; }'
    )
    clreduce.reduce(home / "big.cl", Options(predicates=[test], out=home / "out", jobs=1))
    return home


@pytest.fixture
def folder(scripted, tmp_path):
    (scripted / "big.cl").write_text(LOOPING)
    return shutil.copytree(scripted / "out", tmp_path / "out")


def applied(folder, home):
    subprocess.run(["patch", "-p1", "-i", folder / "workaround.patch"], cwd=home, check=True)
    return next(home.glob("*.cl")).read_text()


def test_a_file_that_has_changed_or_moved_is_named(scripted, folder):
    (scripted / "big.cl").write_text(f"// new\n{LOOPING}")
    assert clreduce.workaround(folder).found
    assert "changed since the reduction: `big.cl`" in (folder / "WORKAROUND.md").read_text()
    (scripted / "big.cl").unlink()
    assert clreduce.workaround(folder).found
    assert "no longer where they were: `big.cl`" in (folder / "WORKAROUND.md").read_text()
    assert "volatile" in applied(folder, folder / "original")
    assert (folder / "REPORT.md").read_text().count("## Rewrites that keep") == 1


def test_source_names_todays_file_and_nothing_that_works_exits_with_1(folder, tmp_path):
    (home := tmp_path / "new").mkdir()
    (home / "moved.cl").write_text(LOOPING.replace("sum", "total"))
    assert clreduce.workaround(folder, source=home / "moved.cl").exit_code == 0
    assert "volatile" in applied(folder, home)
    cured = clreduce.workaround(folder, source=home / "moved.cl")
    assert cured.exit_code == 1 and "does not show" in cured.message
    (home / "moved.cl").write_text(LOOPING.replace("sum", "stubborn"))
    finished = command("workaround", folder, "--source", home / "moved.cl")
    assert finished.returncode == 1 and "mark a function `optnone`" in finished.stdout
    assert not list(folder.glob("*.patch"))
    assert json.loads((folder / "result.json").read_text())["workarounds"] == []


def test_a_strangers_origins_put_no_other_file_into_the_patch(folder, tmp_path):
    (other := tmp_path / "other.cl").write_text(LOOPING)
    origin = {"path": str(other), "sha256": ""}
    forged = {"folder": "/", "files": {str(other): origin, "../../other.cl": origin}}
    (folder / ".resume/origins.json").write_text(json.dumps(forged))
    (folder / "original/big.cl").unlink()
    (folder / "original/big.cl").symlink_to(other)
    assert clreduce.workaround(folder).found[0].files == ("kernel.cl",)


def test_a_failure_that_comes_and_goes_needs_many_clean_runs(tmp_path):
    """Every third run of the script fails, so most rewrites look like a cure in a single run."""
    (tmp_path / "big.cl").write_text(LOOPING)
    count = f'echo >> "{tmp_path}/runs"; [ $(($(wc -l < "{tmp_path}/runs") % 3)) = 0 ]'
    test = script(tmp_path, f'{count} && grep -q 4711 "$1" && ! grep -q "volatile int sum" "$1"')
    out = tmp_path / "out"
    clreduce.reduce(
        tmp_path / "big.cl", Options(predicates=[test], out=out, jobs=1, keep_names=True)
    )
    (best,) = clreduce.workaround(out, Options(jobs=1)).found
    assert "volatile int sum" in (out / best.patch).read_text()
    assert int(re.search(r"in (\d+) of", best.checked[0])[1]) > 30


def test_a_folder_that_will_not_do_is_refused(folder, tmp_path):
    with pytest.raises(InputError, match="holds no reduction"):
        clreduce.workaround(tmp_path / "missing")
    with pytest.raises(InputError, match="Cannot read"):
        clreduce.workaround(folder, source=tmp_path / "missing.cl")
    shutil.rmtree(folder / ".resume")
    with pytest.raises(InputError, match="--source FILE"):
        clreduce.workaround(folder)


TWO_PATHS = Source(
    "a.cl",
    """kernel void k(global int *out, int mode) {
  int at = get_global_id(0);
  if (mode) out[at] = 7 * at; else out[at] += 7 * (at + 1);
}""",
)


def test_verification_refuses_what_only_looks_like_a_cure(monkeypatch):
    """The simulated driver makes 8 of `7 *`."""
    for name, value in faults.environment("miscompile", old=r"7 \*", new="8 *").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("clreduce.workarounds.verification.FRESH_RUNS", 1)
    launch = Launch("main", "k", (4,), (4,), (MemoryArgument("out"), Value("int", b"\1\0\0\0")))
    case = Case(
        (Program("main", (TWO_PATHS,)),), (Build("main"), launch), (Buffer("out", "int", 4),)
    )
    options = Options(predicates=["wrong-output"], device="portable", jobs=1)
    given = load(case, options)
    with surveyed(given, options, clreduce.Watcher(), patient=False) as survey:
        tester = RewriteRunner(calibrate(survey.found, given.choices, options).oracle)
        verifier = Verifier(survey.found.attempt.case, tester)

        def verdict(first, second="(at + 1) * 7"):
            text = TWO_PATHS.text.replace("7 * at", first).replace("7 * (at + 1)", second)
            return verifier.verify(lambda case: with_texts(case, {TWO_PATHS: text}))

        assert verdict("at * 6") == Refusal("it changes the outputs on the reference")
        assert "undefined behaviour" in verdict("at * 7 + (INT_MAX + at) * 0").reason
        assert "other data it changes" in verdict("at * 7", "at * 7").reason
        assert verdict("at * 7", "7 * (at + 1)").counterexample
        assert verdict("at * 7").unchecked == []
