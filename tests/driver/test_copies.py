"""What one case can meet of the cases that its worker has run before."""

import time
from dataclasses import replace

from clreduce.case.steps import LocalMemory
from clreduce.driver import worker
from clreduce.driver.devices import select
from clreduce.driver.pool import Driver
from tests.driver.examples import built, launched, numbers, quick_driver

FINE = launched("o[0] = 1;", 1)


def test_a_copy_serves_several_cases_and_a_repeated_run_gets_a_new_one(monkeypatch):
    processes, watch = [], worker.Watch
    monkeypatch.setattr(worker, "Watch", lambda pid, *a: processes.append(pid) or watch(pid, *a))
    with quick_driver() as driver:
        for repeat in (0, 0, 1):
            driver.run(FINE, timeout=30, repeat=repeat)
        driver.use_mode(replace(driver.mode, cases_per_fork=1))
        for _ in range(2):
            driver.run(FINE, timeout=30)
    assert processes[-5] == processes[-4] and len(set(processes[-4:])) == 4


def with_local_memory(body):
    case = launched("", 256)
    launch = replace(case.launches[0], arguments=(*case.launches[0].arguments, LocalMemory(1024)))
    text = f"kernel void k(global int *o, volatile local int *a) {{ {body} }}"
    return built(text, launch, memory=case.memory)


def test_local_memory_starts_as_zeros_as_it_does_in_a_fresh_process(pocl):
    writes = with_local_memory("a[get_global_id(0)] = 7;")
    reads = with_local_memory("o[get_global_id(0)] = a[get_global_id(0)];")
    assert not any(numbers(pocl.run(reads, timeout=30, outputs=True, fresh=True)))
    for _ in range(2):
        pocl.run(writes, timeout=30, outputs=True)
        assert not any(numbers(pocl.run(reads, timeout=30, outputs=True)))


def test_a_run_that_need_not_rebuild_does_not_and_starts_from_new_buffers():
    case = launched("o[0] += __TIME__[6] * 10 + __TIME__[7];", 1)
    with Driver(select("portable"), 1) as driver:
        first = driver.run(case, timeout=30, outputs=True, rebuild=False)
        time.sleep(1.1)
        kept, rebuilt = (driver.run(case, timeout=30, outputs=True, rebuild=b) for b in (0, 1))
    assert numbers(first) == numbers(kept) != numbers(rebuilt)
