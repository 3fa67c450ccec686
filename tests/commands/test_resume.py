"""However a reduction stops, its folder holds a failing case, and can be resumed."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from clreduce import InputError, Options, reduce, resume, verify
from tests.reduction.stops import (
    KERNEL,
    VERSION1,
    Listener,
    contents,
    ctrl_c,
    has_shrunk,
    reduced,
    script,
    stored_result,
)

ONE_JOB = Options(jobs=1)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return reduced(tmp_path_factory.mktemp("unbroken"))


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory):
    return reduced(tmp_path_factory.mktemp("interrupted"), Listener(has_shrunk, ctrl_c))


@pytest.fixture
def moved(interrupted, tmp_path):
    return Path(shutil.copytree(interrupted.out, tmp_path / "là bas"))


def test_ctrl_c_writes_the_report(interrupted):
    assert (interrupted.exit_code, interrupted.stopped_by) == (130, "signal")
    assert stored_result(interrupted.out)["status"] == "interrupted"
    assert "4711" in (interrupted.out / "REPORT.md").read_text()
    assert (interrupted.out / "original/big.cl").read_text() == KERNEL


def test_a_moved_folder_reaches_the_result_of_an_unbroken_run(moved, unbroken):
    result = resume(moved, ONE_JOB)
    assert (result.status, result.tokens_after) == ("reduced", unbroken.tokens_after)
    assert stored_result(moved)["status"] == "reduced"


def test_a_finished_folder_is_left_alone(unbroken):
    before = contents(unbroken.out)
    result = resume(unbroken.out)
    assert (result.status, result.kernel) == ("reduced", unbroken.kernel)
    assert contents(unbroken.out) == before


def test_a_stop_during_the_report_repeats_no_candidate(tmp_path, unbroken):
    stop = Listener(lambda progress: progress.activity == "writing the report", ctrl_c)
    assert reduced(tmp_path, stop).status == "interrupted"
    result = resume(tmp_path / "out", ONE_JOB)
    assert (result.kernel, result.candidates) == (unbroken.kernel, unbroken.candidates)


def test_max_time_writes_the_report(tmp_path):
    result = reduced(tmp_path, max_time=1e-6)
    assert (result.status, result.stopped_by) == ("interrupted", "max-time")
    assert (result.out / "REPORT.md").exists()


def test_a_full_disk_loses_nothing(tmp_path, monkeypatch, unbroken):
    def simulated_full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space", "source", None, "target")

    fill = Listener(has_shrunk, lambda: monkeypatch.setattr(os, "fsync", simulated_full_disk))
    result = reduced(tmp_path, fill)
    assert (result.status, result.stopped_by) == ("interrupted", "disk")
    assert result.message.startswith("No space: target. ")
    assert (result.out / "kernel.cl").read_text() == result.kernel and "4711" in result.kernel
    monkeypatch.undo()
    assert resume(result.out, ONE_JOB).tokens_after == unbroken.tokens_after


def test_a_full_scratch_disk_stops_the_run_and_bars_no_edit(tmp_path, monkeypatch, unbroken):
    full = shutil.disk_usage(tmp_path)._replace(free=0)
    fill = Listener(has_shrunk, lambda: monkeypatch.setattr(shutil, "disk_usage", lambda _: full))
    assert reduced(tmp_path, fill).stopped_by == "disk"
    monkeypatch.undo()
    assert resume(tmp_path / "out", ONE_JOB).tokens_after == unbroken.tokens_after


def test_two_runs_cannot_share_a_folder(tmp_path):
    def intrude():
        assert stored_result(tmp_path / "out")["status"] == "interrupted"
        for job in (lambda: resume(tmp_path / "out"), lambda: reduced(tmp_path)):
            with pytest.raises(InputError, match="Another clreduce"):
                job()
        ctrl_c()

    assert reduced(tmp_path, Listener(lambda progress: True, intrude)).stopped_by == "signal"


def test_an_edit_that_still_fails_is_taken_up_even_in_a_finished_folder(unbroken, tmp_path):
    folder = Path(shutil.copytree(unbroken.out, tmp_path / "copy"))
    (folder / "kernel.cl").write_text("kernel void k4711(int unused) {}")
    result = resume(folder, ONE_JOB)
    assert result.status == "reduced" and "k4711(" in result.kernel
    assert "unused" not in result.kernel


def test_an_edit_that_does_not_fail_is_set_aside(moved):
    (moved / "kernel.cl").write_text("kernel void mine() {}")
    listener = Listener()
    assert "4711" in resume(moved, Options(max_time=1e-6), listener).kernel
    assert "mine" in (moved / "set-aside/kernel.cl").read_text() and "set-aside" in listener.said


def test_a_folder_cannot_start_a_script_by_itself(moved, tmp_path):
    state = json.loads((moved / ".resume/state.json").read_text())
    state["job"]["predicates"] = [script(tmp_path, f"touch {tmp_path}/ran", "planted.sh")]
    (moved / ".resume/state.json").write_text(json.dumps(state))
    with pytest.raises(InputError, match="give it again with --predicate"):
        resume(moved)
    assert not (tmp_path / "ran").exists()
    renamed = Options(predicates=[script(tmp_path, name="new.sh")], max_time=1e-6)
    assert resume(moved, renamed).signature == "script new.sh"


@pytest.mark.parametrize("name", ["REPORT.md", "kernel.cl", ".resume/verdicts", "repro.py"])
def test_a_link_in_a_strangers_folder_is_not_followed(moved, tmp_path, name):
    (tmp_path / "mine").write_text("precious")
    (moved / name).unlink(missing_ok=True)
    (moved / name).symlink_to(tmp_path / "mine")
    for job in (resume, verify):
        with pytest.raises(InputError, match="is a link"):
            job(moved)
    assert (tmp_path / "mine").read_text() == "precious"


def test_of_a_stored_case_just_its_own_files_are_kept_as_the_original(tmp_path):
    files = {
        "case.toml": 'source = "src/big.cl"\nmemory = "char in[]=@in.bin"\n',
        "src/big.cl": f'#include "n.h"\n{KERNEL}',
        "src/n.h": "#define N 1\n",
        "in.bin": "bytes",
    }
    (tmp_path / "case/src").mkdir(parents=True)
    for name, text in (files | {"notes.txt": "private"}).items():
        (tmp_path / "case" / name).write_text(text)
    options = Options(predicates=[script(tmp_path, "true")], out=tmp_path / "out", max_time=1e-6)
    original = reduce(tmp_path / "case", options).out / "original"
    assert contents(original) == {original / name: text.encode() for name, text in files.items()}


def test_where_nothing_fails_the_folder_stays_as_it_was(moved, tmp_path):
    before = contents(moved)
    assert resume(moved, Options(predicates=[script(tmp_path, "false")])).exit_code == 1
    assert contents(moved) == before


def test_a_death_before_the_first_save_traps_nobody(tmp_path):
    (tmp_path / "out/.resume/original").mkdir(parents=True)
    with pytest.raises(InputError, match="run that command again"):
        resume(tmp_path / "out")
    assert reduced(tmp_path, max_time=1e-6).stopped_by == "max-time"


def test_a_death_just_after_the_first_save_resumes_from_the_input(moved):
    for name in ("kernel.cl", "case.toml", "result.json"):
        (moved / name).unlink()
    shutil.rmtree(moved / ".resume/confirmed", ignore_errors=True)
    (moved / "original").rename(moved / ".resume/original")
    assert "twice" in resume(moved, Options(max_time=1e-6)).kernel
    assert (moved / "original/big.cl").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "damaged"),
        ("[]", "damaged"),
        ('{"version": 1, "job": {"identity": 3}}', "damaged"),
        ('{"version": 99}', "newer clreduce"),
    ],
)
def test_a_state_that_cannot_be_read(moved, text, message):
    (moved / ".resume/state.json").write_text(text)
    with pytest.raises(InputError, match=message):
        resume(moved)


@pytest.mark.parametrize(
    "change", [{"predicates": []}, {"rate": {"failures": 1, "runs": 0}}, {"tokens_before": 10**400}]
)
def test_a_state_whose_values_are_out_of_range(moved, change):
    state = json.loads((moved / ".resume/state.json").read_text())
    assert change.keys() <= state["job"].keys()
    state["job"] |= change
    (moved / ".resume/state.json").write_text(json.dumps(state))
    with pytest.raises(InputError, match="damaged"):
        resume(moved)


def test_a_folder_of_version_1(tmp_path):
    """Never regenerate this folder: users have ones like it."""
    folder = shutil.copytree(VERSION1, tmp_path / "old")
    before = stored_result(folder)
    result = resume(folder, ONE_JOB)
    assert result.status == "reduced" and ".hi" in result.kernel
    assert result.tokens_after < before["tokens_after"] and result.candidates > before["candidates"]


def signalled(folder, number, run, times=1, release=False):
    """Starts the command, and signals it while the script's run of that number is under way."""
    (folder / "big.cl").write_text(KERNEL)
    (folder / "hold").touch()
    test = f"""cd '{folder}'; echo >> runs
        [ $(wc -l < runs) -ge {run} ] && [ -e hold ] && touch waiting && sleep 600
        grep -q 4711 "$1" """
    words = ["big.cl", "--predicate", script(folder, test), "--out", "out", "-j1"]
    command = [sys.executable, "-m", "clreduce", *words]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        for _ in range(times):
            while not (folder / "waiting").exists():
                assert process.poll() is None
                time.sleep(0.05)
            (folder / "waiting").unlink()
            children = psutil.Process(process.pid).children(recursive=True)
            if release:
                (folder / "hold").unlink()
            process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    (folder / "hold").unlink(missing_ok=True)
    deadline = time.monotonic() + 60
    while any(map(is_alive, children)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return process.returncode


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_signal_during_calibration_leaves_no_folder(tmp_path):
    assert signalled(tmp_path, signal.SIGINT, run=3) == 130
    assert not (tmp_path / "out").exists()


def test_a_second_sigterm_skips_only_the_report(tmp_path):
    assert signalled(tmp_path, signal.SIGTERM, run=12, times=2) == 130
    assert stored_result(tmp_path / "out")["stopped_by"] == "signal"
    assert "4711" in (tmp_path / "out/kernel.cl").read_text()


def test_kill_9_leaves_a_failing_case_and_no_process(tmp_path, unbroken):
    assert signalled(tmp_path, signal.SIGKILL, run=14) == -9
    assert stored_result(tmp_path / "out")["status"] == "interrupted"
    assert "4711" in (tmp_path / "out/kernel.cl").read_text()
    assert resume(tmp_path / "out", ONE_JOB).tokens_after == unbroken.tokens_after


def test_sigterm_goes_by_its_own_name(tmp_path):
    assert signalled(tmp_path, signal.SIGTERM, run=12, release=True) == 130
    assert "Stopped by SIGTERM." in stored_result(tmp_path / "out")["message"]
