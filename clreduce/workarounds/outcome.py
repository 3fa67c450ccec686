"""What the search for a workaround found, as users and `result.json` get it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from clreduce.workarounds.search import Attempt, Fix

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


def ranked(fixes: Sequence[Fix]) -> list[Fix]:
    """Patches before options, then by kernel time, then by size. A last resort loses a tie."""
    timed = sorted(fix.seconds for fix in fixes if fix.seconds is not None)
    steps: list[float] = []
    for seconds in timed:
        if not steps or seconds > _NOISE * steps[-1] + _NOISE_SECONDS:
            steps.append(seconds)

    def key(fix: Fix) -> tuple[bool, int, bool, int]:
        speed = sum(fix.seconds is None or step <= fix.seconds for step in steps)
        lines = fix.patch.changed_lines if fix.patch else 0
        return fix.patch is None, speed, fix.is_last_resort, lines

    return sorted(fixes, key=key)


def summaries(best_first: Sequence[Fix]) -> tuple[Workaround, ...]:
    return tuple(_summary(fix, rank) for rank, fix in enumerate(best_first, 1))


def _summary(fix: Fix, rank: int) -> Workaround:
    patch, name = fix.patch, f"workaround-{rank}.patch" if rank > 1 else PATCH
    return Workaround(
        fix.name,
        fix.change,
        name if patch else None,
        patch.changed_lines if patch else 0,
        patch.names if patch else (),
        fix.seconds,
        tuple(fix.evidence.checked),
        tuple(fix.evidence.unchecked),
    )
