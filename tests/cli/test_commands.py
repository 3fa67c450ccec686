"""The command line, as a new user meets it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from clreduce.cli import main
from clreduce.passes.table import PASSES
from tests.reduction.stops import KERNEL, contents, script, stored_result

ROOT = Path(__file__).parents[2]
DOUBLINGS = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(60))
FILES = {
    "big.cl": KERNEL,
    "header.cl": '#include "gone.h"\nkernel void k() {}',
    "empty.cl": "// nothing\n",
    "bomb.cl": f"#define M0 {'x' * 4000};\n{DOUBLINGS}kernel void k() {{ M60 }}",
    "cycle.cl": '#include "cycle.cl"\nkernel void k() {}',
    "nested.cl": f"kernel void k() {{ {'(' * 100_000}1{')' * 100_000}; }}",
    "full/mine.txt": "precious",
}


@pytest.fixture
def clreduce(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, among FILES. Gives the exit code and all that it said."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    (tmp_path / "full").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def run(*words):
        with pytest.raises(SystemExit) as ending:
            main(words)
        return ending.value.code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("gone.cl", "no file or folder 'gone.cl'"),
        ("devcies", "Did you mean `clreduce devices`?"),
        ("header.cl", "gone.h"),
        ("empty.cl", "holds no code"),
        ("big.cl --device nvida --out a/b", "No device matches 'nvida'. Found:"),
        ("big.cl --kernel scael", "scale"),
        ("big.cl --predicate segfalt", "Choose from auto"),
        ("big.cl --predicate error:CL_NONSENSE", "CL_NONSENSE"),
        ("big.cl --predicate log:(", "("),
        ("big.cl --predicate log:[[:digit:]]+", "write \\d"),
        ("big.cl --predicate log:a{99999999999999999999}", "not a regular expression"),
        (f"big.cl --predicate {'x' * 5000}", "Choose from auto"),
        (f"{'x' * 5000}.cl", "no file or folder"),
        ("header.cl -I ~no-such-user", "gone.h"),
        ("full", "use `clreduce batch`"),
        ("big.cl --arg int=1", "parameter"),
        ("big.cl --global 8x", "8x"),
        ("big.cl --jobs 0", "--jobs"),
        ("big.cl --skip-pass nothing", "--list-passes"),
        ("big.cl --out full", "not empty"),
        ("big.cl --out big.cl", "Cannot make the folder"),
        ("bomb.cl", "limit"),
        ("cycle.cl", "limit"),
        ("nested.cl", "limit"),
        ("resume full", "holds no reduction"),
        ("resume gone", "holds no reduction"),
        ("verify big.cl", "holds no reduction"),
        ("batch gone.cl --out new", "Found no input at: gone.cl"),
        ("batch big.cl --out full", "holds no batch"),
        ("batch big.cl --out new --device nvida", "No device matches"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_input_gets_one_message_and_changes_nothing(clreduce, tmp_path, command, message):
    before = set(tmp_path.rglob("*")), contents(tmp_path)
    code, said = clreduce(*command.split())
    assert code == 2 and message in said and said.startswith("clreduce: ")
    assert (set(tmp_path.rglob("*")), contents(tmp_path)) == before


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("--help", "batch"),
        ("big.cl -h", "int[64]=zeros"),
        ("--list-passes", PASSES[-1].name),
        ("--version", "clreduce "),
        ("devices", "Portable Computing Language"),
    ],
)
def test_commands_that_only_inform(clreduce, command, expected):
    code, said = clreduce(*command.split())
    assert code == 0 and expected in said


def test_spellings_of_build_options_and_awkward_paths(clreduce, tmp_path):
    for name in ("mes en-têtes/a.h", "plain/b.h"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(f"#define {name[-3].upper()} 1\n")
    source = "#include <a.h>\n#include <b.h>\nkernel void k(global int *o) { *o = A + B + C + D; }"
    (tmp_path / "l'été 2.cl").write_text(source)
    words = ["-I", "mes en-têtes", "-Iplain", "-DC", "-D", "D=4 * 10", "--device", "PORTABLE"]
    code, said = clreduce("run", "l'été 2.cl", *words, "--arg", "int[1]=zeros", "--global=1")
    assert code == 0 and "o = 43" in said


def test_names_are_kept_and_passes_skipped_on_request(clreduce, tmp_path):
    options = ["--keep-names", "--skip-pass", "Remove_With_Dependants", "-j1", "--out", "a b"]
    code, said = clreduce("big.cl", "--predicate", script(tmp_path), *options)
    assert code == 0 and "void scale(" in said
    assert "remove-with-dependants" not in stored_result(tmp_path / "a b")["passes"]


def test_a_wheel_reduces_with_a_script_where_there_is_no_opencl_device(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "zipfile", "-e", wheel, tmp_path / "site"], check=True)
    (tmp_path / "big.cl").write_text(KERNEL)
    program = f"""
import clreduce.cli, clreduce.driver.devices as devices
assert devices.__file__.startswith({str(tmp_path)!r})
devices.installed_drivers = tuple
clreduce.cli.main()"""
    command = [sys.executable, "-c", program, "big.cl", "--predicate", script(tmp_path)]
    settings = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run(command, cwd=tmp_path, env=settings, check=True)
    assert stored_result(tmp_path / "big-reduced")["tokens_after"] < 20
    assert "4711" in (tmp_path / "big-reduced/REPORT.md").read_text()
