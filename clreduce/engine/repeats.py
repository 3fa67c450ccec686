"""How often to run a case whose failure comes and goes.

A candidate must fail about as often as the input did, not just once: accepting lucky runs would
make the bug rarer with each step. Wald's sequential test weighs the input's rate against a fifth
of it, and stops as soon as the evidence is enough.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, log

RAREST = 0.05
"""The lowest rate that we undertake to notice."""
STEADY = 0.85
"""From this rate on one run decides. An edit that is missed so seldom gets another chance."""
MOST_RUNS = 240
FALLEN = 5
"""A rate this many times lower than the input's has fallen too far."""


def runs_to_see(rate: float, miss: float) -> int:
    """The runs after which a failure of that rate stays unseen only with probability `miss`."""
    return 1 if rate >= 1 else ceil(log(miss) / log(1 - rate))


def needs_more_runs(failures: int, runs: int, least: int) -> bool:
    """`least` runs do if all fail. Otherwise it takes enough to see a dozen failures."""
    return runs < least or (failures < runs < MOST_RUNS and (failures < 12 or runs < 20))


def measure_rate(fails: Callable[[], bool], least: int) -> tuple[int, int]:
    """Failures and runs."""
    failures = runs = 0
    while needs_more_runs(failures, runs, least):
        failures += fails()
        runs += 1
    return failures, runs


@dataclass(frozen=True)
class Repeats:
    rate: float = 1.0
    fixed: int | None = None
    """The user's own rule instead: a case fails if any of this many runs does."""

    @property
    def is_flaky(self) -> bool:
        return self.rate < STEADY or (self.fixed or 1) > 1

    def fails(self, run: Callable[[], bool], doubt: float = 0.05) -> bool:
        """Whether the case still fails often enough. Either answer is wrong about `doubt` times."""
        if self.fixed or self.rate >= STEADY:
            runs = self.fixed or (1 if doubt >= 0.05 else runs_to_see(self.rate, doubt))
            return any(run() for _ in range(runs))
        # The measured rate may be too high, and a good candidate must not be lost for that.
        good = 0.8 * self.rate
        bad = good / FALLEN
        evidence, enough = 0.0, -log(doubt)
        while abs(evidence) < enough:
            evidence += log(good / bad) if run() else log((1 - good) / (1 - bad))
        return evidence > 0
