"""Reading and writing a case's folder."""

import errno
import os
import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings

from clreduce.case import steps
from clreduce.case.memory import Buffer, Data, Image, SubBuffer
from clreduce.case.model import Case, Context, Expectation, Program
from clreduce.case.storage.store import read_case, write_case
from clreduce.errors import InputError
from clreduce.syntax.source import Mark, Source
from tests.case.strategies import cases

USUAL = """\
version = 1
source = "kernel.cl"
options = "-DN=4"
kernel = "k"
global = [64, 8]
local = [8, 8]
args = ["int out[4]=zeros", "int=3"]
"""


def typed(folder, toml, source="kernel void k(global int *o, int n) {}\n"):
    folder.mkdir(exist_ok=True)
    (folder / "kernel.cl").write_text(source)
    (folder / "case.toml").write_bytes(toml.encode(errors="surrogateescape"))
    return folder


def with_data(text, seed):
    source = Source("big.cl", text, (Mark(0, "inc/a.h", seed),))
    data = Data(bytes([seed]) + bytes(range(256)) * 4)
    memory = Buffer("a", "uchar", 1025, data), Buffer("b", "uchar", 1025, data)
    program = Program("main", (source, Source(f"h{seed}.h", "")))
    return Case((program,), (steps.Build("main", f"-D{seed}"),), memory)


def marks(case):
    return [file.marks for program in case.programs for file in program.files]


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


@settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(cases(), cases())
def test_any_case_replaces_any_other_and_reads_back(first, second):
    with tempfile.TemporaryDirectory() as name:
        for case in first, second:
            write_case(case, Path(name))
            assert read_case(Path(name)) == case
            assert marks(read_case(Path(name))) == marks(case)


def test_the_usual_case_is_written_as_a_person_would_type_it(tmp_path):
    write_case(read_case(typed(tmp_path / "in", USUAL)), tmp_path / "out")
    assert (tmp_path / "out/case.toml").read_text() == USUAL


def test_version_1_stays_readable():
    case = read_case(Path(__file__).parent / "version1")
    assert [[file.name for file in program.files] for program in case.programs] == [
        ["kernel.cl", "scale.h"],
        ["kernel2.cl"],
    ]
    assert case.memory == (
        Buffer("all", "uchar", 8, Data(b"version1"), "read_only"),
        SubBuffer("half", "all", 0, 4),
        Buffer("out", "uchar", 4, "random"),
        Image("picture", "image2d_t", (2, 2), "R", "UNORM_INT8", "range"),
    )
    arguments = (
        *map(steps.MemoryArgument, ("out", "half", "picture", None)),
        steps.Sampler(True, "repeat", "linear"),
        steps.LocalMemory(16),
        steps.Value("{char,uchar2}", b"\1\0\2\3"),
    )
    assert case.steps == (
        steps.Compile("main", "-w", (0,)),
        steps.Build("other"),
        steps.Link("linked", ("main",), "-cl-no-signed-zeros"),
        steps.FetchBinaries("linked"),
        steps.ReloadBinaries("linked"),
        steps.CreateKernel("other", "idle"),
        steps.QueryKernel("linked", "k"),
        steps.Write("out", Data(b"\7\7"), 1),
        steps.Copy("all", "out", 1, 2, 3),
        steps.Launch("linked", "k", (4,), (2,), arguments, (8,), 1),
    )
    assert case.context == Context("Portable Computing Language", "OpenCL 3.0", (2, 0))
    assert case.expectations == (Expectation("out", "uchar", Data(b"\1\2"), 2, 3, 0.5),)
    assert (case.expected_text, case.predicates) == ("done\n", ("wrong-output",))


def test_a_file_as_people_save_and_type_it(tmp_path):
    loose = USUAL.replace("[64, 8]", '"64,8"').replace("version = 1", "# caf\udce9")
    case = read_case(typed(tmp_path / "a 'b' é", "\ufeff" + loose.replace("\n", "\r\n")))
    assert case == read_case(typed(tmp_path / "clean", USUAL) / "case.toml")


def test_a_typed_case_finds_its_headers(tmp_path):
    typed(tmp_path, 'options = "-I inc -w"', "#include <a.h>\n")
    (tmp_path / "inc/deep").mkdir(parents=True)
    (tmp_path / "inc/a.h").write_text('#include "deep/b.h"\n')
    (tmp_path / "inc/deep/b.h").write_text("int b;\n")
    case = read_case(tmp_path)
    assert [file.name for file in case.programs[0].files] == ["kernel.cl", "a.h", "b.h"]
    assert case.steps == (steps.Build("main", "-w"),)


LAUNCH = 'kernel = "k"\nglobal = 4\n'
BUILD = '[[steps]]\ndo = "build"\n[[steps]]\n'


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("version = 3\nnew_key = 1", "format version 3.*Upgrade"),
        ("globl = 4", "Unknown key 'globl'. Did you mean 'global'"),
        ('[context]\nplatfrom = "x"', r"'platfrom' in \[context\]. Did you mean 'platform'"),
        (BUILD + 'do = "lauch"', "number 2. Did you mean 'launch'"),
        ("options = -w", "not valid TOML.*line 1"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("o\0p\0", "UTF-16"),
        ("\n", "It is empty"),
        ("options = 3", "'options' must be text"),
        ('kernel = "k"', "'global' is missing"),
        ('kernel = "k"\nglobal = [4.0]', "'global' must be a list of whole numbers"),
        ('source = "other.cl"', "no source file 'other.cl'"),
        (LAUNCH + BUILD, "'kernel' belongs in one of them"),
        (LAUNCH + "local = 3", "3 does not divide the global 4"),
        (LAUNCH + "local = [2, 2]", "the local size has 2"),
        (LAUNCH + 'args = ["&b"]', "No buffer or image is called 'b'"),
        (LAUNCH + 'args = ["int b[1]", "int b[2]"]', "2 memory objects are called 'b'"),
        (LAUNCH + 'device = 1\n[context]\nplatform = "x"', "no device 1"),
        (LAUNCH + "build_for = 1", "not built for"),
        ('memory = ["int a[1]", "b=&a[2:6]"]', "Bytes 2 to 6 are not a part of 'a'"),
        (f"memory = {[f'char {name}[2000000000]' for name in 'abcde']}", "8 GiB together"),
        ('memory = "int a[200000000]=7"', "512 MiB in all"),
        (LAUNCH + 'args = "local:int[4000000000]"', "limit"),
        ('memory = "int=1"', "is not a buffer"),
        ('memory = "int a[1]"\n[[expect]]\nmemory = "a"\nvalues = "int[2]"', "Bytes 0 to 8"),
        ('[[steps]]\ndo = "fetch-binaries"', "No earlier step builds"),
        ('predicates = ["./run.sh"]', "not a built-in predicate"),
        ('predicates = "check.py:interesting"', "not a built-in predicate"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named(tmp_path, toml, message):
    with pytest.raises(InputError, match=r"case\.toml: .*" + message):
        read_case(typed(tmp_path, toml))


@pytest.mark.parametrize(
    ("toml", "source"),
    [
        ('memory = "char[]=@../outside"', ""),
        ('memory = "char[]=@{outside}"', ""),
        ('memory = "char[]=@link"', ""),
        ('source = "../outside"', ""),
        ('headers = ["link"]', ""),
        ("version = 1", '#include "../outside"\n'),
        ("version = 1", '#include "link"\n'),
        ('options = "-I .."', "#include <outside>\n"),
    ],
)
def test_a_case_cannot_reach_outside_its_folder(tmp_path, toml, source):
    (tmp_path / "outside").write_text("secret\n")
    folder = typed(tmp_path / "case", toml.format(outside=tmp_path / "outside"), source)
    (folder / "link").symlink_to(tmp_path / "outside")
    with pytest.raises(InputError, match="may not reach outside"):
        read_case(folder)


def test_origins_are_dropped_once_the_source_is_edited(tmp_path):
    write_case(with_data("int a;\n", 1), tmp_path)
    (tmp_path / "kernel.cl").write_text("int b;\n")
    assert read_case(tmp_path).programs[0].files[0].origin(0) == ("kernel.cl", 1)


def test_data_is_stored_once_and_not_written_again(tmp_path):
    write_case(with_data("int a;", 1), tmp_path)
    (file,) = (tmp_path / "data").iterdir()
    before = file.stat()
    write_case(with_data("int b;", 1), tmp_path)
    assert (file.stat().st_ino, file.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_only_our_own_stale_files_are_removed(tmp_path):
    write_case(with_data("", 1), tmp_path)
    (stale,) = (tmp_path / "data").iterdir()
    (tmp_path / "data/mine.bin").write_text("mine")
    write_case(with_data("", 2), tmp_path)
    (tmp_path / "h2.h").write_text("edited")
    write_case(with_data("", 3), tmp_path)
    assert not stale.exists()
    assert len(listing(tmp_path / "data")) == 2
    assert sorted(path.name for path in tmp_path.glob("*.h")) == ["h2.h", "h3.h"]


@pytest.mark.parametrize("how", ["killed", "disk full"])
def test_a_write_that_stops_at_any_call_leaves_a_whole_case(tmp_path, monkeypatch, how):
    """Simulated: the folder is copied as it stands at that call, or the call raises ENOSPC."""
    old, new = with_data("int old;", 1), with_data("int new;", 2)
    write_case(old, tmp_path / "old")
    write_case(new, tmp_path / "new")
    seen = set()
    for stop_at in count():
        folder = shutil.copytree(tmp_path / "old", tmp_path / f"{stop_at}")
        left = tmp_path / f"{stop_at}-killed" if how == "killed" else folder
        calls = count()

        def stopping(real, folder=folder, left=left, calls=calls, stop_at=stop_at):
            def call(*arguments, **keywords):
                if next(calls) == stop_at:
                    if left != folder:
                        shutil.copytree(folder, left)
                    raise OSError(errno.ENOSPC, "No space left on device")
                return real(*arguments, **keywords)

            return call

        with monkeypatch.context() as patch, suppress(OSError):
            for name in "fsync", "rename", "replace", "unlink", "rmdir":
                patch.setattr(os, name, stopping(getattr(os, name)))
            write_case(new, folder)
        if next(calls) <= stop_at:
            break
        case = read_case(left)
        assert (case, marks(case)) in [(old, marks(old)), (new, marks(new))]
        assert (left / "kernel.cl").read_text() in ("int old;", "int new;")
        seen.add(case)
        write_case(new, left)
        assert listing(left) == listing(tmp_path / "new")
    assert seen == {old, new}
