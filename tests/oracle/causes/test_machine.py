import resource
from contextlib import contextmanager

import pytest

from clreduce.driver.observation import Observation
from clreduce.driver.pool import Driver
from clreduce.oracle.causes.machine import machine_fault
from tests.oracle.examples import SECONDS, kernel


@contextmanager
def limited(name, amount):
    which = getattr(resource, f"RLIMIT_{name}")
    before = resource.getrlimit(which)
    resource.setrlimit(which, (amount, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(which, before)


def aborted(messages, **rest):
    return Observation("crash", signal="SIGABRT", messages=messages, **rest)


def test_pocl_under_a_limit_on_file_size(pocl):
    with limited("FSIZE", 64 << 10), Driver(pocl.context, 1) as driver:
        seen = driver.run(kernel("*o = 1;"), timeout=SECONDS, fresh=True)
        cause = machine_fault(seen)
    assert "only 64 KiB" in cause


@pytest.mark.parametrize(
    ("name", "amount", "words", "advice"),
    [
        ("AS", 3 << 30, "terminate called after throwing 'std::bad_alloc'", "ulimit -v"),
        ("NOFILE", 200, "LLVM ERROR: Too many open files", "ulimit -n"),
        ("NPROC", 1, "pthread_create: Resource temporarily unavailable", "ulimit -u"),
        ("FSIZE", 1 << 20, "ld terminated with signal 25", "ulimit -f"),
    ],
)
def test_a_simulated_symptom_needs_the_limit_and_the_limit_a_symptom(name, amount, words, advice):
    assert machine_fault(aborted(words)) is None
    with limited(name, amount):
        causes = machine_fault(aborted(words)), machine_fault(aborted("Assertion failed"))
    assert advice in causes[0] and causes[1] is None


@pytest.mark.parametrize("words", ["No space left on device", "dlopen: Permission denied"])
def test_words_alone_excuse_nothing(words):
    assert machine_fault(aborted(words)) is None


def test_a_driver_that_eats_all_memory_is_to_blame():
    assert "SIGKILL" in machine_fault(Observation("crash", signal="SIGKILL", peak_memory=1 << 28))
    assert machine_fault(Observation("crash", signal="SIGKILL", peak_memory=8 << 30)) is None
    with limited("AS", 3 << 30):
        cause = machine_fault(aborted("std::bad_alloc", peak_memory=5 << 29))
    assert cause is None


@pytest.mark.parametrize(
    "seen",
    [
        aborted("Final linking of kernel k failed."),
        Observation("ok", messages="error: linker command failed with exit code 1"),
    ],
)
def test_a_failed_link_is_the_machines_only_without_a_linker(monkeypatch, tmp_path, seen):
    assert machine_fault(seen) is None
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "binutils" in machine_fault(seen)
