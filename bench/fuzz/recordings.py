"""Damaged recordings of applications."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.fuzz.damage import Files, folders
from clreduce.capture.choice import failing_call
from clreduce.capture.history import with_history
from clreduce.capture.listing import describe_ending, failures, listing
from clreduce.capture.recording import read_recording
from clreduce.capture.replay import replay_of
from clreduce.capture.sequence import audit, sequences
from clreduce.capture.transcript import Transcript, last_commands
from clreduce.case.storage.store import write_case
from clreduce.driver.opencl.calls import Plan
from tests.case.importers.examples import written

_TESTS = Path(__file__).resolve().parents[2] / "tests/capture"


def _samples(folder: Path) -> Iterator[Files]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    return ({name: b""} | files for name in files if name.endswith(("journal", ".json")))


def inputs(seed: int) -> Iterator[Files]:
    samples = [*_samples(_TESTS / "release1/recording"), *_samples(_TESTS / "version2/recording")]
    return folders(samples, seed, ("shared", "parent", "host"))


def check(files: Files) -> None:
    """What is accepted can be listed, and each of its calls made into a case."""
    with tempfile.TemporaryDirectory() as folder:
        written(Path(folder, "recording"), files)
        recording = read_recording(Path(folder, "recording"))
        describe_ending(recording.ending), list(listing(recording)), failing_call(recording)
        list(failures(recording))
        for last in last_commands(recording):
            audit(Transcript(recording, last))
            for sequence in sequences(recording, last):
                Plan(sequence.case)
        for call in recording.launches + recording.builds[-1:]:
            write_case(replay_of(recording, [call]).case, Path(folder, str(call.entry.id)))
        for call in recording.launches[-1:]:
            list(with_history(recording, call))
