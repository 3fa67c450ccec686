"""A simulated driver aborts on its first run, and segfaults on all later ones."""

import pytest

from clreduce import Options, Watcher
from clreduce.commands.starting import started
from clreduce.driver.pool import Driver
from clreduce.inputs.loading import load
from tests import faults
from tests.reduction.stops import KERNEL


@pytest.mark.parametrize("predicate", ["auto", "crash"])
def test_the_usual_crash_is_pinned_and_not_the_first(tmp_path, monkeypatch, predicate):
    def simulate(how):
        for name, value in faults.environment("crash", patterns="4711", how=how).items():
            monkeypatch.setenv(name, value)

    class Changer(Watcher):
        def say(self, message):
            said.append(message)
            simulate("segfault")

    # A worker that is started ahead would keep the first fault.
    monkeypatch.setattr(Driver, "prepare_for", lambda *_: None)
    said = []
    simulate("abort")
    (tmp_path / "big.cl").write_text(KERNEL)
    options = Options(predicates=[predicate], device="portable", out=tmp_path / "out", jobs=1)
    with started(load(tmp_path / "big.cl", options), options, Changer()) as start:
        job = start.checkpoints.state.job
    assert "SIGABRT" in said[0] and "another way" in said[1]
    assert (job.criteria.signatures[0].detail, job.criteria.repeats.rate) == ("SIGSEGV", 1)
