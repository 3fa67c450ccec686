"""Makes a case of the right call in an application's recording."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from clreduce.capture.choice import failing_call, last_call, named_calls
from clreduce.capture.history import with_history
from clreduce.capture.listing import MOST_RULINGS, counted, describe_result
from clreduce.capture.recording import Call, Recording
from clreduce.capture.replay import replay_of
from clreduce.capture.rulings import Ruling, ruling_on
from clreduce.capture.sequence import sequences
from clreduce.case.edit import apply
from clreduce.case.model import Case
from clreduce.case.sequence.effort import needs_version_2
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.passes.experiment.sequence import run_in_order
from clreduce.reproduce.recorded_output import REPLAY_SECONDS

FAILURES = ("error", "crash", "hang", "memory")
RACE_TRIES = 3

Say = Callable[[str], None]


@dataclass(frozen=True)
class Choice:
    """Which call becomes the case. With nothing given, it is the one that failed."""

    kernel: str | None = None
    launch: int | None = None
    build: int | None = None
    wrong_output: bool = False
    reference: str | None = None
    jobs: int | None = None

    @property
    def names_calls(self) -> bool:
        return (self.kernel, self.launch, self.build) != (None, None, None)


def chosen_case(recording: Recording, choice: Choice, say: Say) -> Case | None:
    calls = named_calls(recording, choice.kernel, choice.launch, choice.build)
    failing = failing_call(recording)
    if failing and (failing in calls or not choice.names_calls):
        return _failing_case(recording, failing, say, choice.names_calls)
    if choice.names_calls:
        say(f"The case is {calls[0]}.")
        return next(_replays(recording, calls[0], say))
    return _last_case(recording, say)


def _failing_case(recording: Recording, call: Call, say: Say, named: bool = False) -> Case | None:
    """The smallest replay that fails too. None if the call is the application's mistake."""
    what = f"{call}, which {'came last' if _is_fine(call) else describe_result(call)}"
    ruling = ruling_on(recording, call) if call.status and not call.is_build else Ruling()
    if ruling.broken and not named:
        say(f"The application's own mistake is {what}. That is no bug of the driver's.")
        return None
    replays = iter([ruling.case]) if ruling.case else _replays(recording, call, say)
    try:
        first = next(replays)
    except InputError as problem:
        if call.is_launch or call.is_about_program:
            raise InputError(f"What failed is {what}. {problem}") from None
        say(f"What failed is {what}. {problem}")
        # A kernel that has spoilt the heap makes some later call crash.
        earlier = last_call(recording) if call.status is None else None
        return _failing_case(recording, earlier, say) if earlier else None
    say(f"The case is {what}.")
    assert first.context
    stopped = recording.ending.stopped_by
    expected = "error" if call.status else "hang" if stopped else "crash"
    try:
        with Driver(first.context, 1) as driver, suppress(KeyboardInterrupt):
            for case in chain([first], replays):
                wanted = FAILURES if case is first else (expected, "memory")
                # What runs side by side may need several tries.
                tries = range(RACE_TRIES if needs_version_2(case) else 1)
                if any(driver.run(case, timeout=REPLAY_SECONDS).outcome in wanted for _ in tries):
                    if case is not first:
                        say(_what_it_needs(case))
                    # Where a crash on the driver's own thread is noticed differs from run to run.
                    plain = apply(case, [*run_in_order(case)])
                    if (
                        plain != case
                        and driver.run(plain, timeout=REPLAY_SECONDS).outcome in wanted
                    ):
                        return plain
                    return case
            say(
                "Replayed, it did not fail, alone or after the calls before it. The failure may "
                "be rare, depend on calls that are not recorded, or lie in the application."
            )
    except InputError as problem:
        say(f"It could not be replayed here: {problem}")
    return first


def _is_fine(call: Call) -> bool:
    return call.status == 0 and not call.is_running


def _what_it_needs(case: Case) -> str:
    if any(getattr(step, "headers_in", "") for step in case.steps):
        return "It fails only with the application's own -I options, so the case keeps them."
    if needs_version_2(case):
        return f"It fails only among the calls before it, so the case has {len(case.steps)} steps."
    return f"It fails only after earlier calls, so the case has {len(case.launches)} launches."


def _replays(recording: Recording, call: Call, say: Say) -> Iterator[Case]:
    """Cases that end in the call, the smallest first. There is one, or InputError says why not."""
    problem, made = None, False
    try:
        if call.is_launch or call.is_about_program:
            alone, made = replay_of(recording, [call]).case, True
            yield alone
            if (as_given := replay_of(recording, [call], as_given=True).case) != alone:
                yield as_given
            yield from (replay.case for replay in with_history(recording, call))
    except InputError as found:
        problem = found
    try:
        for sequence in sequences(recording, call) if not call.is_about_program else ():
            if sequence.race and not made:
                say(sequence.race)
            made = True
            yield sequence.case
    except InputError as found:
        problem = found if not problem or not call.entry.waited else problem
    if not made:
        cause = str(problem or "it is no launch, build or command.").removeprefix(f"{call}: ")
        raise InputError(f"Cannot make a case of {call}: {cause}")


def _last_case(recording: Recording, say: Say) -> Case | None:
    failed = [call for call in recording.failures if not call.is_query]
    # The application went on, but a legal call that fails is what the user is after.
    for call in (call for call in failed[:MOST_RULINGS] if not call.is_about_program):
        if (ruling := ruling_on(recording, call)) == Ruling(case=ruling.case):
            return _failing_case(recording, call, say)
    if failed:
        start = f"The application went on after {counted(len(failed), 'call')} that failed."
    else:
        start = "No call failed, but for queries." if recording.failures else "No call failed."
    say(f"{start} Choose with --kernel, --launch, --build or --find-wrong-output.")
    say(f"That needs no new run: clreduce capture --out {recording.folder.parent} --launch N")
    told = False
    last_of_kernels = {launch.kernel: launch for launch in recording.launches}.values()
    launches = sorted(last_of_kernels, key=lambda launch: launch.number)
    for call in reversed(recording.builds + launches):
        try:
            case = next(_replays(recording, call, say))
        except InputError as problem:
            if not told:
                say(str(problem))
            told = True
        else:
            say(f"For now the case is {call}.")
            return case
    return None
