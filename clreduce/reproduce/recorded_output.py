"""Finds the first recorded launch whose output is wrong."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from clreduce.capture.history import with_history
from clreduce.capture.recording import Call, Recording
from clreduce.capture.replay import Replay, replay_of
from clreduce.case.model import Case, Context
from clreduce.case.moves import on_one_device
from clreduce.driver.devices import select
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.inputs.loading import load
from clreduce.options import Options
from clreduce.oracle.checkers.oclgrind.mapping import mappings
from clreduce.progress import Watcher
from clreduce.reproduce.diagnosis import diagnose
from clreduce.reproduce.survey import surveyed

REPLAY_SECONDS = 10.0
_REFERENCE_SECONDS = 120.0


def reference_context(selector: str | None) -> Context:
    return select(selector or "oclgrind")


def find_wrong_output(
    recording: Recording, calls: Sequence[Call], reference: str | None, say: Callable[[str], None]
) -> Case | None:
    """Failing that, the first launch that is unconfirmed, or else has undefined behaviour."""
    undefined = unconfirmed = None
    options = Options(predicates=["wrong-output"], reference=reference)
    for call, replay in _differing(recording, calls, reference, say):
        for case in _showing(recording, call, replay):
            try:
                with surveyed(load(case, options), options, Watcher(), patient=False) as survey:
                    diagnosis = diagnose(survey)
            except InputError as problem:
                say(f"Could not judge {call}: {problem}")
                continue
            if diagnosis.kind == "undefined-behaviour":
                say(f"Passing over {call}: {diagnosis.summary}")
                undefined = undefined or case
            elif diagnosis.kind == "unconfirmed":
                say(f"Passing over {call} for now: {diagnosis.summary}")
                unconfirmed = unconfirmed or replace(case, predicates=("wrong-output",))
            elif diagnosis.kind == "wrong-output":
                say(f"The case is {call}: {diagnosis.summary}")
                return replace(case, predicates=("wrong-output",))
    say("Found no launch with wrong output that is the driver's fault.")
    if unconfirmed:
        say("The case is the first launch whose wrong output is unconfirmed.")
    elif undefined:
        say("The case is the first launch with undefined behaviour.")
    return unconfirmed or undefined


def _differing(
    recording: Recording, calls: Sequence[Call], reference: str | None, say: Callable[[str], None]
) -> Iterator[tuple[Call, Replay]]:
    """The expensive check is spared where the reference gives the application's own bytes."""
    seen: set[str] = set()
    told: set[str] = set()
    with Driver(reference_context(reference), 1) as driver:
        for call in calls:
            if not call.is_launch or call.status != 0 or _identity(call) in seen:
                continue
            seen.add(_identity(call))
            try:
                replay = replay_of(recording, [call])
            except InputError as problem:
                if call.kernel not in told:
                    say(f"Passing over {call}: {problem}")
                told.add(call.kernel)
                continue
            case = _moved(replay.case, driver)
            right = driver.run(case, timeout=_REFERENCE_SECONDS, outputs=True)
            if right.outcome != "ok" or right.printed or not _agree(right.outputs, replay):
                yield call, replay


def _showing(recording: Recording, call: Call, alone: Replay) -> Iterator[Case]:
    """The launch alone. Then, if alone it gives other bytes than it did, with its history."""
    yield alone.case
    assert alone.case.context
    with Driver(alone.case.context, 1) as driver:

        def is_faithful(replay: Replay) -> bool:
            seen = driver.run(replay.case, timeout=REPLAY_SECONDS, outputs=True)
            return seen.outcome == "ok" and _agree(seen.outputs, replay)

        if is_faithful(alone):
            return
        faithful = next(filter(is_faithful, with_history(recording, call)), None)
    if faithful:
        yield faithful.case


def _moved(case: Case, driver: Driver) -> Case:
    """The case for the reference's first device."""
    if driver.platform.is_oclgrind:
        return next(mappings(case, driver.context))
    return on_one_device(case, driver.context)


def _agree(outputs: Mapping[str, bytes], replay: Replay) -> bool:
    return all(outputs.get(name) == raw for name, raw in replay.outputs.items())


def _identity(call: Call) -> str:
    """Equal for launches that did the same to the same bytes."""
    keys = "kernel", "devices", "global", "local", "offset", "arguments", "after"
    return repr([id(call.needs[0]), *map(call.details.get, keys)])
