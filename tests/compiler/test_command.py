"""The value of --compiler becomes words that work in any folder, and the same words run."""

import shlex

import pytest

from clreduce.driver.compiler.command import command_line, flags_of, is_reduction_of
from clreduce.driver.compiler.parsing import parse_command
from clreduce.errors import InputError
from clreduce.syntax.options import option_macros


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    for name in ("bin", "compile", "my inc"):
        (tmp_path / name).mkdir()
    for name in ("bin/clang", "bin/ocloc", "bin/other", "big.cl", "old.o", "wrap.py"):
        (tmp_path / name).touch(0o755)
    (tmp_path / "flags.rsp").write_bytes(b"\xef\xbb\xbf-O1\r\n-DN=2\r\n")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:/usr/bin")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("typed", "options", "runs"),
    [
        ("clang -c", "", "clang -c K"),
        ("clang -c big.cl -o old.o", "", "clang -c K -o old.o"),
        ("clang -o HERE/old.o -ocompile/x.o {}", "", "clang -o old.o -ox.o K"),
        ("clang -D N=1 -c -cl-std=CL2.0", "-DN=1 -cl-std=CL2.0", "clang -DN=1 -cl-std=CL2.0 -c K"),
        ("clang -I 'my inc' {}", '-I "HERE/my inc"', "clang '-IHERE/my inc' K"),
        ("clang @flags.rsp -Xclang -cl-x {}", "-DN=2", "clang -O1 -DN=2 -Xclang -cl-x K"),
        ("bin/clang --sysroot=compile", "", "HERE/bin/clang --sysroot=HERE/compile K"),
        ("A=1 MY_PATH=bin clang -c", "", "env A=1 MY_PATH=HERE/bin clang -c K"),
        ("clang -opt-record-file=a/b", "", "clang -opt-record-file=a/b K"),
        ("ocloc compile -q -device skl", "", "ocloc compile -device skl -file K"),
        ("ocloc -options '-DA -w' -file {}", "-DA -w", "ocloc -options '-DA -w' -file K"),
        ("other -I wrap.py --in={} '$(id)'", "", "other -I HERE/wrap.py --in=K '$(id)'"),
        ("other '--options=-DA -g' {}", "-DA -g", "other '--options=-DA -g' K"),
    ],
)
def test_what_runs(tmp_path, typed, options, runs):
    typed, options, runs = (text.replace("HERE", str(tmp_path)) for text in (typed, options, runs))
    words, found = parse_command(typed, tmp_path / "big.cl")
    assert (found, command_line(words, found, "K")) == (options, shlex.split(runs))


@pytest.mark.parametrize("body", ['"a b"', "a b", "'c'", '"it\'s"', '"\\n"', "$HOME;`x`"])
def test_a_macro_reaches_the_compiler_and_our_preprocessor_alike(body):
    words, options = parse_command(f"clang {shlex.quote(f'-DS={body}')}")
    assert command_line(words, options, "K") == ["clang", f"-DS={body}", "K"]
    assert option_macros(options) == {"S": body}


def test_options_that_are_added_or_all_gone():
    assert command_line(parse_command("ocloc")[0], "-g", "K")[-2:] == ["-options", "-g"]
    assert command_line(parse_command("ocloc -options -g")[0], "", "K") == ["ocloc", "-file", "K"]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("clan {}", "'clan' is not on PATH"),
        ("./nothing {}", "does not exist"),
        ("./flags.rsp", "not an executable"),
        ("wrap.py", "Write ./wrap.py"),
        ("clang {} 2>&1 | grep x", "not given to a shell"),
        ("clang 'open", "No closing quotation"),
        (" ", "needs a command"),
    ],
)
def test_refusals(typed, cause):
    with pytest.raises(InputError, match=cause):
        parse_command(typed)


def test_which_flags_may_go():
    words = tuple(shlex.split("env -i clang -target x -mllvm -y -MF z -c -g {} -O2"))
    flags = [" ".join(words[flag.start : flag.stop]) for flag in flags_of(words)]
    assert flags == ["-mllvm -y", "-MF z", "-g", "-O2"]


@pytest.mark.parametrize(
    ("stored", "is_covered"),
    [
        ("clang -mllvm -a -g -O3 {}", True),
        ("clang -g {} -O0", True),
        ("clang -a {}", False),
        ("clang -g -fplugin=x.so {}", False),
        ("clang -g -fplugin={options} {}", False),
        ("sh -g {}", False),
    ],
)
def test_a_command_covers_only_its_reductions(stored, is_covered):
    original = tuple(shlex.split("clang -mllvm -a -g -O3 {}"))
    assert is_reduction_of(tuple(stored.split()), original) == is_covered
