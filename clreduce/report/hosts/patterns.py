"""Translates a predicate's regular expression for repro.c, which has only POSIX's."""

import re
from typing import NamedTuple

_CLASSES = {"d": "[:digit:]", "s": "[:space:]", "w": "[:alnum:]_"}
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}
_SPECIAL = ".[\\()*+?{|^$"
_PART = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?.?|(?:[*+?]|\{\d+(?:,\d*)?\})[?+]?|.", re.DOTALL
)


class PosixPattern(NamedTuple):
    text: str
    is_plain: bool = False
    """Whether `text` is only text to look for."""
    ignores_case: bool = False


class _Untranslatable(Exception):
    pass


def posix_pattern(pattern: str) -> PosixPattern | None:
    """None for what POSIX cannot say, such as a look-ahead."""
    if re.fullmatch(r"(?:\\[^A-Za-z0-9]|[^.\[\\()*+?{|^$])*", pattern):
        return PosixPattern(re.sub(r"\\(.)", r"\1", pattern, flags=re.DOTALL), is_plain=True)
    body = pattern.removeprefix("(?i)")
    try:
        return PosixPattern("".join(map(_part, _PART.findall(body))), ignores_case=body != pattern)
    except _Untranslatable:
        return None


def _part(part: str) -> str:
    if part == "(?:":
        return "("
    if part.startswith("(?") or re.fullmatch(r"\{|[*+?{].*\+", part):
        raise _Untranslatable
    if part.startswith("["):
        return re.sub(r"\\(.)", lambda escape: _member(escape[1]), part)
    if part.startswith("\\"):
        return _escape(part[1])
    # Whether a repeat is lazy changes what matches, but not whether something does.
    return part.removesuffix("?") if len(part) > 1 else part


def _escape(letter: str) -> str:
    if letter.lower() in _CLASSES:
        return f"[{'^' * letter.isupper()}{_CLASSES[letter.lower()]}]"
    if letter in _SPECIAL or letter == "b":
        return "\\" + letter
    return letter if letter in "]-" else _member(letter)


def _member(letter: str) -> str:
    """What an escape stands for between brackets, where POSIX has no escapes."""
    known = _CLASSES | _CONTROLS
    if letter not in known and (letter.isalnum() or letter in "[]^-"):
        raise _Untranslatable
    return known.get(letter, letter)
