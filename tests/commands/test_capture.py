"""The capture job chooses the right call of a recording, or says why it cannot."""

from contextlib import suppress

import psutil
import pytest

from clreduce.capture.application import Settings, parse_size
from clreduce.case.storage.store import read_case
from clreduce.commands.capture import capture
from clreduce.errors import InputError
from clreduce.reproduce import recorded
from clreduce.reproduce.recorded import Choice
from tests.capture.applications import interrupted_when_launching, scene


def captured(out, command=(), settings=None, **choice):
    said = []
    code = capture(out, command, settings or Settings(), Choice(**choice), said.append)
    return None if code else read_case(out), "\n".join(said)


def test_a_normal_end_lists_the_calls_and_the_choice_can_be_made_later(tmp_path):
    case, said = captured(tmp_path, scene("sequence"))
    assert "ended normally" in said and "kernel add of build 1: 2 launches: 1, 2" in said
    assert [launch.kernel for launch in case.launches] == ["sub"]

    case, _ = captured(tmp_path, kernel="add", launch=2)
    assert case.launches[0].arguments[1].raw == (10).to_bytes(4, "little")
    case, _ = captured(tmp_path, build=1)
    assert not case.launches and "void add" in case.programs[0].files[0].text

    case, said = captured(tmp_path, wrong_output=True)
    assert case is None and "Found no launch with wrong output" in said
    with pytest.raises(InputError, match="is not empty"):
        captured(tmp_path, scene("sequence"))


def test_a_crash_of_the_application_itself_is_not_blamed_on_the_driver(tmp_path):
    _, said = captured(tmp_path, scene("own_crash"))
    assert "ended with SIGSEGV" in said and "Replayed, it did not fail" in said


def test_a_hang_that_needs_an_earlier_launch_keeps_it(tmp_path, monkeypatch):
    monkeypatch.setattr(recorded, "REPLAY_SECONDS", 2)
    with interrupted_when_launching(tmp_path / "out", 2):
        case, said = captured(tmp_path / "out", scene("second_time_endless"))
    assert "stopped by Ctrl-C" in said and "launch 2 (twice), which never returned" in said
    assert len(case.launches) == 2


def test_timeout_ends_the_application_and_its_children(tmp_path):
    mark = tmp_path / "child"
    command = ["sh", "-c", 'sleep 600 & echo $! > "$0"; wait', str(mark)]
    case, said = captured(tmp_path / "out", command, Settings(timeout=1))
    assert case is None and "stopped by --timeout" in said and "built no OpenCL program" in said
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int(mark.read_text()))
        psutil.wait_procs([child], timeout=1)
        assert child.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("command", "choice", "message"),
    [
        ((), {}, "holds no recording"),
        (["./no-such-app"], {}, "missing or not executable"),
        (["true"], {"build": 1, "launch": 1}, "--build chooses by itself"),
        (["true"], {"wrong_output": True, "reference": "nvida"}, "No device matches"),
    ],
)
def test_bad_usage_leaves_nothing_in_the_way(tmp_path, command, choice, message):
    with pytest.raises(InputError, match=message):
        captured(tmp_path, command, **choice)
    assert not list(tmp_path.iterdir())


def test_sizes_as_people_type_them():
    assert parse_size("500M") == parse_size(" 500 mb") == 500 << 20
    assert parse_size("1.5GiB") == 3 << 29
    with pytest.raises(InputError, match="with a unit"):
        parse_size("500")


def test_choosing_again_keeps_an_edited_kernel(tmp_path):
    captured(tmp_path, scene("sequence"))
    (tmp_path / "kernel.cl").write_text("mine")
    _, said = captured(tmp_path, launch=1)
    assert (tmp_path / "set-aside/kernel.cl").read_text() == "mine" and "set-aside" in said
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))
