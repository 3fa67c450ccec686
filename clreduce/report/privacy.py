"""Takes the names of the user, the home folder and the host out of text for a report."""

import getpass
import os
import platform
import re
from contextlib import suppress

_SCRATCH = re.compile(r"(?<![^\s'\"(=])[^\s'\"(=]*clreduce-scratch-[^\s'\":]*/")
_ANY_HOME = r"(?:/(?:home|Users)/|[A-Za-z]:\\Users\\)[^/\\\s'\":]+"
_SERIAL_NUMBER = re.compile(r" ?\(UUID: [^)]*\)")


def without_home(text: str) -> str:
    """All that may be changed in source code, where a user's name can be a variable's too."""
    home = os.path.expanduser("~").rstrip("/\\")
    own = rf"{re.escape(home)}(?![\w.-])|" if len(home) > 1 else ""
    # An option is glued to its folder, as in `-I/home/ann`.
    return re.sub(rf"(?:(?<=-[IL])|(?<![\w.]))(?:{own}{_ANY_HOME})", "~", text)


def scrubbed(text: str) -> str:
    text = without_home(_SERIAL_NUMBER.sub("", _SCRATCH.sub("", text)))
    host = platform.node()
    names = [(host, "HOST"), (host.partition(".")[0], "HOST")]
    with suppress(KeyError, OSError):
        names.append((getpass.getuser(), "USER"))
    for name, stand_in in names:
        if name:
            text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", stand_in, text)
    return text
