"""Makes a case of the right call in an application's recording."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from clreduce.capture.choice import failing_call, named_calls
from clreduce.capture.history import with_history
from clreduce.capture.listing import describe_result
from clreduce.capture.recording import Call, Recording
from clreduce.capture.replay import replay_of
from clreduce.case.model import Case
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.reproduce.recorded_output import REPLAY_SECONDS, find_wrong_output

Say = Callable[[str], None]


@dataclass(frozen=True)
class Choice:
    """Which call becomes the case. With nothing given, it is the one that failed."""

    kernel: str | None = None
    launch: int | None = None
    build: int | None = None
    wrong_output: bool = False
    reference: str | None = None

    @property
    def names_calls(self) -> bool:
        return (self.kernel, self.launch, self.build) != (None, None, None)


def chosen_case(recording: Recording, choice: Choice, say: Say) -> Case | None:
    calls = named_calls(recording, choice.kernel, choice.launch, choice.build)
    if choice.wrong_output:
        return find_wrong_output(recording, calls, choice.reference, say)
    failing = failing_call(recording)
    if failing and (failing in calls or not choice.names_calls):
        say(f"The case is {failing}, which {_failure(failing)}.")
        return _failing_case(recording, failing, say)
    if choice.names_calls:
        say(f"The case is {calls[0]}.")
        return _case_of(recording, calls[0])
    return _last_case(recording, say)


def _failure(call: Call) -> str:
    return "came last" if call.status == 0 else describe_result(call)


def _case_of(recording: Recording, call: Call) -> Case:
    try:
        return replay_of(recording, [call]).case
    except InputError as problem:
        raise InputError(f"Cannot make a case of {call}: {problem}") from None


def _last_case(recording: Recording, say: Say) -> Case | None:
    say("No call failed. Choose with --kernel, --launch, --build or --find-wrong-output.")
    say(f"That needs no new run: clreduce capture --out {recording.folder.parent} --launch N")
    told = False
    last_of_kernels = {launch.kernel: launch for launch in recording.launches}.values()
    launches = sorted(last_of_kernels, key=lambda launch: launch.number)
    for call in reversed(recording.builds + launches):
        try:
            case = _case_of(recording, call)
        except InputError as problem:
            if not told:
                say(str(problem))
            told = True
        else:
            say(f"For now the case is {call}.")
            return case
    return None


def _failing_case(recording: Recording, call: Call, say: Say) -> Case:
    """The call alone if that fails too, or else with as many earlier calls as it takes."""
    alone = _case_of(recording, call)
    assert alone.context
    expected = "error" if call.status else "hang" if recording.ending.stopped_by else "crash"
    try:
        with Driver(alone.context, 1) as driver, suppress(KeyboardInterrupt):
            if driver.run(alone, timeout=REPLAY_SECONDS).outcome != "ok":
                return alone
            for replay in with_history(recording, call):
                if driver.run(replay.case, timeout=REPLAY_SECONDS).outcome in (expected, "memory"):
                    count = len(replay.case.launches)
                    say(f"It fails only after earlier calls, so the case has {count} launches.")
                    return replay.case
            say(
                "Replayed, it did not fail, alone or after the calls before it. The failure may "
                "be rare, depend on calls that are not recorded, or lie in the application."
            )
    except InputError as problem:
        say(f"It could not be replayed here: {problem}")
    return alone
