"""A device that stops working mid-run. A script, or a layer over PoCL, simulates that."""

from dataclasses import replace

import pytest

from clreduce import InputError, Options, reduce, resume
from clreduce.commands.starting import started
from clreduce.inputs.loading import load
from clreduce.oracle.oracle import BEHAVES
from clreduce.reduction.health import Health, Trouble
from tests import faults
from tests.reduction.stops import (
    CRASH,
    KERNEL,
    Listener,
    has_shrunk,
    left_at_first_progress,
    reduced,
)


def broken_when_shrunk(folder, exit_code):
    flag = folder / "broken"
    test = f"[ -e '{flag}' ] && exit {exit_code}; grep -q 4711 big.cl"
    result = reduced(folder, Listener(has_shrunk, flag.touch), test)
    flag.unlink()
    assert (result.status, result.stopped_by) == ("interrupted", "device")
    assert "4711" in (result.out / "kernel.cl").read_text()
    return result


def test_when_everything_fails_the_last_confirmed_case_is_kept(tmp_path):
    assert "trivial kernel" in broken_when_shrunk(tmp_path, 0).message


def test_when_nothing_fails_no_progress_is_lost_and_no_edit_is_barred(tmp_path):
    result = broken_when_shrunk(tmp_path, 1)
    assert result.tokens_after < result.tokens_before
    assert resume(result.out, Options(jobs=1)).tokens_after < 20


def test_a_predicate_that_accepts_an_empty_file_is_warned_of_but_not_stopped(tmp_path):
    listener = Listener()
    assert reduced(tmp_path, listener, "true").status == "reduced"
    assert "accepts an empty file" in listener.said


def test_a_driver_that_crashes_on_everything_after_a_resume(tmp_path, monkeypatch):
    def crashes(observation):
        return observation.outcome == "crash"

    def simulate(pattern):
        for name, value in faults.environment("crash", patterns=pattern).items():
            monkeypatch.setenv(name, value)

    simulate("4711")
    (tmp_path / "big.cl").write_text(KERNEL)
    options = Options(predicates=[crashes], device="portable", out=tmp_path / "out", jobs=1)
    left_at_first_progress(reduce, tmp_path / "big.cl", options)
    with pytest.raises(InputError, match="again with --predicate"):
        resume(options.out)
    simulate("kernel")
    result = resume(options.out, options)
    assert result.stopped_by == "device" and "4711" in result.kernel


def test_a_best_case_that_fades_while_the_input_still_fails_is_backed_up_from(
    tmp_path, monkeypatch
):
    """Until the flag is set, any kernel with a digit in it seems to fail."""
    monkeypatch.setattr("clreduce.reduction.health.UNBROKEN_RUN", 3)
    flag = tmp_path / "faded"
    test = f"grep -q 4711 big.cl || {{ [ ! -e '{flag}' ] && grep -q '[0-9];' big.cl; }}"
    listener = Listener(lambda progress: "4711" not in progress.kernel, flag.touch)
    result = reduced(tmp_path, listener, test)
    assert flag.exists()
    assert (result.status, "4711" in result.kernel) == ("reduced", True)


def test_a_device_that_is_lost_stops_the_run_and_keeps_the_case(tmp_path, monkeypatch):
    """Each crash costs a worker, and from some point on no new one can start."""

    def lose_device():
        for name, value in faults.environment("crash", call="clGetDeviceIDs").items():
            monkeypatch.setenv(name, value)

    (tmp_path / "big.cl").write_text(CRASH)
    options = Options(device="portable", out=tmp_path / "out", jobs=1)
    result = reduce(tmp_path / "big.cl", options, Listener(has_shrunk, lose_device))
    assert (result.status, result.stopped_by) == ("interrupted", "device")
    assert ".hi" in (result.out / "kernel.cl").read_text()


def test_a_mode_that_hides_the_failure_gives_way_to_one_that_shows_it(tmp_path, monkeypatch):
    """After calibration, the fast mode is made to lose the simulated fault."""
    for name, value in faults.environment("crash", patterns="4711").items():
        monkeypatch.setenv(name, value)
    (tmp_path / "big.cl").write_text(KERNEL)
    options = Options(predicates=["segfault"], device="portable", out=tmp_path / "out", jobs=1)
    with started(load(tmp_path / "big.cl", options), options, None) as start:
        driver, case, oracle = start.runners.driver, start.confirmed, start.oracle
        health = Health(case, case, None, start.checkpoints.workdir, lambda *_: True)
        assert driver.mode.fork and health.count(BEHAVES, True, case, oracle) is None
        hiding = (*driver.mode.environment, ("OPENCL_FAULT_PATTERN_0", "never"))
        driver.use_mode(replace(driver.mode, environment=hiding))
        assert health.count(BEHAVES, False, case, oracle) is None
        assert health.count(BEHAVES, True, case, oracle) is Trouble.BLIND
        assert driver.mode == driver.safe_mode and oracle.accepts(case)
