"""Every public name, used as the manual of release 327e591 shows it."""

import json
from pathlib import Path

import pytest

import clreduce
from tests.reduction.stops import script

SOURCE = "#warning vectorizer\nkernel void k(global int *o) { *o = N; }\n"


class Follower(clreduce.Watcher):
    def __init__(self):
        self.messages, self.steps = [], []

    def say(self, message):
        self.messages.append(message)

    def progress(self, progress):
        self.steps.append(progress)


@pytest.fixture(autouse=True)
def big(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("big.cl").write_text(SOURCE)


def test_reduce_resume_and_verify():
    predicates = [lambda seen: "vectorizer" in seen.log]
    settings = {"device": "oclgrind", "options": "-D N=1", "max_time": 1e-6, "jobs": 1}
    options, watcher = clreduce.Options(predicates=predicates, out="bug", **settings), Follower()
    stopped = clreduce.reduce("big.cl", options, watcher)
    assert (stopped.status, stopped.stopped_by, stopped.exit_code) == (
        "interrupted",
        "max-time",
        130,
    )
    assert watcher.messages and isinstance(watcher.steps[0], clreduce.Progress)

    result = clreduce.resume("bug", clreduce.Options(predicates=predicates), watcher)
    assert isinstance(result, clreduce.Result) and "vectorizer" in result.kernel
    assert (result.status, result.out, result.exit_code) == ("reduced", Path("bug"), 0)
    stored = json.loads(Path("bug/result.json").read_text())
    names = "status stopped_by predicate signature device tokens_before tokens_after candidates "
    for name in (names + "driver_runs seconds passes message").split():
        assert stored[name] == getattr(result, name)

    verdicts = clreduce.verify("bug", clreduce.Options(predicates=predicates, repeat=1))
    assert all(isinstance(verdict, clreduce.Verdict) for verdict in verdicts)
    assert ("Oclgrind", "affected") in {(v.platform, v.result) for v in verdicts}


def test_run_and_its_observation():
    seen = []
    options = clreduce.Options(
        predicates=[seen.append],
        device="oclgrind",
        build_for=[0],
        reference="portable",
        reference_options="-cl-opt-disable",
        options="-I . -D N=7",
        kernel="k",
        global_size=[1],
        local_size=[1],
        args=["int[1]=zeros"],
        expect=["o=7"],
        ulps=4,
        atol=0.0,
        allow_undefined=True,
        repeat=1,
        timeout=60,
        memory_limit=2048,
        keep_names=True,
        skip_passes=["roll-into-loops"],
        vendor="pocl",
        scheduler=None,
    )
    diagnosis = clreduce.run("big.cl", options)
    assert isinstance(diagnosis, clreduce.Diagnosis) and diagnosis.kind is None
    assert "Oclgrind" in diagnosis.summary and "o = 7" in diagnosis.details
    first = seen[0]
    assert isinstance(first, clreduce.Observation) and "vectorizer" in first.log
    assert (first.outcome, first.error, first.signal, first.printed) == ("ok", 0, "", "")
    assert first.outputs == {"o": (7).to_bytes(4, "little")} and isinstance(first.messages, str)
    assert first.call and first.seconds > 0 and first.peak_memory > 0
    with pytest.raises(clreduce.InputError):
        clreduce.run("gone.cl", options)


def test_batch(tmp_path):
    options = clreduce.Options(predicates=[script(tmp_path, 'grep -q kernel "$1"')], out="bugs")
    index = clreduce.batch(["big.cl"], options, Follower(), everything=True)
    assert isinstance(index, clreduce.Index) and isinstance(index.bugs[0], clreduce.Bug)
    stored = json.loads(Path("bugs/index.json").read_text())
    assert (stored["version"], stored["finished"], stored["others"]) == (1, True, index.others)
    assert index.finished and stored["bugs"][0]["inputs"] == list(index.bugs[0].inputs)
    for name in ("signature", "device", "folder", "tokens", "kernel"):
        assert stored["bugs"][0][name] == getattr(index.bugs[0], name)
