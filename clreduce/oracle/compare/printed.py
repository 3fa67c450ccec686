"""Compares printed text: lines in any order, and floats as numbers."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from clreduce.oracle.compare.tolerance import Difference, Tolerance

_NUMBER = re.compile(
    r"([-+]?(?:0x[0-9a-f]+\.?[0-9a-f]*p[-+]?\d+|\d+\.\d*(?:e[-+]?\d+)?|\d+(?:e[-+]\d+)?"
    r"|(?<![a-z])(?:inf(?:inity)?|nan(?:\(\w*\))?)(?![a-z])))",
    re.IGNORECASE | re.ASCII,
)
_FLOAT_ULP = 2.0**-23
_SMALLEST_NORMAL = 2.0**-126
_MAX_TRIES = 50
"""How many neighbours of a line are tried as its partner, so that the time stays linear."""


@dataclass(frozen=True)
class Line:
    text: str
    shape: tuple[str, ...]
    """What stands between the numbers."""
    numbers: tuple[int | float, ...]
    resolutions: tuple[float, ...]
    """The worth of each number's last digit. Zero for an integer."""
    slack: tuple[float, ...]
    """What else each number may be off by."""


def read_line(text: str) -> Line:
    parts = _NUMBER.split(text)
    # A float's sign and digits decide how it is padded.
    shape = tuple(" ".join(part.split()) for part in parts[::2])
    numbers = [_number(part.lower()) for part in parts[1::2]]
    values, resolutions = zip(*numbers, strict=True) if numbers else ((), ())
    return Line(text, shape, values, resolutions, (0.0,) * len(numbers))


def _number(text: str) -> tuple[int | float, float]:
    if "n" in text:
        return float(text.partition("(")[0]), 0.0
    if "x" in text:
        try:
            return float.fromhex(text), 0.0
        except OverflowError:
            return math.inf, 0.0
    if text.lstrip("+-").isdigit() and len(text) <= 20:
        return int(text), 0.0
    digits, _, power = text.partition("e")
    return float(text), float(f"1e{int(power[:5] or 0) - len(digits.partition('.')[2])}")


def pieces(text: str) -> list[str]:
    """Numbers and single characters, which is all that is left when lines interleave."""
    parts = _NUMBER.split(text)
    return [*parts[1::2], *"".join("".join(parts[::2]).split())]


def _distance(a: float, b: float) -> float:
    if a == b or (math.isnan(a) and math.isnan(b)):
        return 0.0
    return abs(a - b) if math.isfinite(a) and math.isfinite(b) else math.inf


def widened(line: Line, before: Line, after: Line, factor: float) -> Line | None:
    """Allows for the line's change between two runs. None if more than its numbers changed."""
    if not line.shape == before.shape == after.shape:
        return None
    moved = (
        (math.inf if isinstance(a, int) else factor * distance) if distance else 0.0
        for a, distance in zip(
            before.numbers, map(_distance, before.numbers, after.numbers), strict=True
        )
    )
    return replace(line, slack=tuple(map(max, line.slack, moved)))


def _alike(right: Line, found: Line, tolerance: Tolerance) -> bool:
    for index, (a, b) in enumerate(zip(right.numbers, found.numbers, strict=True)):
        allowed = right.slack[index]
        if isinstance(a, float) or isinstance(b, float):
            # Two floats an ULP apart may round to neighbouring last digits.
            digit = 1.5 * min(
                filter(None, (right.resolutions[index], found.resolutions[index])), default=0
            )
            # The text does not tell a float from a double.
            ulps = tolerance.steps * _FLOAT_ULP * abs(a) if math.isfinite(a) else 0
            allowed += max(ulps, tolerance.absolute, _SMALLEST_NORMAL) + digit
        if _distance(a, b) > allowed:
            return False
    return True


def _order(line: Line) -> list[float]:
    return [math.inf if math.isnan(number) else number for number in line.numbers]


def _unmatched(
    right: Iterable[Line], found: Iterable[Line], tolerance: Tolerance
) -> tuple[list[Line], list[Line]]:
    by_shape = defaultdict(list)
    for line in sorted(found, key=_order, reverse=True):
        by_shape[line.shape].append(line)
    missing = []
    # Lines that would take any partner choose last.
    for line in sorted(right, key=lambda line: (math.inf in line.slack, _order(line))):
        others = by_shape[line.shape]
        nearest = range(len(others) - 1, max(len(others) - _MAX_TRIES, 0) - 1, -1)
        partner = next((i for i in nearest if _alike(line, others[i], tolerance)), None)
        if partner is None:
            missing.append(line)
        else:
            del others[partner]
    return missing, [line for others in by_shape.values() for line in reversed(others)]


def compare_lines(
    right: Sequence[str],
    found: Sequence[str],
    tolerance: Tolerance,
    allowances: Sequence[Line] | None = None,
    allows_more: bool = False,
) -> Difference | None:
    """`allowances` has the right lines once more, each with its slack."""
    spare = Counter(found)
    open_lines = []
    for index, text in enumerate(right):
        if spare[text] > 0:
            spare[text] -= 1
        else:
            open_lines.append(allowances[index] if allowances else read_line(text))
    missing, extra = _unmatched(open_lines, map(read_line, spare.elements()), tolerance)
    if not missing and (allows_more or not extra):
        return None
    absent = {line.text for line in missing}
    index = next((i for i, text in enumerate(right) if text in absent), len(right))
    expected = right[index] if missing else None
    actual = max(extra, key=lambda line: _common_start(line.text, expected or ""), default=None)
    count = max(len(missing), len(extra))
    return Difference(None, index, count, _shown(expected), _shown(actual.text if actual else None))


def _common_start(a: str, b: str) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), len(a))


def _shown(text: str | None) -> str:
    return "nothing" if text is None else repr(text[:200])
