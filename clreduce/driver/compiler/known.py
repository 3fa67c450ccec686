"""What is known about each compiler. One that is not in the table works too."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath


@dataclass(frozen=True)
class Known:
    name: str = ""
    vendor: str = ""
    """Whose tracker takes its bugs."""
    version: tuple[str, ...] = ("--version",)
    """The arguments with which it prints its version, or writes it into the current folder."""
    wrapper: str = ""
    """The flag that takes all build options as one word."""
    silencers: tuple[str, ...] = ()
    """Flags that would hide whose fault a failure is."""
    is_clang: bool = False


KNOWN = (
    Known("clang", "llvm", is_clang=True),
    Known("amdclang", "amd", is_clang=True),
    Known("ocloc", "igc", ("query", "OCL_DRIVER_VERSION"), "-options", ("-q", "-qq")),
    Known("clspv", "clspv"),
    Known("llvm-spirv", "llvm-spirv"),
    Known("poclcc", "pocl", (), "-b"),
)


def recognised(words: Sequence[str]) -> tuple[int, Known]:
    """The position of the compiler in a command, which may begin with `env` or `timeout`."""
    for position, word in enumerate(words):
        if position and not re.search(_LAUNCHERS, PurePath(words[0]).name):
            break
        for known in KNOWN:
            # As in `clang-19`, `clang++`, `x86_64-linux-gnu-clang` and `ocloc.exe`.
            spelt = rf"([\w.]+-){{2,}}{known.name}|{known.name}(\+\+)?(-[\d.]+)?(\.exe)?"
            if re.fullmatch(spelt, PurePath(word).name) and not re.match(r"\w+=|-", word):
                return position, known
    return 0, Known()


_LAUNCHERS = r"^(env|timeout|nice|time|taskset|setarch|stdbuf|wine|valgrind)$"


def name_of(words: Sequence[str]) -> str:
    """For messages: `clang`, or the file's name of a compiler that we do not know."""
    return recognised(words)[1].name or PurePath(words[0]).name
