"""How large a program may be. Each limit is far above real use, and going past one is bad input."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from clreduce.errors import InputError

SOURCE_CHARACTERS = 16_000_000
TOKENS = 2_000_000
"""In one file, and in the whole program after preprocessing."""
BRACKET_DEPTH = 1_000
CHAIN_LENGTH = 10_000
"""Operators or `else if`s in a row. This many always fit into `_FRAMES`."""
TYPE_DEPTH = 100
"""Pointers and dimensions in one type. A deeper one is not refused, but opaque or unknown."""
INCLUDE_DEPTH = 200
TOKENS_READ = 20_000_000
"""In all files together, counted again each time that a file is included."""
TOKENS_PER_INCLUDE = 500
"""What an `#include` counts for besides, so that empty files are not free."""
MACRO_DEPTH = 500
"""Macro calls within the arguments of macro calls."""
MACRO_STEPS = 8_000_000
"""Tokens that all expansions together read or write, those that are replaced again included."""
CHARACTERS_PER_STEP = 16
"""A long token counts for several steps."""

_FRAMES = 100_000
_lock = threading.RLock()


def exceeded(where: str, what: str, limit: int, unit: str) -> InputError:
    return InputError(
        f"{where}: {what} more than {limit:,} {unit}, which is the limit. "
        "Look there for something that repeats without end, or cut the program down first."
    )


def too_large(file: str) -> InputError:
    return InputError(
        f"{file} has more than {SOURCE_CHARACTERS:,} characters or {TOKENS:,} tokens, which is the "
        "limit. Move large tables into buffers, or cut the file down first."
    )


@contextmanager
def deep_recursion() -> Iterator[None]:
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
