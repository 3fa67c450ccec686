"""Finds the text that the user has asked us not to touch."""

import re

from clreduce.syntax.lexer import comments

_MARKER = re.compile(r"//\s*clreduce:\s*(keep|end)\b", re.IGNORECASE)


def protected(text: str) -> list[tuple[int, int]]:
    """Each span from a `// clreduce: keep` through its `// clreduce: end`, or to the file's end."""
    if not _MARKER.search(text):
        return []
    regions: list[tuple[int, int]] = []
    opened = None
    for start, end in comments(text):
        marker = _MARKER.match(text, start, end)
        word = marker[1].lower() if marker else ""
        if word == "keep" and opened is None:
            opened = start
        elif word == "end" and opened is not None:
            regions.append((opened, end))
            opened = None
    return regions if opened is None else [*regions, (opened, len(text.rstrip()))]
