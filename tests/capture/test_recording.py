"""What the shim records of real applications, and whether it replays to the same bytes."""

import subprocess

import numpy as np
import pytest

from clreduce.capture import native
from clreduce.capture.choice import failing_call, named_calls
from clreduce.capture.history import with_history
from clreduce.capture.listing import listing
from clreduce.capture.recording import read_recording
from clreduce.capture.replay import replay_of
from clreduce.case.arguments.specs import describe
from clreduce.case.memory import SubBuffer
from clreduce.case.steps import Build, Sampler, Write
from clreduce.errors import InputError
from tests.capture.applications import host, outputs_of, recorded, scene


def integers(raw):
    return np.frombuffer(raw, np.int32).tolist()


def last_replay(recording):
    return replay_of(recording, recording.launches[-1:])


def step_names(case):
    return [type(step).__name__ for step in case.steps]


def test_the_shim_compiles_without_warnings_or_opencl_headers(tmp_path):
    sources = sorted(native.SOURCES.glob("*.c"))
    strict = "-Wall", "-Wextra", "-Werror", "-fsyntax-only"
    subprocess.run(["cc", *native.FLAGS, *strict, *sources], check=True, cwd=tmp_path)
    assert not any("<CL/" in file.read_text() for file in native.SOURCES.iterdir())


def test_a_missing_compiler_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CC", "no-such-cc")
    with pytest.raises(InputError, match=r"needs a C compiler.*no-such-cc"):
        native.compiled_shim()


def test_a_library_that_wraps_the_next_definition_still_finds_it(tmp_path, capfd):
    (tmp_path / "wrap.c").write_text(
        "#define _GNU_SOURCE\n#include <dlfcn.h>\n"
        'int getgid(void) { int (*next)(void) = dlsym(RTLD_NEXT, "getgid");'
        "  return next == getgid ? 1 : 55; }"
    )
    compiling = ["cc", "-shared", "-fPIC", "wrap.c", "-o", "wrap.so", "-ldl"]
    subprocess.run(compiling, check=True, cwd=tmp_path)
    after_ours = f'LD_PRELOAD="$LD_PRELOAD:{tmp_path}/wrap.so" id -rg'
    recorded(tmp_path, ["sh", "-c", after_ours])
    assert capfd.readouterr().out == "55\n"


def test_a_program_that_opens_the_loader_keeps_its_output(tmp_path, capfd):
    source = "kernel void k(global int *o, int m) { o[get_global_id(0)] += m * STEP; }"
    recording = recorded(tmp_path, host(tmp_path, source, dlopen=True))
    assert capfd.readouterr() == ("12 22 32 42\n", "")
    assert failing_call(recording) is None
    case = last_replay(recording).case
    assert case.steps[0] == Build("program1", "-DSTEP=2")
    assert [describe(a, case) for a in case.launches[0].arguments] == [
        "int[4]=10,20,30,40",
        "int=1",
    ]


def test_every_kind_of_argument_replays_to_the_same_bytes(tmp_path, capfd):
    recording = recorded(tmp_path, scene("every_argument", platform="portable"))
    assert capfd.readouterr().out == "512 1628\n"
    replay = last_replay(recording)
    case, (launch,) = replay.case, replay.case.launches
    whole, again, part, none, hidden, shape, spare, wide, picture, how, out = launch.arguments
    assert whole == again and none.name is None and spare.size == 4 and launch.offset == (3,)
    assert case.memory_object(part.name) == SubBuffer("part", "whole", 2048, 8)
    assert (shape.type, wide.type) == ("{char,float2}", "ulong")
    assert describe(hidden, case) == "{char,float2}[2]=5,1.0,2.0,7,3.0,4.0"
    assert describe(picture, case).startswith("read_only image2d_t[3,2]:RGBA:FLOAT=0.0,1.0,")
    assert describe(out, case).startswith("write_only float4[1]")
    assert how == Sampler(False, "clamp_to_edge", "nearest")
    outputs = outputs_of(case)
    assert integers(outputs["whole"])[512:514] == [512, 1628]
    assert {name: outputs[name] for name in replay.outputs} == replay.outputs


def test_three_dimensional_images_and_arrays(tmp_path):
    replay = last_replay(recorded(tmp_path, scene("layered_images")))
    shapes = [(image.kind, image.shape) for image in replay.case.memory[1:]]
    assert shapes == [
        ("image3d_t", (2, 3, 4)),
        ("image2d_array_t", (2, 3, 4)),
        ("image1d_array_t", (2, 3)),
    ]
    assert np.frombuffer(outputs_of(replay.case)["out"], np.float32).tolist() == [23, 15, 5]


def test_the_contexts_devices_and_the_one_built_for(tmp_path, monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "basic basic pthread")
    case = last_replay(recorded(tmp_path, scene("second_of_two_devices", platform="portable"))).case
    assert case.context.devices == (2, 0)
    assert case.steps[0].devices == (1,) and case.launches[0].device == 1


def test_headers_outlive_their_temporary_folder(tmp_path):
    case = last_replay(recorded(tmp_path, scene("passing_headers"))).case
    assert [file.name for file in case.programs[0].files] == ["captured.cl", "kernel.cl", "step.h"]
    assert "-I" not in case.steps[0].options
    assert integers(outputs_of(case)["a"]) == [3, 4, 5, 6]


def test_compile_and_link_with_embedded_headers(tmp_path):
    case = last_replay(recorded(tmp_path, scene("compile_and_link"))).case
    assert step_names(case) == ["Compile", "Compile", "Link", "Launch"]
    assert integers(outputs_of(case)["a"]) == [0, 6, 2, 3]


def test_a_binary_has_source_only_if_this_run_built_it(tmp_path):
    case = last_replay(recorded(tmp_path / "1", scene("own_binary", tmp_path / "cache"))).case
    assert step_names(case) == ["Build", "ReloadBinaries", "Launch"]
    assert integers(outputs_of(case)["a"]) == [3, 4, 5, 6]

    recording = recorded(tmp_path / "2", scene("cached_binary", tmp_path / "cache"))
    assert "a binary cannot be captured" in next(listing(recording))
    with pytest.raises(InputError, match="has no source to reduce"):
        last_replay(recording)


@pytest.fixture(scope="module")
def sequence(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("sequence"), scene("sequence"))


def test_a_sequence_has_writes_only_where_the_host_wrote(sequence):
    replays = list(with_history(sequence, sequence.launches[-1]))
    case = replays[-1].case
    assert step_names(case) == ["Build", "Launch", "Launch", "Build", "Write", "Launch"]
    (write,) = (step for step in case.steps if isinstance(step, Write))
    assert integers(write.data.raw) == [11, 7, 13, 14]
    assert integers(outputs_of(case)["a"]) == [9, 5, 11, 12]


def test_calls_are_chosen_by_kernel_and_number(sequence):
    def chosen(kernel=None, launch=None, build=None):
        return [str(call) for call in named_calls(sequence, kernel, launch, build)]

    assert chosen("add") == ["launch 1 (add)", "launch 2 (add)"]
    assert chosen("sub", 1) == chosen(launch=3) == ["launch 3 (sub)"]
    assert chosen(build=2) == ["build 2 (clBuildProgram)"]
    assert "  kernel add of build 1: 2 launches: 1, 2" in listing(sequence)
    with pytest.raises(InputError, match=r"no kernel 'ad'\. It has: add, sub"):
        chosen("ad")
    with pytest.raises(InputError, match=r"no launch 4\. It has 1 to 3"):
        chosen(launch=4)


def test_a_line_that_was_cut_short_spoils_no_other(tmp_path):
    whole = '\n{"id":%d,"process":1,"call":"clCreateKernel","program":"0x1","kernel":"k"}'
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/journal").write_text(whole % 1 + (whole % 2)[:30] + whole % 3)
    assert [call.entry.id for call in read_recording(tmp_path).calls] == [1, 3]


def test_the_oldest_launches_give_way_and_equal_buffers_are_stored_once(tmp_path):
    recording = recorded(tmp_path, scene("many_launches"), disk_limit=1 << 20)
    stored = list(recording.folder.glob("[0-9]*/*"))
    assert sum(file.stat().st_size for file in stored) <= 1 << 20
    assert sum(file.name.endswith("-131072") for file in stored) == 1
    numbers = [launch.number for launch in recording.launches]
    assert 80 < recording.dropped < 95 and numbers == list(range(recording.dropped + 1, 101))
    for launch in recording.launches:
        assert integers(replay_of(recording, [launch]).outputs["state"])[0] == launch.number


def test_builds_only_records_no_launch(tmp_path, capfd):
    recording = recorded(tmp_path, scene("sequence"), builds_only=True, sync=True)
    assert capfd.readouterr().out == "9 5 11 12\n"
    assert [c.name for c in recording.calls if not c.is_query] == [
        "clBuildProgram",
        "clCreateKernel",
    ] * 2
    (creation,) = named_calls(recording, "sub", None, None)
    assert step_names(replay_of(recording, [creation]).case) == ["Build", "CreateKernel"]


def test_threads_and_child_processes(tmp_path):
    recording = recorded(tmp_path, scene("threads_and_children", platform="portable"))
    assert sorted(launch.number for launch in recording.launches) == list(range(1, 41))
    assert len({launch.entry.process for launch in recording.launches}) == 2
    firsts = [integers(replay_of(recording, [c]).outputs["a"])[0] for c in recording.launches]
    assert sorted(firsts) == sorted(n * amount for n in range(1, 11) for amount in range(1, 5))


def test_a_launch_behind_a_user_event_does_not_deadlock(tmp_path, capfd):
    recording = recorded(tmp_path, scene("user_event", platform="portable"), timeout=120)
    assert capfd.readouterr().out == "11 12 13 14\n"
    with pytest.raises(InputError, match="waited for a user event"):
        last_replay(recording)


def test_an_error_that_ends_the_application_is_the_failing_call(tmp_path):
    failing = failing_call(recorded(tmp_path, scene("refused_build")))
    assert (str(failing), failing.status) == ("build 2 (clBuildProgram)", -11)
