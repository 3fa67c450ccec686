"""Weighs a difference against what runs with other allowed choices have shown."""

import math
import re
from collections import Counter
from dataclasses import replace

from clreduce.case.model import Case
from clreduce.driver.observation import Observation
from clreduce.instrument.variants.table import LIMITS, Excuses
from clreduce.oracle.compare.comparison import comparisons
from clreduce.oracle.compare.printed import Line, compare_lines, pieces, read_line, widened
from clreduce.oracle.compare.tolerance import Difference, Tolerance

_FACTORS = {"nearby": 4.0, "scalars": math.inf}
"""Times the change. A few runs do not find the worst case, and the reference has errors too."""

_UNFINISHED_LINE = re.compile(r'printf\s*\(\s*(?:"(?:[^"\\]|\\.)*"\s*)*+(?<!\\n")[,)]')


class Allowance:
    """The differences between two runs that nothing has excused yet."""

    def __init__(
        self, case: Case, expected: Observation, actual: Observation, tolerance: Tolerance
    ) -> None:
        self._expected, self._actual, self._tolerance = expected, actual, tolerance
        found = comparisons(case, expected, actual, tolerance, by_signature=True)
        self._buffers = {comparison.memory.name: comparison for comparison in found}
        self._found: dict[str, Difference] = {}
        # Work-items that print a line in several calls may mix their parts.
        texts = (file.text for program in case.programs for file in program.files)
        self._mixed = any(map(_UNFINISHED_LINE.search, texts)) and any(
            max(launch.global_size) > 1 for launch in case.launches
        )
        self._lines: list[Line | None] | None = None
        """The first baseline's, each with its slack. None stands for one that may be anything."""
        self._text = self._text_difference()

    def _parts(self, text: str) -> list[str]:
        return pieces(text) if self._mixed else text.splitlines()

    def _text_difference(self) -> Difference | None:
        lines = None if self._lines is None else [line for line in self._lines if line]
        right = self._parts(self._expected.printed) if lines is None else [x.text for x in lines]
        found = self._parts(self._actual.printed)
        # Numbers that nothing separates melt into others.
        if self._mixed and sorted("".join(right)) == sorted("".join(found)):
            return None
        is_long = len(self._expected.printed) > LIMITS["printed_characters"]
        if is_long and len(found) < len(right):
            return None
        is_open = self._lines is not None and None in self._lines
        difference = compare_lines(right, found, self._tolerance, lines, is_open)
        if difference and self._mixed:
            whole = self._expected.printed.splitlines(), self._actual.printed.splitlines()
            return compare_lines(*whole, self._tolerance)
        return difference

    def remaining(self) -> tuple[Difference, ...]:
        for name in self._buffers.keys() - self._found.keys():
            right, found = self._expected.outputs[name], self._actual.outputs[name]
            if difference := self._buffers[name](right, found):
                self._found[name] = difference
            else:
                del self._buffers[name]
        return (*(self._found[name] for name in self._buffers), *filter(None, [self._text]))

    def allow(self, baseline: Observation, other: Observation, excuses: Excuses) -> None:
        """Allows for the change between two runs, as `grammars/freedoms.toml` explains."""
        for name, compare in list(self._buffers.items()):
            before, after = baseline.outputs[name], other.outputs[name]
            if before == after:
                continue
            self._found.pop(name, None)
            if excuses != "buffers":
                self._buffers[name] = compare.widened(before, after, _FACTORS[excuses])
            elif replace(compare, tolerance=Tolerance(ulps=0), spread=None)(before, after):
                del self._buffers[name]
        if self._text and baseline.printed != other.printed:
            self._allow_text(self._parts(baseline.printed), self._parts(other.printed), excuses)

    def _allow_text(self, before: list[str], after: list[str], excuses: Excuses) -> None:
        if sorted(before) == sorted(after) and excuses == "buffers":
            return
        lines: list[Line | None] = self._lines or [read_line(part) for part in before]
        if excuses == "buffers" or len(lines) < len(before) or any(lines[len(before) :]):
            self._text = None
            return
        if len(before) == len(after):
            pairs = zip(lines, map(read_line, before), map(read_line, after), strict=False)
            new = [line and widened(line, a, b, _FACTORS[excuses]) for line, a, b in pairs]
            self._lines = new + lines[len(before) :]
        else:
            # Only the lines that every run prints are still needed, and there may be any others.
            lost = Counter(before) - Counter(after)
            kept = (None if text in lost else x for x, text in zip(lines, before, strict=False))
            self._lines = [*kept, None]
        self._text = self._text_difference()
