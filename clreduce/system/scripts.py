"""The command that runs a user's script, however their editor saved it."""

import re
import sys
from pathlib import Path

from clreduce.text import decoded, encoded

_MOST_BYTES = 100_000
"""Of a script that is handed to its shell as one argument."""


def script_command(path: Path) -> list[str]:
    """As under C-Reduce, a script without a `#!` line is for `/bin/sh`."""
    with path.open("rb") as file:
        raw = file.read(_MOST_BYTES)
    text = decoded(raw)
    is_clean = encoded(text) == raw
    if sys.platform == "win32" or b"\0" in raw or (is_clean and text.startswith("#!")):
        return [str(path)]
    first = text.partition("\n")[0]
    interpreter = first[2:].strip().split(maxsplit=1) if first.startswith("#!") else []
    if interpreter and not re.search(r"sh\b", first):
        return [*interpreter, str(path)]
    # A shell would take a byte order mark and each CR for parts of words. `$0` stays the path.
    clean = [] if is_clean or len(raw) == _MOST_BYTES else ["-c", text]
    return [*(interpreter or ["/bin/sh"]), *clean, str(path)]
