"""Damaged recordings of applications."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.fuzz.damage import Files, folders
from clreduce.capture.choice import failing_call
from clreduce.capture.history import with_history
from clreduce.capture.listing import describe_ending, listing
from clreduce.capture.recording import read_recording
from clreduce.capture.replay import replay_of
from clreduce.case.storage.store import write_case
from tests.case.importers.examples import written

_SAMPLE = Path(__file__).resolve().parents[2] / "tests/capture/release1/recording"


def inputs(seed: int) -> Iterator[Files]:
    paths = (path for path in sorted(_SAMPLE.rglob("*")) if path.is_file())
    files = {path.relative_to(_SAMPLE).as_posix(): path.read_bytes() for path in paths}
    firsts = (name for name in files if name.endswith(("journal", ".json")))
    return folders([{first: b""} | files for first in firsts], seed, ("shared", "parent"))


def check(files: Files) -> None:
    """What is accepted can be listed, and each of its calls made into a case."""
    with tempfile.TemporaryDirectory() as folder:
        written(Path(folder, "recording"), files)
        recording = read_recording(Path(folder, "recording"))
        describe_ending(recording.ending), list(listing(recording)), failing_call(recording)
        for call in recording.launches + recording.builds[-1:]:
            write_case(replay_of(recording, [call]).case, Path(folder, str(call.entry.id)))
        for call in recording.launches[-1:]:
            list(with_history(recording, call))
