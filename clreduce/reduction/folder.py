"""Claims the output folder, and keeps a copy of the input in it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path
from shlex import quote

from clreduce.case.storage.store import write_case
from clreduce.errors import InputError
from clreduce.inputs.loading import Input
from clreduce.reduction.state import ORIGINAL, RESUME, STATE, is_unstarted
from clreduce.report.files import write_atomically
from clreduce.system import locked


@contextmanager
def made(folder: Path) -> Iterator[Path]:
    """A folder that is ours alone. One that we made goes again if nothing is written."""
    missing = list(takewhile(lambda path: not path.exists(), (folder, *folder.parents)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as problem:
        raise InputError(
            f"Cannot make the folder {folder}: {problem.strerror}. Give another --out."
        ) from None
    with locked(folder):
        try:
            yield folder
        finally:
            with suppress(OSError):
                for path in missing:
                    path.rmdir()


@contextmanager
def claimed(out: str | Path | None, input_name: str) -> Iterator[Path]:
    """An empty output folder."""
    with made(Path(out) if out else _unused(f"{Path(input_name).stem}-reduced")) as folder:
        if not _cleared(folder):
            resume = f", or go on with: clreduce resume {quote(str(folder))}"
            ending = resume if (folder / STATE).exists() else "."
            raise InputError(f"{folder} is not empty. Give another --out{ending}")
        try:
            yield folder
        finally:
            _cleared(folder)


def _cleared(folder: Path) -> bool:
    if unstarted := is_unstarted(folder):
        shutil.rmtree(folder / RESUME, ignore_errors=True)
    return unstarted


def _unused(name: str) -> Path:
    paths = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(path for path in paths if not path.exists())


def show_original(folder: Path) -> None:
    with suppress(FileNotFoundError):
        (folder / RESUME / ORIGINAL).rename(folder / ORIGINAL)


def keep_original(given: Input, folder: Path) -> None:
    """Copies the user's files byte for byte. What lies outside their folder is stored as read.

    The copy is out of sight until `show_original`, as nothing may show before the first save.
    """
    target, path = folder / RESUME / ORIGINAL, given.path
    target.mkdir(parents=True)
    if path is None:
        write_case(given.case, target)
    elif given.files:
        for name, file in given.files.items():
            if ".." not in Path(name).parts and not Path(name).is_absolute():
                _copy(file, target / name)
    elif path.is_dir():
        # The output folder may lie in the input's.
        def left_out(parent: str, names: list[str]) -> list[str]:
            return [name for name in names if Path(parent, name).resolve() == folder.resolve()]

        shutil.copytree(path, target, symlinks=True, ignore=left_out, dirs_exist_ok=True)
    else:
        _copy(path, target / path.name)
        _keep_sources(given, path.parent, target)


def _copy(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, target)


def _keep_sources(given: Input, home: Path, target: Path) -> None:
    for file in (file for program in given.case.programs for file in program.files):
        name = Path(file.origin(0)[0])
        if name.is_absolute() or ".." in name.parts:
            name = Path(file.name)
        if found := next(filter(Path.is_file, (home / name, name)), None):
            _copy(found, target / name)
        elif not (target / name).exists():
            write_atomically(target / name, file.text.encode(errors="surrogateescape"))
