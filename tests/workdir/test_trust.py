"""A received folder's build options cannot reach outside it."""

import shutil

import pytest

from clreduce import InputError, Options, reduce, resume, run, verify
from clreduce.case.storage.store import read_case
from tests.reduction.stops import VERSION1, left_at_first_progress


@pytest.mark.parametrize("file", ["case.toml", ".resume/start/case.toml", ".resume/state.json"])
def test_a_planted_option_is_refused_by_name(tmp_path, file):
    folder, precious = shutil.copytree(VERSION1, tmp_path / "received"), tmp_path / "precious"
    precious.write_text("mine")
    options, text = f"-dependency-file {precious} -MT x", (folder / file).read_text()
    (folder / file).write_text(
        f'options = "{options}"\n{text}'
        if file.endswith("toml")
        else text.replace('"reference_options": ""', f'"reference_options": "{options}"')
    )
    for job in (resume, verify, run, reduce) if file == "case.toml" else [resume]:
        with pytest.raises(InputError, match=r"harmless: -dependency-file .* -MT x\n"):
            job(folder, Options(out=tmp_path / "new"))
    assert precious.read_text() == "mine"


def test_an_option_is_trusted_for_the_user_who_gave_it(tmp_path, monkeypatch):
    (tmp_path / "k.cl").write_text("#warning odd\nkernel void k() {}")
    unusual = "-fno-builtin-unheard-of"
    settings = {"predicates": ["log:odd"], "device": "oclgrind", "jobs": 1}
    options = Options(options=unusual, out=tmp_path / "out", **settings)
    left_at_first_progress(reduce, tmp_path / "k.cl", options)
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    assert read_case(moved).steps[0].options == unusual
    left_at_first_progress(resume, moved, Options(jobs=1))
    assert run(moved, Options(**settings)).kind == "log"

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    with pytest.raises(InputError, match=unusual):
        resume(moved)
    assert run(moved, Options(options=unusual, **settings)).kind == "log"
    left_at_first_progress(resume, moved, Options(options=unusual, jobs=1))
