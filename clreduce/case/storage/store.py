"""Reads and writes a case's folder, which docs/cases.md describes."""

import tomllib
from pathlib import Path

from clreduce.case.check import check
from clreduce.case.confinement import confined
from clreduce.case.memory import Data
from clreduce.case.model import Case
from clreduce.case.storage.reader import case_from
from clreduce.case.storage.schema import CASE_FILE
from clreduce.case.storage.table import Table
from clreduce.case.storage.transaction import _MANIFEST, current, replace_files
from clreduce.case.storage.typed import first_misfit
from clreduce.case.storage.writer import case_files
from clreduce.errors import InputError
from clreduce.text import encoded, read_text

MAX_CASE_FILE_SIZE = 16 << 20


def read_case(path: Path, *, own: bool = False) -> Case:
    """Reads a `case.toml`, or the one in a folder. It runs nothing, and checks the case.

    Only a case that is known to be this user's `own` may have sources that name files elsewhere.
    """
    return read_case_and_files(path, own=own)[0]


def read_case_and_files(path: Path, *, own: bool = False) -> tuple[Case, dict[str, Path]]:
    """Also gives the files that the case was read from, by their names in its folder."""
    file = path / CASE_FILE if path.is_dir() else path
    located: dict[str, Path] = {}

    def locate(name: str) -> Path:
        located[name] = current(file.parent, name)
        return located[name]

    try:
        case, spellings = case_from(_document(locate(file.name)), file.parent, locate)
        check(case)
        as_stored, case = case, case if own else confined(case, file.parent)
        # A reduction may well leave a buffer of ints to a kernel that now reads chars.
        is_ours = _is_as_we_wrote_it(as_stored, file)
        if not is_ours and (misfit := first_misfit(case, spellings)):
            raise InputError(misfit)
    except InputError as problem:
        raise InputError(f"{file}: {problem}") from None
    except OSError as problem:
        raise InputError(f"Cannot read {problem.filename or file}: {problem.strerror}.") from None
    return case, {name: found for name, found in located.items() if found.is_file()}


def write_case(case: Case, folder: Path) -> None:
    """Saves the case. If this is cut short, `read_case` gives the old case or the new one."""
    replace_files(folder, case_files(case))


def _is_as_we_wrote_it(case: Case, file: Path) -> bool:
    written = Data(encoded(read_text(current(file.parent, file.name))))
    listing = current(file.parent, _MANIFEST)
    if listing.is_file():
        return written.digest in read_text(listing)
    # The archive has no list of our files.
    return case.context is not None and case_files(case)[CASE_FILE] == written


def _document(file: Path) -> Table:
    if not file.is_file():
        raise InputError("There is no such file. Give a case.toml, or the folder that holds it.")
    if file.stat().st_size > MAX_CASE_FILE_SIZE:
        raise InputError(
            f"It is larger than {MAX_CASE_FILE_SIZE >> 20} MiB. Keep data in files, named by @FILE."
        )
    text = read_text(file)
    if not text.strip():
        raise InputError("It is empty. The shortest case is the line: version = 1")
    try:
        return Table(tomllib.loads(text))
    except (ValueError, RecursionError) as problem:
        raise InputError(f"It is not valid TOML: {problem}.") from None
