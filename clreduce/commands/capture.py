"""`clreduce capture`: record, choose a call, and make a case of it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from clreduce.capture.application import Settings, lacks_driver, record
from clreduce.capture.choice import named_calls
from clreduce.capture.listing import describe_ending, failures, listing
from clreduce.capture.recording import Recording, read_recording
from clreduce.capture.replay import replay_of
from clreduce.case.model import Case
from clreduce.case.storage.schema import CASE_FILE
from clreduce.case.storage.writer import case_files
from clreduce.errors import InputError
from clreduce.reproduce.recorded import Choice, chosen_case
from clreduce.reproduce.recorded_output import find_wrong_output, reference_context
from clreduce.workdir.claiming import Say, made
from clreduce.workdir.trust import check_options, owner_of, trust_case

RECORDING = "recording"


class Outcome(IntEnum):
    """Each is the command's exit code."""

    WROTE_CASE = 0
    NO_CASE = 1
    NOTHING_CHECKED = 3


def capture(
    out: Path,
    command: Sequence[str],
    settings: Settings,
    choice: Choice,
    say: Say,
    options: str = "",
) -> Outcome:
    """With no command, it chooses from the recording in `out`.

    `options` are those of a stranger's recording that the user trusts.
    """
    _check_choice(choice, settings)
    _check_folder(out, command)
    with made(out, say) as workdir:
        if command:
            if lacks_driver():
                say(
                    "The system has no OpenCL driver, so the application gets the embedded ones. "
                    "If it has one of its own, name that in OCL_ICD_VENDORS."
                )
            record(command, out / RECORDING, settings)
        workdir.refuse_links()
        recording = read_recording(out / RECORDING)
        _summarise(recording, say)
        for build in _builds(recording, own=bool(command)):
            if command:
                trust_case(owner_of(out), build, out)
            check_options(owner_of(out), build, options)
        case, has_checked = None, True
        if choice.wrong_output:
            named = named_calls(recording, choice.kernel, choice.launch, None)
            calls = named if choice.names_calls else None
            case, has_checked = find_wrong_output(
                recording, calls, choice.reference, choice.jobs, say
            )
        elif recording.calls:
            case = chosen_case(recording, choice, say)
        if case:
            workdir.write(case_files(case), keep=())
            say(f"Wrote {out / CASE_FILE}.")
            return Outcome.WROTE_CASE
    return Outcome.NO_CASE if has_checked else Outcome.NOTHING_CHECKED


def _builds(recording: Recording, own: bool) -> Iterator[Case]:
    for call in recording.builds:
        with suppress(InputError):  # A build that makes no case is never replayed.
            yield replay_of(recording, [call]).case
            if "-I" in call.entry.options and own:
                yield replay_of(recording, [call], as_given=True).case


def _check_choice(choice: Choice, settings: Settings) -> None:
    of_launches = choice.launch is not None or choice.wrong_output
    if choice.build is not None and (of_launches or choice.kernel is not None):
        raise InputError("--build chooses by itself. Leave it out, or the other choices.")
    if settings.builds_only and of_launches:
        raise InputError("--builds-only records no launches to choose from. Leave it out.")
    if settings.builds_only and not settings.waits:
        raise InputError("--builds-only never waits. Leave out --no-wait.")
    if choice.wrong_output:
        reference_context(choice.reference)  # A typo must not wait for the application to end.


def _check_folder(out: Path, command: Sequence[str]) -> None:
    has_recording = (out / RECORDING).is_dir()
    if not command and not has_recording:
        raise InputError(f"{out} holds no recording. Give the application after --, as in -- ./app")
    if command and out.exists() and (not out.is_dir() or any(out.iterdir())):
        again = ", or leave out the application to choose from its recording"
        raise InputError(f"{out} is not empty. Give another --out{again if has_recording else ''}.")


def _summarise(recording: Recording, say: Say) -> None:
    say(describe_ending(recording.ending))
    if not (recording.builds or any(call.entry.queue for call in recording.calls)):
        say(
            "It built no OpenCL program. If it should have, check that it finds a driver, and "
            "that no script on the way clears LD_PRELOAD."
        )
    for line in (*listing(recording), *failures(recording)):
        say(line)
    if recording.dropped:
        say(f"The oldest {recording.dropped:,} launches were dropped: see --disk-limit.")
