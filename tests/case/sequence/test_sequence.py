"""Host sequences: their rules, and that real drivers and both host programs meet the model."""

import random
import shutil
import struct
from dataclasses import replace
from pathlib import Path

import pytest

from clreduce.case.check import check
from clreduce.case.edit import Change, Edit, Remove, apply
from clreduce.case.memory import Data, allocation_of
from clreduce.case.model import Expectation
from clreduce.case.order import rank
from clreduce.case.sequence.ordering import flaws
from clreduce.case.steps import Map, Unmap
from clreduce.case.storage.store import read_case, write_case
from clreduce.driver.devices import select
from clreduce.driver.observation import Observation
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.oracle.checkers.oclgrind.runner import Checks, Oclgrind
from clreduce.oracle.compare.comparison import differences
from clreduce.oracle.compare.tolerance import Tolerance
from clreduce.passes.experiment import sequence, sharing
from clreduce.report.document.evidence import host_calls
from clreduce.report.hosts.confirm import run_host
from tests.drivers import intel
from tests.report.examples import failure

FOLDER = Path(__file__).parents[1] / "version2"
CASE = read_case(FOLDER)
HEAD = """version = 2
memory = ["int a[8]", "int b[8]", "host int h[8]", "svm int s[8]", "image2d_t i[2,2]:R:UNORM_INT8"]
queues = ["q", "loose:out_of_order"]
steps = [{do = "build"},
"""
FILL = 'do = "fill", memory = "a", pattern = "int[]=1", size = 8, blocking = false'
READ = 'do = "copy", source = "a", target = "h", size = 8'
MAP = 'do = "map", memory = "a", size = 8'
STORE = 'do = "store", memory = "a", data = "int[]=1"'
RECT = 'do = "copy-rect", source = "a", target = "a", region = [4, 3, 1]'
RECT += ", source_pitches = [8, 0], target_pitches = [8, 0]"
LAUNCH = 'do = "launch", kernel = "add", global = 1'


def with_usm(case, coarse):
    kinds = {"svm": coarse, "svm_fine": "usm_host"}
    memory = (
        replace(m, allocation=kinds[m.allocation]) if allocation_of(m) in kinds else m
        for m in case.memory
    )
    steps = (s for s in case.steps if not (isinstance(s, Map | Unmap) and s.memory == "coarse"))
    return apply(replace(case, memory=tuple(memory), steps=tuple(steps)), [])


@pytest.fixture(scope="module")
def right():
    with Oclgrind(1) as oclgrind:

        def right(case):
            simulation = oclgrind.run(case, Checks.ALL, 60, None)
            assert simulation.clean, simulation
            return simulation.observation.outputs

        yield right


@pytest.fixture(scope="module")
def device():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OCL_ICD_VENDORS", str(intel()))
        with Driver(select("intel"), 1) as driver:
            yield driver


def test_it_is_stored_as_it_was_read(tmp_path):
    write_case(CASE, tmp_path)
    assert read_case(tmp_path) == CASE
    assert (tmp_path / "case.toml").read_text().startswith("version = 2\n")
    write_case(read_case(FOLDER.with_name("version1")), tmp_path)
    assert (tmp_path / "case.toml").read_text().startswith("version = 1\n")


def test_the_model_gives_what_the_specification_says(right):
    ints = {name: list(memoryview(raw).cast("i")) for name, raw in right(CASE).items()}
    assert ints["b"][12:20] == [5, 6, 0, 9, 10, 0, 13, 14]
    assert ints["b"][48:53] == [5, 6, 5, 6, 0]
    assert ints["coarse"][31:37] == [31, 232, 233, 234, 235, 36]
    assert ints["fine"][:9] == [9, 3, 3, 3, 3, 3, 3, 3, 232]
    assert right(CASE)["picture"][36:44] == b"\xff\0\xff\0" * 2


def test_a_real_driver_meets_the_model_in_any_part_of_the_sequence(right, device):
    chance = random.Random(1)
    cases = [CASE, with_usm(CASE, "usm_device"), with_usm(CASE, "usm_shared")]
    for whole in cases[:2] * 5:
        gone = chance.sample(range(1, len(whole.steps)), chance.randrange(25))
        cases.append(apply(whole, [Edit.of(Change(("steps", n), Remove)) for n in gone]))
    for case in cases:
        check(case)
        seen, expected = device.run(case, timeout=60, outputs=True), right(case)
        assert seen.outcome == "ok", seen
        assert seen.outputs == {name: expected[name] for name in seen.outputs}
        assert set(expected) - set(seen.outputs) <= {"gone"}


@pytest.mark.parametrize("program", ["repro.c", "repro.py"])
@pytest.mark.parametrize("case", [CASE, with_usm(CASE, "usm_device")], ids=["svm", "usm"])
def test_the_host_programs_meet_the_model(right, device, case, program, monkeypatch):
    monkeypatch.setenv("CC", "cc -std=c99 -Wall -Wextra -Werror")
    values = (Expectation(name, "uchar", Data(raw)) for name, raw in right(case).items())
    case = replace(case, expectations=tuple(each for each in values if each.memory != "gone"))
    result = run_host(case, failure("wrong-output"), "intel", program)
    assert (result.program, result.returncode) == (program, 0), result
    assert result.output.endswith("PASS\n")


def test_a_module_is_stored_and_run_with_its_constants(device, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "cc -std=c99 -Wall -Wextra -Werror")
    case = read_case(FOLDER / "module.toml")
    write_case(case, tmp_path)
    assert read_case(tmp_path) == case and "OpIMul" in (tmp_path / "kernel.spvasm").read_text()
    assert device.run(case, timeout=60, outputs=True).outputs == {"o": bytes([42, 0, 0, 0])}
    for program in "repro.c", "repro.py":
        result = run_host(case, failure("wrong-output"), "intel", program)
        assert (result.program, result.returncode) == (program, 0), result
        assert "expected 42, actual 42" in result.output


def test_each_pass_offers_legal_and_simpler_cases():
    passes = [sequence.run_in_order, sequence.simplify_queues, sequence.simplify_commands]
    passes += [sequence.fold_transfers, sequence.shrink_transfers]
    for offers in *passes, sharing.use_plain_buffers, sharing.shrink_offsets:
        candidates = [apply(CASE, [edit]) for edit in offers(CASE)]
        assert any(rank(each) < rank(CASE) for each in candidates), offers
        assert not any(map(flaws, candidates))


def test_the_report_names_each_call():
    memory, *lines = host_calls(CASE)
    assert "`svm int coarse[64]=range`" in memory
    assert lines[2].startswith("`clEnqueueCopyBufferRect` from `a` to `b`, region (8, 3, 2)")
    assert lines[2].endswith(
        "on the queue `side`, after `written`, with the event `copied`, without waiting for it"
    )


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        ([FILL, READ], None),
        ([FILL, READ + ', queue = "q"'], "Steps 2 and 3 race for 'a'"),
        ([FILL + ', event = "e"', READ + ', queue = "q", wait = "e"'], None),
        ([FILL + ', queue = "loose"', READ + ', queue = "loose"'], "race for 'a'"),
        ([FILL + ', queue = "loose"', READ + ', queue = "loose", source_offset = 8'], None),
        ([FILL, READ + ', queue = "q", source_offset = 8'], "race for 'a'"),
        ([FILL, 'do = "finish"', READ + ', queue = "q"'], None),
        ([READ + ", blocking = false", LAUNCH + ', queue = "q", args = ["&b", "&a"]'], None),
        ([READ + ", blocking = false", LAUNCH + ', queue = "q", args = ["&a", "&b"]'], "race"),
        ([READ + ', wait = "e"'], "No earlier command has the event 'e'"),
        ([READ + ', wait = "e"', 'do = "set-event", event = "e"'], "only a later step sets"),
        ([MAP, READ], "'a' is still mapped"),
        ([MAP + ', access = "read"', READ], None),
        ([MAP + ', access = "read"', STORE], "not mapped for that"),
        ([MAP + ", blocking = false", STORE], "race for 'a'"),
        ([MAP + ', access = "write_invalidate"'], "needs a store of all its bytes"),
        (['do = "unmap", memory = "a"'], "not mapped at byte 0"),
        ([FILL, 'do = "release", memory = "a"'], None),
        (['do = "release", memory = "a"', READ], "'a' was released before"),
        ([FILL.replace('"a"', '"s"'), 'do = "release", memory = "s"'], "race for 's'"),
        ([FILL + ', queue = "q"', 'do = "release-queue", queue = "q"'], "nothing waits"),
        ([RECT + ", target_origin = [4, 0, 0]"], None),
        ([RECT + ", target_origin = [2, 0, 0]"], "source and its target overlap"),
        ([RECT + ", target_origin = [4, 2, 0]"], "Bytes 20 to 40 are not a part of 'a'"),
        ([RECT + ", target_origin = [4]"], "three numbers"),
        ([FILL + ", offset = 2"], "divides its size and its offset"),
        (['do = "fill-image", memory = "i", color = "float[4]=0.5", region = [1, 1, 1]'], "exact"),
        ([LAUNCH + ', args = ["&a[4:]", "&b"]'], "Only shared memory has pointers"),
        ([LAUNCH + ', args = ["&s[32:]", "&b"]'], "Byte 32 is not in 's'"),
        ([LAUNCH + ', args = ["&h", "&b"]'], "a kernel cannot reach"),
        ([READ + ', queue = "typo"'], "List the queue 'typo'"),
    ],
)
def test_the_rules(tmp_path, steps, problem):
    shutil.copy(FOLDER / "kernel.cl", tmp_path)
    (tmp_path / "case.toml").write_text(HEAD + "".join(f"{{{step}}},\n" for step in steps) + "]")
    if problem is None:
        assert len(read_case(tmp_path).steps) == len(steps) + 1
    else:
        with pytest.raises(InputError, match=problem):
            read_case(tmp_path)


def test_each_pointer_into_an_allocation_has_its_own_type(tmp_path):
    (tmp_path / "kernel.cl").write_text("kernel void k(global int *n, global float *x) {}")
    (tmp_path / "case.toml").write_text(
        'version = 2\nmemory = ["svm uchar all[14]=zeros"]\n'
        'kernel = "k"\nglobal = 1\nargs = ["&all[4:]", "&all[8:]"]'
    )
    case = read_case(tmp_path)

    def differing(n, x):
        right = Observation("ok", outputs={"all": struct.pack("4xif2x", 5, 1.0)})
        seen = Observation("ok", outputs={"all": struct.pack("4xif2x", n, x)})
        return [each.actual for each in differences(case, right, seen, Tolerance())]

    assert (differing(5, 1 + 2**-23), differing(6, 1), differing(5, 2)) == ([], ["6"], ["2.0"])
    split = apply(case, [next(sharing.use_plain_buffers(case))])
    assert [(m.type, m.allocation) for m in split.memory] == [
        ("int", "buffer"),
        ("float", "buffer"),
    ]
