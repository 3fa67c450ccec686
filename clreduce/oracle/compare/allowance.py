"""Weighs a difference against what runs with other allowed choices have shown."""

import re
from dataclasses import replace

from clreduce.case.model import Case
from clreduce.driver.observation import Observation
from clreduce.oracle.compare.buffers import Spread
from clreduce.oracle.compare.comparison import comparisons
from clreduce.oracle.compare.printed import Line, compare_lines, pieces, read_line, widened
from clreduce.oracle.compare.tolerance import Difference, Tolerance

SPREAD_FACTOR = 4
"""A few runs do not find the worst case, and the reference has errors of its own."""

_SURELY_PRINTED = 1 << 17
"""Characters. A device's buffer may have only 1 MB, and holds more than the text."""

_UNFINISHED_LINE = re.compile(r'printf\s*\(\s*(?:"(?:[^"\\]|\\.)*"\s*)*+(?<!\\n")[,)]')


class Allowance:
    """The differences between two runs that nothing has excused yet."""

    def __init__(
        self, case: Case, expected: Observation, actual: Observation, tolerance: Tolerance
    ) -> None:
        self._expected, self._actual, self._tolerance = expected, actual, tolerance
        found = comparisons(case, expected, actual, tolerance, by_signature=True)
        self._buffers = {comparison.memory: comparison for comparison in found}
        # Work-items that print a line in several calls may mix their parts.
        texts = (file.text for program in case.programs for file in program.files)
        self._mixed = any(map(_UNFINISHED_LINE.search, texts)) and any(
            max(launch.global_size) > 1 for launch in case.launches
        )
        self._text_counts = self._text_differs(self._parts(expected.printed), None)
        self._lines: list[Line] | None = None

    def _parts(self, text: str) -> list[str]:
        return pieces(text) if self._mixed else text.splitlines()

    def _text_differs(self, right: list[str], lines: list[Line] | None) -> bool:
        found = self._parts(self._actual.printed)
        # Numbers that nothing separates melt into others.
        if self._mixed and sorted("".join(right)) == sorted("".join(found)):
            return False
        if len(self._expected.printed) > _SURELY_PRINTED and len(found) < len(right):
            return False
        return compare_lines(right, found, self._tolerance, lines) is not None

    def remaining(self) -> tuple[Difference, ...]:
        found = []
        for name, compare in list(self._buffers.items()):
            if difference := compare(self._expected.outputs[name], self._actual.outputs[name]):
                found.append(difference)
            else:
                del self._buffers[name]
        if self._text_counts and self._lines is not None:
            self._text_counts = self._text_differs([line.text for line in self._lines], self._lines)
        if self._text_counts:
            lines = self._expected.printed.splitlines(), self._actual.printed.splitlines()
            found += filter(None, [compare_lines(*lines, self._tolerance)])
        return tuple(found)

    def widen(self, baseline: Observation, other: Observation) -> None:
        """Allows each value a few times the change between the runs."""
        for name, compare in self._buffers.items():
            if baseline.outputs[name] != other.outputs[name]:
                spread = compare.spread or Spread(compare.type, baseline.outputs[name])
                spread.add(other.outputs[name])
                self._buffers[name] = replace(compare, spread=spread, spread_factor=SPREAD_FACTOR)
        if self._text_counts and baseline.printed != other.printed:
            lines = self._lines or [read_line(part) for part in self._parts(baseline.printed)]
            others = [read_line(part) for part in self._parts(other.printed)]
            if [line.shape for line in lines] == [line.shape for line in others]:
                self._lines = [
                    widened(a, b, SPREAD_FACTOR) for a, b in zip(lines, others, strict=True)
                ]
            else:
                self._text_counts = False

    def excuse(self, baseline: Observation, other: Observation) -> None:
        """Allows anything in each output that changed, as another choice might change any part."""
        for name, compare in list(self._buffers.items()):
            exact = replace(compare, tolerance=Tolerance(ulps=0), spread=None)
            if exact(baseline.outputs[name], other.outputs[name]):
                del self._buffers[name]
        if sorted(self._parts(baseline.printed)) != sorted(self._parts(other.printed)):
            self._text_counts = False
