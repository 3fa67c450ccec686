"""The job of `clreduce capture` in order: record, choose a call, and make a case of it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clreduce.capture.application import Settings, record
from clreduce.capture.choice import failing_call, named_calls
from clreduce.capture.history import with_history
from clreduce.capture.listing import describe_ending, describe_result, listing
from clreduce.capture.recording import Call, Recording, read_recording
from clreduce.capture.replay import replay_of
from clreduce.case.model import Case
from clreduce.case.storage.schema import CASE_FILE
from clreduce.case.storage.store import write_case
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.reduction.capturing_output import REPLAY_SECONDS, find_wrong_output, reference_context
from clreduce.system import locked

RECORDING = "recording"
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


def capture(
    out: Path, command: Sequence[str], settings: Settings, choice: Choice, say: Say
) -> bool:
    """Says whether it wrote a case. With no command, it chooses from the recording in `out`."""
    _check_choice(choice, settings)
    _prepare(out, command)
    with locked(out):
        if command:
            record(command, out / RECORDING, settings)
        recording = read_recording(out / RECORDING)
        _summarise(recording, say)
        case = _choose(recording, choice, say) if recording.calls else None
        if case:
            write_case(case, out)
            say(f"Wrote {out / CASE_FILE}.")
    return case is not None


def _check_choice(choice: Choice, settings: Settings) -> None:
    of_launches = choice.launch is not None or choice.wrong_output
    if choice.build is not None and (of_launches or choice.kernel is not None):
        raise InputError("--build chooses by itself. Leave it out, or the other choices.")
    if settings.builds_only and of_launches:
        raise InputError("--builds-only records no launches to choose from. Leave it out.")
    if choice.wrong_output:
        reference_context(choice.reference)  # A typo must not wait for the application to end.


def _prepare(out: Path, command: Sequence[str]) -> None:
    has_recording = (out / RECORDING).is_dir()
    if not command and not has_recording:
        raise InputError(f"{out} holds no recording. Give the application after --, as in -- ./app")
    if command and out.exists() and (not out.is_dir() or any(out.iterdir())):
        again = ", or leave out the application to choose from its recording" * has_recording
        raise InputError(f"{out} is not empty. Give another --out{again}.")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as problem:
        raise InputError(f"Cannot create {out}: {problem.strerror}. Give another --out.") from None


def _summarise(recording: Recording, say: Say) -> None:
    say(describe_ending(recording.ending))
    if not recording.calls:
        say(
            "It built no OpenCL program. If it should have, check that it finds a driver, and "
            "that no script on the way clears LD_PRELOAD."
        )
    for line in listing(recording):
        say(line)
    if recording.dropped:
        say(f"The oldest {recording.dropped:,} launches were dropped: see --disk-limit.")


def _choose(recording: Recording, choice: Choice, say: Say) -> Case | None:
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
