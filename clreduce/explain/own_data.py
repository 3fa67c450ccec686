"""Which of a result's data still comes from the user, who should know before sending it."""

from collections.abc import Iterator

from clreduce.case.memory import Data, SubBuffer
from clreduce.case.model import Case
from clreduce.case.sequence.accesses import array_of, memory_names
from clreduce.case.steps import Value


def own_data(result: Case, start: Case) -> tuple[str, ...]:
    """A phrase for each piece. Passes cut and zero data, and put patterns in its place."""
    originals = [raw for _, raw in _pieces(start)]
    phrases = []
    for name, raw in _pieces(result):
        is_unchanged = any(raw in original for original in originals)
        if any(raw) and is_unchanged:
            phrases.append(f"{name} ({len(raw):,} bytes, unchanged)")
        elif any(raw) and not name.startswith("argument"):
            phrases.append(f"{name} ({len(raw):,} bytes, in part)")
    if phrases and (result.expectations or result.expected_text is not None):
        phrases.append("the right answers that follow from it")
    return tuple(dict.fromkeys(phrases))


def _pieces(case: Case) -> Iterator[tuple[str, bytes]]:
    for memory in case.memory:
        if not isinstance(memory, SubBuffer) and isinstance(memory.contents, Data):
            yield f"the contents of {memory.name}", memory.contents.raw
    for step in case.steps:
        if data := array_of(step):
            yield f"a write to {memory_names(step)[0]}", data.raw
    for launch in case.launches:
        for number, argument in enumerate(launch.arguments, 1):
            if isinstance(argument, Value):
                yield f"argument {number} of {launch.kernel}", argument.raw
