"""How far two outputs may lie apart, and what is said where they lie further."""

from dataclasses import dataclass, field

from clreduce.case.model import Expectation

DEFAULT_ULPS = 4


@dataclass(frozen=True)
class Tolerance:
    """A float is right within `ulps` or within `absolute`. Integers must be equal."""

    ulps: int | None = None
    """None is the default, `DEFAULT_ULPS`."""
    absolute: float = 0.0

    @property
    def steps(self) -> int:
        return DEFAULT_ULPS if self.ulps is None else self.ulps


@dataclass(frozen=True)
class Difference:
    memory: str | None
    """None for printed text."""
    index: int
    """The first element that differs. In text, the first such line, counted from 0."""
    count: int
    """How many elements or lines differ."""
    expected: str
    actual: str
    right_values: tuple[Expectation, ...] = field(default=(), repr=False)
    """What the first few wrong values should have been, and how nearly."""
    element: str = ""
    """The first wrong scalar's name, as in `o[3].s1` or `dst[x=1, y=0].g`."""
    unit: str = "lines"
    """What `count` counts."""

    def __str__(self) -> str:
        what = "printed" if self.memory is None else f"{self.element} is"
        count = f" ({self.count:,} {self.unit} differ)" if self.count > 1 else ""
        return f"{what} {self.actual}, expected {self.expected}{count}"
