"""How large a program may be. Each limit is far above real use, and going past one is bad input."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SOURCE_CHARACTERS = 32_000_000
TOKENS = 2_000_000
"""In one file, and in the whole program after preprocessing."""
BRACKET_DEPTH = 1_000
INCLUDE_DEPTH = 200
INCLUDES = 20_000
MACRO_DEPTH = 500
"""Macro calls within the arguments of macro calls."""
MACRO_STEPS = 8_000_000
"""Tokens that all expansions together read or write, those that are replaced again included."""

_FRAMES = 100_000
_lock = threading.RLock()


@contextmanager
def room_for_trees() -> Iterator[None]:
    """Lets recursion go as deep as the limits allow, and keeps the cost of a large tree linear.

    Calls from Python to Python use no C stack, so the depth is safe in any thread. The garbage
    collector would walk a growing tree again and again, which doubles the time of a parse.
    """
    with _lock:
        frames, collecting = sys.getrecursionlimit(), gc.isenabled()
        sys.setrecursionlimit(max(frames, _FRAMES))
        gc.disable()
        try:
            yield
        finally:
            sys.setrecursionlimit(frames)
            if collecting:
                gc.enable()
