"""Children and scratch space are contained, whatever happens to us."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from clreduce.errors import InputError
from clreduce.system import Cancelled, folders, locked, run_command, scratch_folder
from clreduce.system.usage import Stopwatch


def shell(script, cwd, timeout=30, **options):
    return run_command(["sh", "-c", script], cwd, timeout, **options)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_command_gives_its_code_and_output(tmp_path):
    finished = shell("echo $A; ulimit -c >&2; exit 3", tmp_path, environment={"A": "a"})
    assert (finished.returncode, finished.output) == (3, "a\n0\n")


def test_a_command_that_cannot_run_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="must be executable"):
        run_command([tmp_path / "missing"], tmp_path, 1)


def test_a_write_failure_names_the_file():
    with pytest.raises(OSError, match="No space left on device: '/dev/full'"):
        folders.write_bytes(Path("/dev/full"), b"a")


@pytest.mark.parametrize("script", ["sleep 600", "while :; do /bin/true; done", "yes"])
def test_a_command_is_timed_out_and_its_output_capped(tmp_path, script):
    finished = shell(script, tmp_path, 0.2)
    assert finished.returncode is None and len(finished.output) < 2 << 20


def test_the_end_of_a_flood_is_kept(tmp_path):
    output = shell("echo first; yes | head -c 5000000; echo last", tmp_path).output
    assert output.startswith("first\n") and output.endswith("last\n") and len(output) < 2 << 20


def test_a_commands_children_end_with_it(tmp_path):
    pid = int(shell("sleep 600 & echo $!", tmp_path).output)
    eventually(lambda: not psutil.pid_exists(pid) or is_gone(psutil.Process(pid)))


def test_a_command_can_be_cancelled(tmp_path):
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(Cancelled):
        shell("sleep 600", tmp_path, 600, cancel=cancel)


def test_scratch_space_is_bounded_and_removed(monkeypatch):
    monkeypatch.setattr(folders, "SCRATCH_LIMIT", 1000)
    with scratch_folder() as scratch:
        script = "mkdir d; head -c 2000 /dev/zero >d/f; chmod 500 d; sleep 600"
        assert shell(script, scratch, 600).returncode is None
    assert not scratch.exists()


def test_waiting_for_a_cpu_does_not_count():
    spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(3)]
    try:
        for spinner in spinners:
            os.sched_setaffinity(spinner.pid, [min(os.sched_getaffinity(0))])
        stopwatch = Stopwatch(spinners[0].pid)
        for _ in range(10):
            time.sleep(0.05)
            counted = stopwatch.read()
        assert counted <= sum(psutil.Process(spinners[0].pid).cpu_times()[:2]) + 0.02
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def test_a_folder_has_one_holder(tmp_path):
    with locked(tmp_path), pytest.raises(InputError, match="Another clreduce"), locked(tmp_path):
        pass
    with locked(tmp_path):
        assert not list(tmp_path.iterdir())


def test_a_captured_application_does_not_outlive_us(tmp_path):
    command = [sys.executable, "-m", "clreduce", "capture", "--out", "bug", "--", "sh", "-c"]
    with subprocess.Popen([*command, "setsid sleep 600 & touch started; wait"], cwd=tmp_path) as us:
        eventually((tmp_path / "started").exists)
        family = psutil.Process(us.pid).children(recursive=True)
        us.kill()
    assert len(family) >= 3
    eventually(lambda: all(map(is_gone, family)))


VICTIM = """
import sys, threading
from pathlib import Path
from clreduce.system import locked, run_command
from tests.driver.examples import launched, quick_driver

with locked(Path(sys.argv[1])), quick_driver("oclgrind") as driver:
    driver.run(launched(""), timeout=60)
    script = "setsid sleep 600 & env -i sleep 600 & touch $TMPDIR/litter started; wait"
    arguments = (["sh", "-c", script], Path(sys.argv[1]), 600)
    threading.Thread(target=run_command, args=arguments, daemon=True).start()
    driver.run(launched("while (!*(volatile global int *)o);"), timeout=600)
"""


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_us(tmp_path, ending):
    (temporary := tmp_path / "tmp").mkdir()
    victim = subprocess.Popen(
        [sys.executable, "-c", VICTIM, tmp_path],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "TMPDIR": str(temporary)},
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        # A test run in the background inherits a deaf ear for Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        eventually((tmp_path / "started").exists)
        family = psutil.Process(victim.pid).children(recursive=True)
        assert len(family) >= 6
        assert victim.pid not in [os.getpgid(member.pid) for member in family]
    finally:
        os.killpg(victim.pid, ending)
        victim.wait()
    eventually(lambda: all(map(is_gone, family)))
    assert not list(temporary.iterdir())
    with locked(tmp_path):
        pass
