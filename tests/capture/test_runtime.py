"""Applications with shared memory, queues and calls that fail, on Intel's CPU runtime."""

import subprocess
from pathlib import Path

import pytest

from clreduce.capture.application import Settings
from clreduce.capture.replay import replay_of
from clreduce.capture.sequence import audit, sequences
from clreduce.capture.transcript import Transcript, last_commands
from clreduce.case.edit import apply
from clreduce.case.steps import Build, CopyRect, Launch, MemoryArgument
from clreduce.case.storage.store import read_case
from clreduce.commands.capture import Outcome, capture
from clreduce.driver.devices import select
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.passes.experiment.host import remove_options
from clreduce.reproduce import recorded_output
from clreduce.reproduce.recorded import Choice
from clreduce.spirv.tools import assemble
from tests.capture.applications import recorded, runtime
from tests.cli.test_capture import clreduce
from tests.drivers import intel
from tests.faults import environment


@pytest.fixture(scope="module", autouse=True)
def outputs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OCL_ICD_VENDORS", str(intel()))
        with Driver(select("intel"), 1) as driver:
            yield lambda case: driver.run(case, timeout=60, outputs=True).outputs


def captured(out, command=(), settings=None, **choice):
    said = []
    code = capture(out, command, settings or Settings(), Choice(**choice, jobs=1), said.append)
    return code, "\n".join(said)


def simulate(monkeypatch, fault):
    for name, value in environment(fault).items():
        monkeypatch.setenv(name, value)


def whole_sequence(recording):
    (last,) = last_commands(recording)
    (sequence,) = sequences(recording, last, whole=True)
    assert not sequence.race
    return sequence


@pytest.mark.parametrize("kind", ["svm", "svm_fine", "usm_device", "usm_shared"])
def test_pointers_into_shared_memory_replay_alone_and_in_sequence(tmp_path, outputs, kind):
    recording = recorded(tmp_path, runtime("shared", kind))
    replay = replay_of(recording, recording.launches[-1:])
    assert [memory.allocation for memory in replay.case.memory] == [kind]
    assert replay.case.launches[0].arguments[:2] == (
        MemoryArgument("allocation", 20),
        MemoryArgument("allocation", 148),
    )
    assert outputs(replay.case) == replay.outputs
    assert outputs(whole_sequence(recording).case)["to"] == replay.outputs["allocation"]


def test_pointers_inside_the_data_are_refused(tmp_path):
    recording = recorded(tmp_path, runtime("linked_list"))
    with pytest.raises(InputError, match="'n' holds a pointer into shared memory, at byte 0"):
        replay_of(recording, recording.launches)


@pytest.mark.parametrize("waits", [True, False])
def test_every_transfer_replays_to_what_the_application_read(tmp_path, outputs, waits):
    recording = recorded(tmp_path, runtime("transfers", tmp_path / "seen"), waits=waits)
    sequence, found = (
        whole_sequence(recording),
        audit(Transcript(recording, *last_commands(recording))),
    )
    assert found.compared >= (7 if waits else 3) and not found.wrong
    assert len(sequence.seen) == 5 and sequence.seen.items() <= outputs(sequence.case).items()
    assert [*sequence.seen.values()][-1] == (tmp_path / "seen").read_bytes()


def test_a_module_keeps_its_constants(tmp_path, outputs):
    listing = Path(__file__).parents[1] / "case/version2/scale.spvasm"
    (tmp_path / "m.spv").write_bytes(assemble(listing.read_text(), ""))
    recording = recorded(tmp_path, runtime("module", tmp_path / "m.spv"))
    case = replay_of(recording, recording.launches).case
    assert list(outputs(case).values()) == [bytes([42, 0, 0, 0])]


def test_each_call_that_fails_is_named_with_its_rule(tmp_path):
    code, said = captured(tmp_path, runtime("mistakes"))
    assert code == Outcome.NO_CASE and "No call failed" not in said
    for words in (
        "clSetKernelArg(add, 2) returned CL_INVALID_ARG_SIZE. The specification says that it "
        "should: `n` takes 4 bytes, and 8 were given.",
        "`add` has 3 parameters, and index 7 was given",
        "its argument `from` was not set",
        "bytes 1000 to 1100 are not a part of",
        "its source and its target overlap",
        "its size is 0",
        "(clCreateSampler) returned CL_INVALID_VALUE. Whether it should was not checked",
        "The application's own mistake is clSetKernelArg(add, 2)",
    ):
        assert words in said


def test_a_launch_that_nobody_waits_for_is_named_if_it_never_ends(tmp_path, monkeypatch):
    monkeypatch.setattr("clreduce.reproduce.recorded.REPLAY_SECONDS", 0.5)
    _, said = captured(tmp_path, runtime("endless"), Settings(timeout=3, waits=False))
    assert "The case is launch 1 (spin), which never finished." in said
    assert "did not fail" not in said


def test_a_search_that_checks_nothing_says_so(tmp_path):
    code, said = captured(tmp_path, runtime("linked_list"), wrong_output=True)
    assert code == Outcome.NOTHING_CHECKED == 3 and "Found no launch" not in said
    assert "Of 1 launch: 0 checked, 1 skipped, 0 undefined." in said
    assert "1 skipped, such as launch 1 (follow): its argument 'n' holds a pointer" in said


def test_a_stopped_search_goes_on_where_it_was(tmp_path, monkeypatch):
    check, checked = recorded_output._Checker.launch, []

    def stopping(checker, call):
        checked.append(call.number)
        if checked == [1, 2]:
            raise KeyboardInterrupt
        return check(checker, call)

    monkeypatch.setattr(recorded_output._Checker, "launch", stopping)
    with pytest.raises(KeyboardInterrupt):
        captured(tmp_path, runtime("shared", "svm"), wrong_output=True)
    code, said = captured(tmp_path, wrong_output=True)
    assert checked == [1, 2, 2] and code == Outcome.NO_CASE
    assert "Of 2 launches: 2 checked, 0 skipped, 0 undefined." in said


def test_a_simulated_fault_under_usm_keeps_its_pointer(tmp_path, monkeypatch):
    simulate(monkeypatch, "usm")
    code, _ = captured(tmp_path, runtime("shared", "usm_device"), wrong_output=True)
    case = read_case(tmp_path)
    assert code == 0 and case.predicates == ("wrong-output",) and case.application == "runtime"
    assert case.memory[0].allocation == "usm_device" and case.launches[0].arguments[0].offset


def test_a_simulated_fault_between_two_queues_ends_as_two_steps(tmp_path, monkeypatch):
    simulate(monkeypatch, "rect")
    _, said = captured(tmp_path / "bug", runtime("tiles"), wrong_output=True)
    assert "other bytes at launch 58 (add) than its transfers give" in said
    clreduce("bug", "--out", "result", "--jobs", "1", cwd=tmp_path)
    first, copy = (case := read_case(tmp_path / "result")).steps
    assert isinstance(copy, CopyRect) and not isinstance(first, Build | Launch)
    assert copy.wait == (first.event,) == ("event1",) and copy.queue != first.queue
    assert sum(memory.count for memory in case.memory) <= 8
    report = (tmp_path / "result/REPORT.md").read_text()
    assert report.startswith("# Wrong results from clEnqueueCopyBufferRect without any kernel, af")
    assert "It was captured from `runtime`." in report and "## Kernel" not in report
    subprocess.run(["cc", "repro.c", "-lOpenCL"], cwd=tmp_path / "result", check=True)
    assert subprocess.run([tmp_path / "result/a.out"]).returncode == 1
    monkeypatch.delenv("OPENCL_LAYERS")
    assert subprocess.run([tmp_path / "result/a.out"]).returncode == 0


def test_a_build_that_fails_by_its_quoted_folder_keeps_it(tmp_path, monkeypatch):
    """A real bug of the embedded PoCL, which the application gets for lack of any other driver."""
    (tmp_path / "none").mkdir()
    (tmp_path / "step.h").write_text("#define STEP 1\n")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path / "none"))
    _, said = captured(tmp_path / "bug", runtime("including", f'-I"{tmp_path}"', platform=""))
    assert "gets the embedded ones" in said and "Portable Computing Language" in said
    assert "'step.h' file not found" in said and "the application's own -I options" in said
    (build,) = read_case(tmp_path / "bug").steps
    assert build.options == f'-I"{build.headers_in}"' and build.headers_in.startswith("include/")
    assert (tmp_path / "bug" / build.headers_in / "step.h").is_file()
    # Without its option the build would fail too, and by our own fault.
    case = read_case(tmp_path / "bug")
    assert apply(case, [next(remove_options(case))]).steps == (Build("program1"),)
