"""Says what a recording holds."""

import re
from collections.abc import Iterable, Iterator

from clreduce.capture.recording import Call, Recording
from clreduce.capture.rulings import ruling_on
from clreduce.capture.schema import Ending, blob_size
from clreduce.driver.codes import error_name
from clreduce.system.processes import cause_of_death

MOST_RULINGS = 10
"""Each may go through the whole recording."""
_MOST_ROWS = 40
_MOST_NUMBERS = 6
_MOST_NAMES = 3
_KERNEL = re.compile(rb"\b_{0,2}kernel\b[^;{}]{0,200}?\bvoid\s+(\w{1,100})\s*\(")


def describe_ending(ending: Ending) -> str:
    if ending.stopped_by:
        return f"The application was stopped by {ending.stopped_by}."
    if ending.returncode is None:
        return "The recording was cut off."
    if ending.returncode:
        return f"The application ended with {cause_of_death(ending.returncode)}."
    return "The application ended normally."


def describe_result(call: Call) -> str:
    if call.status is None:
        return "never returned"
    if call.is_running:
        return "never finished"
    return f"returned {error_name(call.status)}" if call.status else "succeeded"


def listing(recording: Recording) -> Iterator[str]:
    """A line for each build, and one for the launches of each kernel."""
    by_kernel: dict[tuple[str, Call | None], list[Call]] = {}
    for launch in recording.launches:
        by_kernel.setdefault((launch.kernel, launch.needs[0]), []).append(launch)
    created: dict[Call | None, dict[str, None]] = {}
    for call in recording.calls:
        if call.kernel:
            created.setdefault(call.needs[0], {})[call.kernel] = None
    yield from _cut(
        [_build_line(recording, build, created.get(build, {})) for build in recording.builds]
    )
    yield from _cut([_kernel_line(launches) for launches in by_kernel.values()])


def failures(recording: Recording) -> Iterator[str]:
    """Each call that returned an error, and whether it should have. Its repeats are counted."""
    alike: dict[tuple[object, ...], list[Call]] = {}
    for call in recording.failures:
        key = call.name, call.status, call.kernel, call.is_build and call.number
        alike.setdefault((*key, call.kernel and call.entry.operands[:1]), []).append(call)
    queries = [calls for calls in alike.values() if calls[0].is_query]
    others = [calls for calls in alike.values() if not calls[0].is_query]
    for number, (call, *repeats) in enumerate(others[:_MOST_ROWS]):
        times = f" ({len(repeats) + 1} times)" if repeats else ""
        line = f"{call} {describe_result(call)}{times}."
        if call.is_build:
            yield f"{line} {_complaint(recording, call)}".strip()
        else:
            yield f"{line} {ruling_on(recording, call)}" if number < MOST_RULINGS else line
    if others[_MOST_ROWS:]:
        yield f"{counted(len(others) - _MOST_ROWS, 'more call')} failed."
    if queries:
        said = (f"{calls[0].name} {describe_result(calls[0])}" for calls in queries[:_MOST_NUMBERS])
        yield f"Queries that failed, as is usual: {'; '.join(said)}."


def counted(count: int, thing: str, plural: str = "s") -> str:
    return f"{count:,} {thing}{'' if count == 1 else plural}"


def _complaint(recording: Recording, build: Call) -> str:
    file = recording.blobs.get(build.entry.log)
    lines = file.read_text(errors="replace").strip().splitlines() if file else []
    line = next((line for line in lines if "error" in line.lower()), "".join(lines[:1]))
    return f"Its log says: {''.join(filter(str.isprintable, line))[:300]}" if line else ""


def _cut(lines: list[str]) -> list[str]:
    hidden = len(lines) - _MOST_ROWS
    return [f"  ({hidden} earlier lines left out)", *lines[hidden:]] if hidden > 1 else lines


def _build_line(recording: Recording, build: Call, created: Iterable[str]) -> str:
    blob = build.entry.source or build.entry.module
    names = list(created) or _kernels_in(recording, build)
    if names[_MOST_NAMES:]:
        names[_MOST_NAMES - 1 :] = [f"and {len(names) - _MOST_NAMES + 1} more"]
    kind = "source" if build.entry.source else "SPIR-V"
    size = f"{blob_size(blob):,} bytes of {kind}" if blob else ""
    if not build.has_source:
        size = "no source: a binary cannot be captured"
    what = f"{', '.join(names)} ({size or 'linked'})" if names else size
    result = "" if build.status == 0 else describe_result(build)
    return f"  {build}: " + ", ".join(filter(None, (what, build.entry.platform, result)))


def _kernels_in(recording: Recording, build: Call) -> list[str]:
    """A glance at the text, for a build whose kernels were never created."""
    file = recording.blobs.get(build.entry.source)
    found = _KERNEL.findall(file.read_bytes()) if file else []
    return [name.decode() for name in dict.fromkeys(found)]


def _kernel_line(launches: list[Call]) -> str:
    numbers = [str(launch.number) for launch in launches]
    if len(numbers) > _MOST_NUMBERS:
        numbers[_MOST_NUMBERS - 2 : -1] = ["..."]
    (maker,), count = launches[0].needs, len(launches)
    origin = f" of build {maker.number}" if maker and maker.is_build else ""
    failed = [f"; launch {c.number} {describe_result(c)}" for c in launches if c.status != 0]
    which = f"{count:,} launches: {', '.join(numbers)}" if count > 1 else f"launch {numbers[0]}"
    return f"  kernel {launches[0].kernel}{origin}: {which}{''.join(failed[:1])}"
