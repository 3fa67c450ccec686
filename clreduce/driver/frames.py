"""The frames of a native stack that tell crashes apart, and when two stacks are alike."""

import re
from collections.abc import Sequence

from clreduce.system.frame import Frame

IN_KERNEL = "the kernel"
TOP_FRAMES = 3
"""Deeper frames tell how the compiler got there, which changes as the case shrinks."""
SYSTEM_LIBRARIES = ("libc.", "libc-", "libpthread", "libstdc++", "libgcc", "ld-linux", "linux-vdso")
_FRAME = re.compile(r"(.+)\+(0x[0-9a-f]+)")
_ONE_FUNCTION = 0x800
"""Bytes. Code that reads freed memory trips at one of several instructions near each other."""


def driver_frames(frames: Sequence[Frame]) -> tuple[str, ...]:
    """The top frames that tell bugs apart. Those of `abort` and of recursion do not."""
    if any(frame.in_kernel for frame in frames):
        return (IN_KERNEL,)
    own = (f for f in frames if f.library and not f.library.startswith(SYSTEM_LIBRARIES))
    return tuple(dict.fromkeys(f"{f.library}+{f.offset:#x}" for f in own))[:TOP_FRAMES]


def same_place(pinned: Sequence[str], seen: Sequence[str]) -> bool:
    """Whether the second stack begins like the first, which may have fewer frames."""
    if not pinned or not seen:
        return not pinned
    return seen[1 : len(pinned)] == pinned[1:] and _near(pinned[0], seen[0])


def _near(one: str, other: str) -> bool:
    a, b = _FRAME.fullmatch(one), _FRAME.fullmatch(other)
    if not (a and b and a[1] == b[1]):
        return one == other
    return abs(int(a[2], 16) - int(b[2], 16)) < _ONE_FUNCTION
