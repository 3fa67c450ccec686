"""Picks from a recording: the call that failed, the one that the user names, the ones before it."""

from itertools import takewhile

from clreduce.capture.recording import Call, Recording
from clreduce.errors import InputError


def failing_call(recording: Recording) -> Call | None:
    """None if the application got over whatever errors it met."""
    ending = recording.ending
    was_killed = ending.returncode is not None and ending.returncode < 0
    if ending.stopped_by:
        # The call that hangs is the oldest of those running.
        running = (call for call in recording.calls if call.status is None or call.is_running)
        if hanging := next(running, None):
            return hanging
    # A command that succeeds says nothing: an application tidies up before it gives up.
    calls = [call for call in recording.calls if _is_telling(call, ending.returncode)]
    if unfinished := [call for call in calls if call.status is None]:
        return unfinished[-1]
    # After a kernel's fault NVIDIA's driver fails every call, so the first of a run counts.
    if last_errors := list(takewhile(lambda call: call.status, reversed(calls))):
        return last_errors[-1]
    if was_killed:
        # The driver may die in a later call that we do not record, or on a thread of its own.
        return last_call(recording)
    errors = [call for call in calls if call.status]
    return errors[-1] if errors and ending.returncode else None


def _is_telling(call: Call, returncode: int | None) -> bool:
    if call.is_launch or call.is_about_program:
        return True
    return returncode != 0 if call.status is None else bool(call.status) and not call.is_query


def last_call(recording: Recording) -> Call | None:
    return next((c for c in reversed(recording.calls) if c.is_launch or c.is_build), None)


def named_calls(
    recording: Recording, kernel: str | None, launch: int | None, build: int | None
) -> list[Call]:
    """All calls that fit. With a kernel, `launch` counts the launches of that kernel."""
    if build is not None:
        builds = [call for call in recording.builds if call.number == build]
        return builds or _missing(f"build {build}", recording.builds)
    calls = recording.launches
    if kernel is not None:
        calls = _of_kernel(recording, kernel)
    if launch is None:
        return calls
    if kernel is None:
        return [c for c in calls if c.number == launch] or _missing(f"launch {launch}", calls)
    if launch > len(calls):
        raise InputError(f"The recording has {len(calls)} launches of {kernel}, not {launch}.")
    return [calls[launch - 1]]


def _of_kernel(recording: Recording, kernel: str) -> list[Call]:
    """Its launches, or its creations if no launch was recorded."""
    calls = [call for call in recording.calls if call.kernel == kernel]
    if not calls or not kernel:
        names = ", ".join(sorted({call.kernel for call in recording.calls} - {""})) or "none"
        raise InputError(f"The recording has no kernel '{kernel}'. It has: {names}.")
    return [call for call in calls if call.is_launch] or sorted(calls, key=_is_no_creation)


def _is_no_creation(call: Call) -> bool:
    return not call.is_about_program


def _missing(what: str, calls: list[Call]) -> list[Call]:
    numbers = [call.number for call in calls]
    has = f"{min(numbers)} to {max(numbers)}" if numbers else "none"
    raise InputError(f"The recording has no {what}. It has {has}.")
