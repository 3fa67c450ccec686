"""What the search for a workaround found, as users and `result.json` get it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from clreduce.workarounds.search import Attempt, Cure

PATCH, GUARDED_PATCH = "workaround.patch", "workaround-guarded.patch"
PATCH_NAMES = re.compile(r"workaround(-\d+|-guarded)?\.patch")
DOCUMENT = "WORKAROUND.md"
_NOISE, _NOISE_SECONDS = 1.2, 0.0005
"""Times within this factor plus these seconds count as equal."""


@dataclass(frozen=True)
class Workaround:
    """One that was verified. `result.json` holds the same."""

    rewrite: str
    """Its name, or the build option."""
    change: str
    patch: str | None
    """The file in the output folder. None for a build option."""
    changed_lines: int
    files: tuple[str, ...]
    kernel_seconds: float | None
    checked: tuple[str, ...]
    not_checked: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Workarounds:
    found: tuple[Workaround, ...]
    """The best first."""
    tried: tuple[Attempt, ...]
    message: str
    """How to apply the best one, or why there is none."""
    diff: str = field(default="", repr=False)
    """The text of `workaround.patch`."""
    driver_runs: int
    seconds: float
    out: Path

    @property
    def exit_code(self) -> int:
        return 0 if self.found else 1


def ranked(cures: Sequence[Cure]) -> list[Cure]:
    """Patches before options, then by kernel time, then by size. A last resort loses a tie."""
    timed = sorted(cure.seconds for cure in cures if cure.seconds is not None)
    steps: list[float] = []
    for seconds in timed:
        if not steps or seconds > _NOISE * steps[-1] + _NOISE_SECONDS:
            steps.append(seconds)

    def key(cure: Cure) -> tuple[bool, int, bool, int]:
        speed = sum(cure.seconds is None or step <= cure.seconds for step in steps)
        lines = cure.patch.changed_lines if cure.patch else 0
        return cure.patch is None, speed, cure.is_last_resort, lines

    return sorted(cures, key=key)


def summaries(best_first: Sequence[Cure]) -> tuple[Workaround, ...]:
    return tuple(_summary(cure, rank) for rank, cure in enumerate(best_first, 1))


def _summary(cure: Cure, rank: int) -> Workaround:
    patch, name = cure.patch, f"workaround-{rank}.patch" if rank > 1 else PATCH
    return Workaround(
        cure.name,
        cure.change,
        name if patch else None,
        patch.changed_lines if patch else 0,
        patch.names if patch else (),
        cure.seconds,
        tuple(cure.evidence.checked),
        tuple(cure.evidence.unchecked),
    )
