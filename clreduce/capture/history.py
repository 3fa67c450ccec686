"""Replays of a call with more and more of the calls before it."""

from collections.abc import Iterator

from clreduce.capture.recording import Call, Recording
from clreduce.capture.replay import Replay, context_of, replay_of
from clreduce.capture.schema import blob_size
from clreduce.errors import InputError

MOST_CALLS = 1024
MOST_BYTES = 1 << 30


def with_history(recording: Recording, call: Call) -> Iterator[Replay]:
    """With 1, 4, 16 and so on of the launches and builds before the call, up to the limits."""
    earlier: list[Call] = []
    offered, wanted = 0, 1
    for other in _before(recording, call):
        earlier.insert(0, other)
        if len(earlier) == wanted:
            yield replay_of(recording, [*earlier, call])
            offered, wanted = wanted, 4 * wanted
    if len(earlier) > offered:
        yield replay_of(recording, [*earlier, call])


def _before(recording: Recording, call: Call) -> Iterator[Call]:
    """Those that can be replayed with it, latest first."""
    context, count = context_of(call), 0
    blobs: set[str] = set()
    for other in reversed(recording.calls[: recording.calls.index(call)]):
        related = other.entry.process == call.entry.process and other.status == 0
        if not related or not (other.is_launch or other.is_build):
            continue
        count += 1
        if count > MOST_CALLS:
            return
        try:
            if replay_of(recording, [other]).case.context != context:
                continue
        except InputError:
            continue
        blobs |= {argument.before or "" for argument in other.entry.arguments}
        if sum(map(blob_size, blobs)) > MOST_BYTES:
            return
        yield other
