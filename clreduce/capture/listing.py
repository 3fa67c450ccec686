"""Says what a recording holds."""

from collections.abc import Iterator

from clreduce.capture.recording import Call, Recording
from clreduce.capture.schema import Ending, blob_size
from clreduce.driver.codes import error_name
from clreduce.system.processes import cause_of_death

_MOST_ROWS = 40
_MOST_NUMBERS = 6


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
    return f"returned {error_name(call.status)}" if call.status else "succeeded"


def listing(recording: Recording) -> Iterator[str]:
    """A line for each build, and one for the launches of each kernel."""
    by_kernel: dict[tuple[str, Call | None], list[Call]] = {}
    for launch in recording.launches:
        by_kernel.setdefault((launch.kernel, launch.needs[0]), []).append(launch)
    yield from _cut([_build_line(build) for build in recording.builds])
    yield from _cut([_kernel_line(launches) for launches in by_kernel.values()])


def _cut(lines: list[str]) -> list[str]:
    hidden = len(lines) - _MOST_ROWS
    return [f"  ({hidden} earlier lines left out)", *lines[hidden:]] if hidden > 1 else lines


def _build_line(build: Call) -> str:
    size = blob_size(build.entry.source)
    what = f"{size:,} bytes of source" if size else ""
    if not build.has_source:
        what = "no source: a binary or SPIR-V cannot be captured"
    result = "" if build.status == 0 else describe_result(build)
    return f"  {build}: " + ", ".join(filter(None, (build.entry.platform, what, result)))


def _kernel_line(launches: list[Call]) -> str:
    numbers = [str(launch.number) for launch in launches]
    if len(numbers) > _MOST_NUMBERS:
        numbers[_MOST_NUMBERS - 2 : -1] = ["..."]
    (maker,), count = launches[0].needs, len(launches)
    origin = f" of build {maker.number}" if maker and maker.is_build else ""
    failed = [f"; launch {c.number} {describe_result(c)}" for c in launches if c.status != 0]
    which = f"{count:,} launches: {', '.join(numbers)}" if count > 1 else f"launch {numbers[0]}"
    return f"  kernel {launches[0].kernel}{origin}: {which}{''.join(failed[:1])}"
