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

    def __str__(self) -> str:
        if self.memory is None:
            what, unit = f"printed {self.actual}, expected {self.expected}", "lines"
        else:
            what = f"{self.memory}[{self.index}] is {self.actual}, expected {self.expected}"
            unit = "elements"
        return what + (f" ({self.count:,} {unit} differ)" if self.count > 1 else "")
