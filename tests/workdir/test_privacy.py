"""What is sent holds only the result, and what stays is the user's alone."""

import stat
import zipfile

import numpy as np
import pytest

from clreduce import Options, reduce, resume
from tests import faults
from tests.reduction.stops import Listener, script

MARKER = "zq7secret"
NUMBER = 0x5EC2E7AB
FILES = {
    f"{MARKER}.cl": f"""#include "{MARKER}.h"
#warning {MARKER}
// {MARKER}
typedef struct {MARKER}_tag {{ int {MARKER}_field; }} {MARKER}_type;
constant int {MARKER}_table[] = {{{NUMBER}, 2}};
kernel void {MARKER}_kernel(global int *{MARKER}_in, global int *{MARKER}_out, int {MARKER}_n) {{
  {MARKER}_type {MARKER}_local = {{{MARKER}_helper({MARKER}_in[1]) + {MARKER.upper()}}};
  {MARKER}_label: printf("{MARKER} %d\\n", {MARKER}_table[{MARKER}_n & 1]); /* {MARKER} */
  {MARKER}_out[0] = 4711;
  {MARKER}_out[1] = {MARKER}_local.{MARKER}_field + INT_MAX;
}}
""",
    f"{MARKER}.h": f"int {MARKER}_helper(int {MARKER}) {{ return {MARKER} & 1; }}\n",
    "case.toml": f"""version = 1  # {MARKER}
program = "{MARKER}"
source = "{MARKER}.cl"
options = "-D {MARKER.upper()}=1 -D {MARKER}_unused={MARKER}"
kernel = "{MARKER}_kernel"
global = 1
args = ["int {MARKER}_a[]=@{MARKER}.bin", "int {MARKER}_b[2]", "int={NUMBER}"]
""",
}
SPELLINGS = [MARKER.encode(), b"%d" % NUMBER, b"%x" % NUMBER, np.int32(NUMBER).tobytes()]


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / MARKER).mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    np.arange(NUMBER, NUMBER - 400, -1, dtype=np.int32).tofile(folder / f"{MARKER}.bin")
    for name, value in faults.environment("crash", patterns="4711").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("POCL_OWN_SETTING", MARKER)
    monkeypatch.chdir(folder)
    return folder


def archived(folder):
    with zipfile.ZipFile(folder / "report.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def leaks(folder):
    texts = {name: name.encode() + raw.lower() for name, raw in archived(folder).items()}
    return [(name, each) for name, text in texts.items() for each in SPELLINGS if each in text]


@pytest.mark.parametrize("judged_by", ["segfault", "a script"])
def test_no_marker_is_sent(home, judged_by):
    predicate = script(home, 'grep -q 4711 "$1"', f"{MARKER}.sh")
    predicates = [predicate if judged_by == "a script" else judged_by]
    settings = {"predicates": predicates, "device": "portable", "out": home / "out", "jobs": 1}
    stopped = reduce(home, Options(max_time=1e-6, **settings))
    assert not list(home.rglob("*.zip")) and "still hold your own code" in stopped.message
    assert "Do not send this yet" in (home / "out/REPORT.md").read_text()

    finished = resume(home / "out", Options(jobs=1))
    assert finished.status == "reduced" and leaks(finished.out) == []
    assert "repro/REPORT.md" not in archived(finished.out)
    assert all(name.removeprefix("repro/") in finished.message for name in archived(finished.out))
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [finished.out, *finished.out.rglob("*")]}
    assert modes == {0o600, 0o700}


def test_the_inputs_text_goes_to_the_terminal_only(home):
    (home / "k.cl").write_text(
        f"#warning {MARKER}\nkernel void k(global int *o) {{\n"
        f"  char {MARKER} = {NUMBER}; *o = 4711; *o += INT_MAX;\n}}\n"
    )
    options = Options(device="portable", global_size=[1], args=["int[1]=0"], out="out", jobs=1)
    result = reduce("k.cl", options, listener := Listener())
    report = (result.out / "REPORT.md").read_text().replace(f"SETTING={MARKER}", "")
    assert "undefined behaviour (signed overflow)" in report and "k.cl:3: signed" in listener.said
    assert all(each in listener.said and each not in report for each in (MARKER, str(NUMBER)))


def test_data_that_the_bug_needs_is_named(home):
    def needs_data(seen):
        return any(np.int32([NUMBER, NUMBER - 1]).tobytes() in raw for raw in seen.outputs.values())

    (home / "k.cl").write_text("kernel void k(global int *mine) {}")
    launch = {"global_size": [1], "args": [f"int[]=@{MARKER}.bin"], "device": "oclgrind"}
    result = reduce("k.cl", Options(predicates=[needs_data], out="out", jobs=1, **launch))
    assert "your own data: the contents of a (8 bytes, unchanged)" in result.message
