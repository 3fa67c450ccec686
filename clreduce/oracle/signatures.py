"""Reads a failure's signature from an observation, and says when two are the same bug."""

import re
from collections.abc import Sequence
from dataclasses import replace

from clreduce.driver.observation import Frame, Observation
from clreduce.oracle.failure import Signature

LAUNCH = "clEnqueueNDRangeKernel"
IN_KERNEL = "the kernel"
TOP_FRAMES = 3
"""Deeper frames tell how the compiler got there, which changes as the case shrinks."""
_SYSTEM = ("libc.", "libc-", "libpthread", "libstdc++", "libgcc", "ld-linux", "linux-vdso")
_ONE_FUNCTION = 0x800
"""Bytes. Code that reads freed memory trips at one of several instructions near each other."""


def driver_frames(frames: Sequence[Frame]) -> tuple[str, ...]:
    """The top frames that tell bugs apart. Those of `abort` and of recursion do not."""
    if any(frame.in_kernel for frame in frames):
        return (IN_KERNEL,)
    own = (f for f in frames if f.library and not f.library.startswith(_SYSTEM))
    return tuple(dict.fromkeys(f"{f.library}+{f.offset:#x}" for f in own))[:TOP_FRAMES]


def masked(message: str) -> str:
    """Without the places, names and numbers that differ from one candidate to the next."""
    message = re.sub(r"\S*[:(]\d+[:,)]\S*|\S*/\S*", "", message)
    message = re.sub(r"'[^']*'|\"[^\"]*\"|[%@][\w.]+", "_", message)
    return " ".join(re.sub(r"\b\w*\d\w*", "N", message).split())[:160]


def complaint(text: str, words: str) -> str:
    """The first line that holds one of the words, masked."""
    found = re.search(rf"^.*({words}).*$", text, re.IGNORECASE | re.MULTILINE)
    return masked(found[0]) if found else ""


def same_bug(pinned: Signature, seen: Signature) -> bool:
    if replace(pinned, frames=()) != replace(seen, frames=()):
        return False
    if not pinned.frames or not seen.frames:
        return not pinned.frames
    callers = pinned.frames[1:]
    return seen.frames[1 : len(pinned.frames)] == callers and _near(
        pinned.frames[0], seen.frames[0]
    )


def _near(one: str, other: str) -> bool:
    (library, _, offset), (other_library, _, other_offset) = (
        one.rpartition("+"),
        other.rpartition("+"),
    )
    if not library or library != other_library:
        return one == other
    return abs(int(offset, 16) - int(other_offset, 16)) < _ONE_FUNCTION


def steadiest(signatures: Sequence[Signature]) -> Signature:
    """The signature of most runs, with as many frames as more than half of them share."""
    for frames in range(TOP_FRAMES, -1, -1):
        cut = [replace(signature, frames=signature.frames[:frames]) for signature in signatures]
        best = max(cut, key=lambda pinned: sum(same_bug(pinned, seen) for seen in signatures))
        if 2 * sum(same_bug(best, seen) for seen in signatures) > len(signatures):
            break
    return best


def is_compilers(seen: Observation, on_cpu: bool) -> bool:
    """Whether the failure came before any kernel ran, so that no kernel's fault can be to blame."""
    if seen.outcome == "ok" or seen.call.startswith("clEnqueueRead"):
        return False
    if seen.call != LAUNCH:
        return True
    # Some drivers finish compiling at the launch. A kernel that has spoilt the heap makes the C
    # library crash, and a GPU's driver shows its own frames while it waits for a kernel.
    if not seen.frames or any(frame.in_kernel for frame in seen.frames):
        return False
    if seen.outcome == "crash":
        asserted = complaint(seen.messages, "assert|LLVM ERROR|unreachable")
        return bool(asserted) or not seen.frames[0].library.startswith(_SYSTEM)
    return on_cpu
