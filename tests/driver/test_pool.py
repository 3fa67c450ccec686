"""Real crashes and hangs, and a pool that survives them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from clreduce.driver.devices import select
from clreduce.driver.pool import Cancelled, Driver
from clreduce.errors import DeviceError, InputError
from clreduce.oracle.signature import same_run
from clreduce.reduction.modes import try_faster_modes
from tests.driver.examples import built, example, launched, numbers
from tests.faults import environment

FINE = launched("o[0] = 1;", 1)
ENDLESS = launched("while (!*(volatile global int *)o);", 1)
EMPTY = built("kernel void k() {}")


@pytest.mark.parametrize(
    ("name", "size", "call"),
    [
        ("swizzle-hi-of-vec3", "big", "clBuildProgram"),
        ("switch-local-pointers", "minimal", "clEnqueueNDRangeKernel"),
    ],
)
def test_a_real_crash_is_the_same_cold_and_tuned(pocl, name, size, call):
    cold = pocl.run(example(name, size), timeout=30, fresh=True)
    assert (cold.outcome, cold.signal, cold.call) == ("crash", "SIGSEGV", call)
    assert all(frame.library.startswith("libpocl") for frame in cold.frames[:4])
    assert same_run(cold, pocl.run(example(name, size), timeout=30))


@pytest.mark.parametrize("name", ["full-switch-before-barrier", "return-after-optional-barrier"])
def test_real_miscompiles_survive_tuning(pocl, oclgrind, name):
    case = example(name, "minimal")
    wrong, right = (driver.run(case, timeout=30, outputs=True) for driver in (pocl, oclgrind))
    assert wrong.outcome == right.outcome == "ok"
    assert wrong.outputs != right.outputs


def test_frames_tell_a_compilers_hang_from_a_kernels(pocl):
    def stopped_ever_later(case):
        """However slow the machine, one of these limits comes after all the work that ends."""
        return (pocl.run(case, timeout=0.5 * 2**doublings) for doublings in range(8))

    blowup = stopped_ever_later(example("optional-barriers-blowup", "minimal"))
    compiler = next(seen for seen in blowup if seen.call == "clEnqueueNDRangeKernel")
    kernel = next(
        seen for seen in stopped_ever_later(ENDLESS) if seen.frames[:1] and seen.frames[0].in_kernel
    )
    assert compiler.outcome == kernel.outcome == "hang"
    assert compiler.frames and not any(frame.in_kernel for frame in compiler.frames)


def test_an_overflow_on_a_drivers_thread_has_frames_and_the_worker_is_replaced():
    deep = launched("volatile int a[1 << 24]; for (int i = 1 << 24; i--;) a[i] = i;", 1)
    with Driver(select("portable"), 1) as driver:
        seen = driver.run(deep, timeout=30)
        assert (seen.signal, seen.frames[0].in_kernel) == ("SIGSEGV", True)
        assert numbers(driver.run(FINE, timeout=30, outputs=True)) == [1]
        assert driver.runs == 2


def test_an_abort_in_the_first_build_has_frames_despite_llvms_handlers(pocl):
    aborting = built("#pragma clang __debug llvm_fatal_error")
    cold, tuned = (pocl.run(aborting, timeout=30, fresh=fresh) for fresh in (True, False))
    assert cold.signal == "SIGABRT" and "LLVM ERROR" in cold.messages
    assert cold.frames and same_run(cold, tuned)


def test_kernels_may_still_divide_by_zero(pocl):
    assert pocl.run(launched("o[0] = o[1] / o[2];"), timeout=30).outcome == "ok"


def test_a_way_that_shows_something_else_is_not_kept():
    with Driver(select("portable"), 1) as driver:
        seen = driver.run(built("wrong"), timeout=30)
        assert not try_faster_modes(driver, EMPTY, seen, 30)
        assert driver.mode == driver.safe_mode


def test_threads_get_their_own_results(pocl):
    def run(n):
        return numbers(pocl.run(launched(f"*o = {n};", 1), timeout=30, outputs=True))

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(run, range(6))) == [[n] for n in range(6)]


def start_endless_run(threads, driver, **options):
    """Returns once the driver's only worker has begun the case."""
    running = threads.submit(driver.run, ENDLESS, timeout=600, **options)
    while not running.done() and not any(worker.runs for worker in driver._busy.copy()):
        time.sleep(0.01)
    return running


def test_a_cancelled_run_leaves_the_driver_usable():
    cancel = threading.Event()
    with ThreadPoolExecutor(1) as threads, Driver(select("oclgrind"), 1) as driver:
        running = start_endless_run(threads, driver, cancel=cancel)
        cancel.set()
        with pytest.raises(Cancelled):
            running.result()
        assert numbers(driver.run(FINE, timeout=30, outputs=True)) == [1]
        assert driver.runs == 2


def test_closing_ends_the_runs_under_way():
    with ThreadPoolExecutor(1) as threads:
        with Driver(select("oclgrind"), 1) as driver:
            running = start_endless_run(threads, driver)
        with pytest.raises(Cancelled):
            running.result()
        assert driver.runs == 1


@pytest.mark.parametrize(
    ("how", "outcome", "signal", "symbol"),
    [
        ("abort", "crash", "SIGABRT", "simulated_failure"),
        ("overflow", "crash", "SIGSEGV", "simulated_recursion"),
        ("exit", "crash", "exit 1", None),
        ("sleep", "hang", "", None),
        ("flood", "hang", "", None),
        ("memory", "memory", "", None),
    ],
)
def test_simulated_failures_are_contained(how, outcome, signal, symbol):
    # With no pattern, the warm-up would fail too. A fresh process has none.
    with Driver(select("portable"), 1, environment("crash", how=how)) as driver:
        timeout = 0.3 if outcome == "hang" else 30
        seen = driver.run(EMPTY, timeout=timeout, memory=300 << 20, fresh=True)
    assert (seen.outcome, seen.signal, seen.call) == (outcome, signal, "clBuildProgram")
    assert symbol is None or symbol in [frame.symbol for frame in seen.frames]
    assert len(seen.messages) < 2 << 20


def test_a_cases_own_buffers_do_not_count_against_the_memory_limit(pocl):
    large = replace(FINE, memory=(replace(FINE.memory[0], count=50 << 20, contents="ones"),))
    assert pocl.run(large, timeout=60, memory=400 << 20, fresh=True).outcome == "ok"


def test_a_driver_that_fails_on_every_program_fails_on_the_case():
    with Driver(select("portable"), 1, environment("crash")) as driver:
        assert driver.run(EMPTY, timeout=30).outcome == "crash"


def test_a_worker_that_cannot_start_says_why():
    fault = environment("crash", call="clGetDeviceIDs", how="abort")
    with Driver(select("portable"), 1, fault) as driver, pytest.raises(DeviceError) as raised:
        driver.run(EMPTY, timeout=30)
    assert "cannot start (SIGABRT: Simulated assertion failed)" in str(raised.value)


def test_a_missing_device_is_named(oclgrind):
    with pytest.raises(InputError, match="no device 3"):
        oclgrind.run(replace(FINE, context=replace(oclgrind.context, devices=(3,))), timeout=30)


def test_a_missing_linker_is_named(tmp_path):
    with (
        Driver(select("portable"), 1, {"PATH": str(tmp_path)}) as driver,
        pytest.raises(InputError, match="linker `ld`"),
    ):
        driver.run(FINE, timeout=30, fresh=True)
