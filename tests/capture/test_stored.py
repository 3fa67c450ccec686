"""Recordings as files: private, of a known version, and perhaps from a stranger.

release1/ was made by the first release from five of the scenes in apps/. Never change it.
"""

import os
import shutil
import stat
from dataclasses import replace
from pathlib import Path

import pytest

from clreduce.capture.choice import failing_call
from clreduce.capture.history import with_history
from clreduce.capture.listing import describe_ending
from clreduce.capture.recording import read_recording
from clreduce.capture.replay import replay_of
from clreduce.capture.sequence import audit
from clreduce.capture.transcript import Transcript, last_commands
from clreduce.errors import InputError
from tests.capture.applications import recorded, scene
from tests.driver.examples import quick_driver

RELEASE1 = Path(__file__).with_name("release1") / "recording"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(RELEASE1, tmp_path / "recording")


def replays(folder):
    recording = read_recording(folder)
    return [replay_of(recording, [call]) for call in recording.launches]


def change(folder, pattern, old, new):
    files = [file for file in folder.glob(pattern) if old in file.read_text()]
    assert files
    for file in files:
        file.write_text(file.read_text().replace(old, new))


def test_a_recording_of_the_first_release_replays_to_the_applications_bytes():
    recording = read_recording(RELEASE1)
    assert describe_ending(recording.ending) == "The application ended with exit 1."
    assert [c.kernel for c in recording.launches] == ["blend", "k", "add", "add", "add", "sub"]
    in_sequence = list(with_history(recording, recording.launches[-1]))[1]
    assert len(in_sequence.case.launches) == 3
    with quick_driver() as driver:
        for replay in [*replays(RELEASE1), in_sequence]:
            seen = driver.run(replace(replay.case, context=None), timeout=60, outputs=True)
            assert replay.outputs and replay.outputs.items() <= seen.outputs.items()
        failing = replay_of(recording, [failing_call(recording)]).case
        assert driver.run(replace(failing, context=None), timeout=60).error == -11


def test_a_recording_of_version_2_agrees_with_the_model_of_memory():
    """Three scenes of apps/runtime.c made it. Never change it."""
    recording = read_recording(RELEASE1.parents[1] / "version2/recording")
    audits = [audit(Transcript(recording, last)) for last in last_commands(recording)]
    assert [(each.compared, each.wrong) for each in audits] == [(7, []), (0, [])]
    assert len(recording.failures) == 8


def test_a_new_recording_is_private_whatever_the_umask_and_has_a_version(tmp_path):
    umask = os.umask(0)
    try:
        folder = recorded(tmp_path, scene("passing_headers")).folder
    finally:
        os.umask(umask)
    assert {stat.filemode(path.stat().st_mode) for path in [folder, *folder.rglob("*")]} == {
        "drwx------",
        "-rw-------",
    }
    assert list(folder.glob("1/*-16")) and list(folder.glob("kept/file-*"))
    assert (folder / "format.json").read_text() == '{"version": 2}'


def test_a_newer_version_is_refused_before_its_journal_is_read(copy):
    (copy / "format.json").write_text('{"version": 3, "more": true}')
    (copy / "kept/journal").write_text("[1]")
    with pytest.raises(InputError, match=r"format version 3.*Upgrade clreduce"):
        read_recording(copy)


def test_an_ending_that_a_crash_of_the_machine_left_empty_is_no_damage(copy):
    (copy / "ending.json").write_text("")
    assert describe_ending(read_recording(copy).ending) == "The recording was cut off."


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("ending.json", "}", ""),
        ("ending.json", "1", '"one"'),
        ("kept/journal", '"id":4,', ""),
        ("kept/journal", '"context":[0]', '"context":"0"'),
        ("kept/journal", '"source":"', '"source":"../../'),
        ("kept/journal", '"source":"f', '"source":"/some/file-'),
        ("1/journal", '"devices":[0]', '"devices":[]'),
        ("1/journal", '"before":"', '"before":"../kept/'),
        ("1/journal", '"bytes":"03', '"bytes":"3'),
        ("1/journal", '-16",""]', '-16"]'),
        ("kept/headers-*", '"file-', '"../../file-'),
        ("kept/file-*", '["twice.h"', '["../twice.h"'),
        ("kept/file-*", '["captured.cl"', '["/some/file"'),
    ],
)
def test_damage_and_names_that_lead_outside_are_refused_with_the_file(copy, pattern, old, new):
    change(copy, pattern, old, new)
    with pytest.raises(InputError, match=f"damaged at {copy}/{pattern.rstrip('*')}"):
        replays(copy)


@pytest.mark.parametrize("pattern", ["1/*-96", "kept/*-565", "kept", "1", "ending.json", ""])
def test_a_link_is_refused_even_if_it_leads_to_the_right_contents(copy, tmp_path, pattern):
    path = next(copy.glob(pattern)) if pattern else copy
    path.symlink_to(path.rename(tmp_path / "elsewhere"))
    with pytest.raises(InputError, match=f"{path.name} is a link"):
        replays(copy)


def test_a_pipe_is_refused_and_not_waited_for(copy):
    os.mkfifo(copy / "format.json")
    with pytest.raises(InputError, match="special file"):
        read_recording(copy)


def test_a_source_that_a_full_disk_cut_short_is_not_taken_for_the_applications(copy):
    os.truncate(next(copy.glob("kept/*-565")), 300)
    with pytest.raises(InputError, match="missing or cut short"):
        replays(copy)


def test_a_source_cannot_include_a_file_outside(copy, tmp_path):
    (tmp_path / "secret.h").write_text("int secret;")
    change(copy, "kept/file-*", '\\"twice.h', f'\\"{tmp_path}/secret.h')
    with pytest.raises(InputError, match="names a file outside"):
        replays(copy)
