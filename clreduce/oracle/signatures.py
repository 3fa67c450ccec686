"""Reads a failure's signature from an observation, and says when two are the same bug."""

import re
from collections.abc import Sequence
from dataclasses import replace

from clreduce.driver.frames import SYSTEM_LIBRARIES, TOP_FRAMES, same_place
from clreduce.driver.observation import Observation
from clreduce.oracle.failure import Signature

LAUNCH = "clEnqueueNDRangeKernel"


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
    same_symptom = replace(pinned, frames=()) == replace(seen, frames=())
    return same_symptom and same_place(pinned.frames, seen.frames)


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
        return bool(asserted) or not seen.frames[0].library.startswith(SYSTEM_LIBRARIES)
    return on_cpu
