"""The cheap comparison of two runs, and the right values that a case keeps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from clreduce.case.layout import dtype_of
from clreduce.case.memory import Buffer, Image, SubBuffer
from clreduce.case.model import Case
from clreduce.case.steps import Build, Compile, Link
from clreduce.driver.observation import Observation
from clreduce.oracle.compare.buffers import Comparison
from clreduce.oracle.compare.elements import RAW_BYTES, declared_element, pixel_of
from clreduce.oracle.compare.printed import compare_lines
from clreduce.oracle.compare.tolerance import Difference, Tolerance
from clreduce.syntax.options import split_options


def options_in(case: Case) -> set[str]:
    steps = (step for step in case.steps if isinstance(step, Build | Compile | Link))
    return {option for step in steps for option in split_options(step.options)}


def assumes_finite(case: Case) -> bool:
    return not options_in(case).isdisjoint(["-cl-finite-math-only", "-cl-fast-relaxed-math"])


def differences(
    case: Case, expected: Observation, actual: Observation, tolerance: Tolerance
) -> tuple[Difference, ...]:
    """Where the runs differ by more than the tolerance. The spec may still allow it."""
    found = [
        comparison(expected.outputs[comparison.memory], actual.outputs[comparison.memory])
        for comparison in comparisons(case, expected, actual, tolerance, by_signature=False)
    ]
    found.append(_text_difference(expected.printed, actual.printed, tolerance))
    return tuple(filter(None, found))


def _text_difference(expected: str, actual: str, tolerance: Tolerance) -> Difference | None:
    return compare_lines(expected.splitlines(), actual.splitlines(), tolerance)


def comparisons(
    case: Case, expected: Observation, actual: Observation, tolerance: Tolerance, by_signature: bool
) -> Iterator[Comparison]:
    """One for each buffer and image whose bytes differ."""
    for memory in case.memory:
        right, found = expected.outputs.get(memory.name), actual.outputs.get(memory.name)
        if isinstance(memory, SubBuffer) or right is None or found is None or right == found:
            continue
        if isinstance(memory, Image):
            type, slack = pixel_of(memory)
        elif by_signature or memory.type in RAW_BYTES:
            type, slack = declared_element(case, memory, len(right)), 0
        else:
            type, slack = dtype_of(memory.type), 0
        yield Comparison(memory.name, type, tolerance, slack, assumes_finite(case))


def expecting(
    case: Case, expected: Observation, differences: Iterable[Difference], tolerance: Tolerance
) -> Case:
    """The case with the right values for what differs, and no others.

    Each difference knows how nearly its values must be met, which is never less than `tolerance`.
    """
    differences = tuple(differences)
    expectations = tuple(
        replace(right, ulps=max(right.ulps, tolerance.steps))
        if dtype_of(right.type).kind == "f"
        else right
        for difference in differences
        for right in difference.right_values
    )
    text = expected.printed if any(each.memory is None for each in differences) else None
    return replace(case, expectations=expectations, expected_text=text)


def unmet(case: Case, observation: Observation) -> tuple[Difference, ...]:
    """Where the run contradicts the case's own expectations."""
    found = []
    for right in case.expectations:
        memory, start = case.memory_object(right.memory), right.offset
        if isinstance(memory, SubBuffer):
            start += memory.offset
            memory = case.memory_object(memory.parent)
        raw = observation.outputs.get(memory.name, b"")[start : start + len(right.values.raw)]
        element = dtype_of(memory.type if isinstance(memory, Buffer) else right.type).itemsize
        if len(raw) < len(right.values.raw):
            found.append(Difference(right.memory, right.offset // element, 1, "a value", "missing"))
            continue
        tolerance = Tolerance(right.ulps, right.absolute)
        compare = Comparison(right.memory, dtype_of(right.type), tolerance, right.absolute)
        if difference := compare(right.values.raw, raw):
            offset = right.offset + difference.index * dtype_of(right.type).itemsize
            found.append(replace(difference, index=offset // element, right_values=(right,)))
    if case.expected_text is not None and (
        difference := _text_difference(case.expected_text, observation.printed, Tolerance())
    ):
        found.append(difference)
    return tuple(found)
