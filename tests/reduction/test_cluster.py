"""A real Dask scheduler, and workers in processes of their own, on the loopback address."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client, LocalCluster

from clreduce import InputError, Options, batch, resume
from clreduce.oracle.controls import TRIES
from clreduce.reduction.cluster.worker import WorkerSettings, check_worker
from clreduce.workdir.folder import Workdir
from tests.reduction.stops import KERNEL, VERSION1, Listener, has_shrunk, reduced, script

# `dask worker` would serve a dashboard on every address.
WORKER = """
import asyncio, sys, distributed
async def serve():
    async with distributed.Worker(
        sys.argv[1], host="127.0.0.1", nthreads=1, dashboard=False, dashboard_address="127.0.0.1:0"
    ) as worker:
        await worker.finished()
asyncio.run(serve())
"""


@pytest.fixture
def cluster(tmp_path_factory):
    """The scheduler, and the workers named `a` and `b`."""
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    local = LocalCluster(n_workers=0, host="127.0.0.1", scheduler_kwargs=scheduler)
    with local, ExitStack() as stack:
        workers = {}
        for name in "ab":
            settings = {
                "NAME": name,
                "DASK_TEMPORARY_DIRECTORY": str(tmp_path_factory.mktemp(name)),
            }
            command = [sys.executable, "-c", WORKER, local.scheduler_address]
            workers[name] = stack.enter_context(
                subprocess.Popen(command, env=os.environ | settings)
            )
            stack.callback(workers[name].kill)
        with Client(local, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
        yield local, workers


def searched(folder, watcher, **options):
    """The kernel on which the search of a real crash ends. The report would add nothing here."""

    def progress(now):
        if now.activity == "confirming":
            sys.exit()
        Listener.progress(watcher, now)

    watcher.progress = progress
    shutil.copytree(VERSION1, folder)
    with pytest.raises(SystemExit):
        resume(folder, Options(**options), watcher)
    return (folder / "kernel.cl").read_text()


def test_workers_that_are_lost_or_unfit_change_nothing(cluster, tmp_path):
    address, workers = cluster[0].scheduler_address, cluster[1]
    listener = Listener(lambda now: now.tokens < 28, workers["a"].kill)
    there = searched(tmp_path / "there", listener, scheduler=address)
    assert "2 of 2 workers" in listener.said and workers["a"].wait() == -9
    assert there == searched(tmp_path / "here", Listener(), jobs=1)

    log, listener = tmp_path / "testers", Listener()
    test = f'echo "$NAME" >> {log}; [ "$NAME" != b ] && grep -q 4711 big.cl'
    reduced(tmp_path, listener, test, scheduler=address, max_time=1e-6)
    assert "0 of 1 workers" in listener.said and log.read_text().count("b") == TRIES

    test = f'echo "$NAME" >> {log}; grep -q 4711 big.cl'
    listener = Listener(lambda now: now.candidates > 5, workers["b"].kill)
    result = reduced(tmp_path, listener, test, scheduler=address, out=tmp_path / "deserted")
    assert result.status == "reduced" and result.tokens_after < 20
    assert "Lost the worker" in listener.said and log.read_text().count("b") > 5


def test_a_worker_on_which_everything_begins_to_fail_is_dismissed(cluster, tmp_path):
    flag = tmp_path / "broken"
    test = f'[ "$NAME" ] && [ -e {flag} ] && exit 0; grep -q 4711 big.cl'
    listener = Listener(has_shrunk, flag.touch)
    result = reduced(tmp_path, listener, test, scheduler=cluster[0].scheduler_address)
    assert "Dismissed the worker" in listener.said
    assert result.status == "reduced" and "4711" in result.kernel and result.tokens_after < 20


def test_a_batch_goes_on_here_when_the_scheduler_is_lost(cluster, tmp_path):
    log, local = tmp_path / "testers", cluster[0]
    test = script(tmp_path, f'echo "$NAME" >> {log}; grep -q 4711 "$1"')
    inputs = [tmp_path / "one.cl", tmp_path / "two.cl"]
    for path in inputs:
        path.write_text(KERNEL)
    options = Options(predicates=[test], out=tmp_path / "out", scheduler=local.scheduler_address)
    listener = Listener(lambda now: now.candidates > 5, local.close)
    (bug,) = batch(inputs, options, listener).bugs
    assert len(bug.inputs) == 2 and bug.tokens < 20
    assert "Lost the scheduler" in listener.said and len(log.read_text().split()) > 5


def test_a_worker_with_another_driver_refuses_the_work():
    job = Workdir(VERSION1).read_state().job
    settings = WorkerSettings("test", job.setup, job.predicates, None, ("another driver",))
    with pytest.raises(InputError, match=r"it has .*PoCL 3\.0"):
        check_worker(settings, job.criteria, None, None)


def test_an_address_that_is_none_leaves_no_folder(tmp_path):
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        reduced(tmp_path, scheduler="pigeon://127.0.0.1")
    assert not (tmp_path / "out").exists()
