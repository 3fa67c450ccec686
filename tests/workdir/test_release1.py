"""What release 327e591 stored goes on opening. Never make release1.tar.xz again.

That release wrote each folder in it, from model-written kernels: `finished`, a `batch`, and a
stopped reduction for each kind of failure. Only the paths in them were changed.
"""

import hashlib
import json
import shutil
from dataclasses import fields, is_dataclass
from pathlib import Path

import msgspec
import platformdirs
import pytest

from clreduce import Options, resume, verify
from clreduce.campaign.command import resume_batch
from clreduce.oracle.predicates import KINDS
from clreduce.workdir import schema
from clreduce.workdir.folder import Workdir
from tests import faults
from tests.reduction.stops import Listener, contents, left_at_first_progress, script, stored_result

OLD_KINDS = sorted(KINDS.keys() - {"internal-error"})


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("release1.tar.xz"), tmp_path, filter="data")
    return tmp_path


@pytest.mark.parametrize("kind", OLD_KINDS)
def test_a_stopped_folder_opens_whole_and_is_saved_without_loss(old, kind):
    workdir, result = Workdir(old / kind), stored_result(old / kind)
    stored = json.loads((old / kind / ".resume/state.json").read_text())["job"]
    state = workdir.read_state()
    criteria = state.job.criteria
    assert [str(signature) for signature in criteria.signatures] == [result["signature"]]
    assert criteria.policy == stored["charge"]["conduct"]
    assert vars(criteria.limits) == stored["charge"]["limits"]
    assert state.driver_runs == result["driver_runs"]
    assert (
        workdir.read_cases().best.programs[0].files[0].text
        in (old / kind / "REPORT.md").read_text()
    )
    workdir.save_state(state)
    assert workdir.read_state() == state


@pytest.mark.parametrize("kind", sorted(set(OLD_KINDS) - {"slow"}))  # No test may depend on speed.
def test_a_stopped_folder_still_shows_its_failure_and_goes_on(old, kind, monkeypatch):
    simulated = {
        "error": faults.environment("C") | {"POCL_DEVICES": "basic basic"},
        "hang": faults.environment("crash", patterns="4711", how="sleep"),
        "memory": faults.environment("crash", patterns="4711", how="memory"),
    }
    for name, value in simulated.get(kind, {}).items():
        monkeypatch.setenv(name, value)
    before = stored_result(old / kind)
    predicates = [script(old, 'grep -q 4711 "$1"')] if kind == "script" else []
    left_at_first_progress(resume, old / kind, Options(jobs=1, predicates=predicates))
    after = stored_result(old / kind)
    assert after["signature"] == before["signature"]
    assert after["driver_runs"] > before["driver_runs"]
    # That release wrote an archive of the user's own code when it was stopped.
    assert not (old / kind / "report.zip").exists()


def test_a_finished_folder_is_left_alone_and_can_be_verified(old):
    before = contents(old / "finished")
    assert resume(old / "finished").status == "reduced"
    assert contents(old / "finished") == before
    assert "affected" in {verdict.result for verdict in verify(old / "finished")}
    assert (old / "finished/REPORT.md").read_text().count("## Drivers tested") == 1


def test_a_batch_goes_on_for_the_user_who_started_it(old):
    request = old / "batch/.batch.json"
    request.write_text(request.read_text().replace("/srv/bugs", str(old)))
    digest = hashlib.sha256(ascii((request.read_text(),)).encode()).hexdigest()
    record = platformdirs.user_state_path("clreduce", ensure_exists=True) / "started-here" / digest
    record.parent.mkdir(exist_ok=True)
    record.touch()
    index = resume_batch(old / "batch", Options(max_time=600), listener := Listener())
    (bug,) = index.bugs
    assert index.finished and sorted(bug.inputs) == ["crash.cl", "other.cl"] and bug.tokens == 15
    assert list(index.others) == ["plain.cl"] and "Tried" not in listener.said


def test_each_field_of_the_state_is_in_the_schema(old):
    def check(value, stored):
        if is_dataclass(value):
            assert [field.name for field in fields(value)] == list(stored.__struct_fields__)
            for field in fields(value):
                check(getattr(value, field.name), getattr(stored, field.name))
        elif isinstance(value, tuple) and value:
            check(value[0], stored[0])

    for value, layout in (
        (Workdir(old / "crash").read_state(), schema.State),
        (Options(), schema.Options),
    ):
        check(value, msgspec.convert(value, layout, from_attributes=True))
