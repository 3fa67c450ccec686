"""Makes the embedded PoCL parse only the built-ins that a program names.

PoCL puts a megabyte of declarations before each program, and parsing them is most of a build.
It finds them from its library's path. So a worker loads the library through links in its scratch
folder, among which that one header is a file of our own. The source and options stay as they are.
"""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from clreduce.case.model import Program
from clreduce.driver.pocl.files import SUPPORT, files_of, packages_of
from clreduce.syntax.preprocess.pasting import made_of, may_paste
from clreduce.system.folders import write_bytes

_HEADER = SUPPORT / "share/pocl/include/opencl-c.h"
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_PART = re.compile(r"\s*(#[^\n]*|[^#;]+;?|;)")
_DECLARATION = re.compile(r"[\w\s]*\b__ovld\b[\w\s*]*?(\w+)\s*\([^(){}]*\)\s*;")
_WORD = re.compile(r"(?:-D)?(\w+)")
_INCLUDE = re.compile(r'(?:#|%:)[^\n]*?include\w*\s*(?:"([^"\n]*)")?')


def has_prelude(library: str) -> bool:
    return bool(library) and (packages_of(library) / _HEADER).is_file()


def linked_library(library: str, scratch: Path) -> str:
    """Mirrors PoCL's files in links, all but the header, and gives the library's link."""
    packages = packages_of(library)
    for file in files_of(library):
        if file != packages / _HEADER:
            link = scratch / file.relative_to(packages)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)
    return str(scratch / Path(library).relative_to(packages))


def quick_linker(scratch: Path) -> dict[str, str]:
    """The environment in which PoCL links kernels with gold, which takes half the time of `ld`."""
    if not (gold := shutil.which("ld.gold")):
        return {}
    (scratch / "ld").symlink_to(gold)
    return {"COMPILER_PATH": str(scratch)}


class Prelude:
    def __init__(self, library: str, scratch: Path) -> None:
        self._file = scratch / _HEADER
        self._whole = (packages_of(library) / _HEADER).read_text()
        self._parts = _PART.findall(_COMMENT.sub(" ", self._whole.replace("\\\n", "")))
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, part in enumerate(self._parts):
            declaration = _DECLARATION.fullmatch(part)
            self._positions[declaration[1] if declaration else ""].append(position)
        self._always = self._positions.pop("")

    def fit(self, programs: Iterable[Program], options: str) -> None:
        """Writes the header with every overload of each built-in that these could name."""
        files = [file for program in programs for file in program.files]
        text = "\n".join([options, *(file.text for file in files)]).replace("\\\n", "")
        unseen = set(_INCLUDE.findall(text)) - {file.name for file in files}
        header = self._whole
        if not unseen and "??" not in text:
            wanted = [at for name in self._named_in(text) for at in self._positions[name]]
            header = "\n".join(self._parts[at] for at in sorted(self._always + wanted))
        # Truncating a file would make ext4 write it to the disk at once.
        self._file.unlink(missing_ok=True)
        write_bytes(self._file, header.encode() + b"\n")

    def _named_in(self, text: str) -> Iterator[str]:
        # PoCL's macros rename `abs` to `_cl_abs`, and a program may use either.
        words = {word.removeprefix("_cl_") for word in set(_WORD.findall(text))}
        return (
            made_of(words, self._positions)
            if may_paste(text)
            else iter(words & self._positions.keys())
        )
