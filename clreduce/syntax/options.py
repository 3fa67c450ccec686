"""Reads a string of build options the way that drivers do."""

import os
import re
from pathlib import Path

_WORD = r"""(?:\\"|"(?:\\.|[^"\\])*+"|'[^']*+'|\S)++"""
_TAKES_A_VALUE = r"-[DUIx]|-include|-isystem|-mllvm|-Xclang"
_OPTION = re.compile(rf"(?:(?:{_TAKES_A_VALUE})\s+)?{_WORD}")


def split_options(options: str) -> list[str]:
    """One item for each option, as the user spelt it. `-D X=1` is one option."""
    return _OPTION.findall(options)


def _value(option: str) -> str:
    value = option[2:].strip()
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1]
    return re.sub(r'\\(")|"', r"\1", value)


def user_path(text: str) -> Path:
    """A path from within an option's value, where no shell has replaced the `~`."""
    return Path(text if "\0" in text else os.path.expanduser(text))


def include_folder(option: str) -> str | None:
    """The folder that one option adds to the search for headers, if it is an `-I`."""
    return _value(option) if option.startswith("-I") else None


def option_macros(options: str) -> dict[str, str]:
    """The body of each macro that `-D` defines and no later `-U` removes.

    The key of a macro with parameters includes them: `-DF(x)=x` gives `{"F(x)": "x"}`.
    """
    macros: dict[str, tuple[str, str]] = {}
    for option in split_options(options):
        head, equals, body = _value(option).partition("=")
        name = head.partition("(")[0]
        if option.startswith("-D") and name:
            macros[name] = head, body if equals else "1"
        elif option.startswith("-U"):
            macros.pop(name, None)
    return dict(macros.values())


def language_version(options: str) -> int:
    """The OpenCL C version that the options ask for, as in `__OPENCL_C_VERSION__`."""
    asked = re.findall(r"(?:^|\s)-cl-std=CL(\d)\.(\d)", options, re.IGNORECASE)
    return int("".join(asked[-1])) * 10 if asked else 120
