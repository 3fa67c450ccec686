"""The cheap comparison of two runs, and the right values that a case keeps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from clreduce.case.layout import dtype_of
from clreduce.case.memory import Buffer, Image, SubBuffer
from clreduce.case.model import Case, Expectation
from clreduce.driver.observation import Observation
from clreduce.oracle.compare.buffers import Comparison
from clreduce.oracle.compare.elements import (
    PACKED_FIELDS,
    RAW_BYTES,
    declared_element,
    element_name,
    pixel_of,
)
from clreduce.oracle.compare.modes import option_modes
from clreduce.oracle.compare.printed import compare_lines
from clreduce.oracle.compare.tolerance import Difference, Tolerance


def differences(
    case: Case, expected: Observation, actual: Observation, tolerance: Tolerance
) -> tuple[Difference, ...]:
    """Where the runs differ by more than the tolerance. The spec may still allow it."""
    found = [
        comparison(expected.outputs[comparison.memory.name], actual.outputs[comparison.memory.name])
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
        fields = PACKED_FIELDS.get(memory.channel, ()) if isinstance(memory, Image) else ()
        yield Comparison(memory, type, tolerance, slack, "finite" in option_modes(case), fields)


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
    found = [each for right in case.expectations if (each := _unmet(case, right, observation))]
    if case.expected_text is not None and (
        difference := _text_difference(case.expected_text, observation.printed, Tolerance())
    ):
        found.append(difference)
    return tuple(found)


def _unmet(case: Case, right: Expectation, observation: Observation) -> Difference | None:
    memory = whole = case.memory_object(right.memory)
    start, scalar = right.offset, dtype_of(right.type)
    if isinstance(memory, SubBuffer):
        whole, start = case.memory_object(memory.parent), start + memory.offset
    raw = observation.outputs.get(whole.name, b"")[start : start + len(right.values.raw)]
    if len(raw) < len(right.values.raw):
        difference: Difference | None = Difference(right.memory, 0, 1, "a value", "missing")
    else:
        scalars = Buffer(right.memory, right.type, len(raw) // scalar.itemsize)
        compare = Comparison(scalars, scalar, Tolerance(right.ulps, right.absolute), right.absolute)
        difference = compare(right.values.raw, raw)
    if difference is None:
        return None
    offset = right.offset + difference.index * scalar.itemsize
    element = dtype_of(whole.type) if isinstance(whole, Buffer) else scalar
    return replace(
        difference,
        index=offset // element.itemsize,
        right_values=(right,) if len(raw) == len(right.values.raw) else (),
        element=element_name(memory, offset, right.type),
        unit="values",
    )
