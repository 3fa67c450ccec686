"""Makes or opens an output folder, and keeps other runs out of it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path
from shlex import quote

from clreduce.errors import InputError
from clreduce.system import locked
from clreduce.system.files import make_private_folder
from clreduce.workdir.folder import RESUME, Workdir

Say = Callable[[str], None]


@contextmanager
def made(folder: Path, say: Say) -> Iterator[Workdir]:
    """A folder that we made goes again if nothing is written."""
    missing = list(takewhile(lambda path: not path.exists(), (folder, *folder.parents)))
    try:
        make_private_folder(folder)
    except OSError as problem:
        raise InputError(
            f"Cannot make the folder {folder}: {problem.strerror}. Give another --out."
        ) from None
    with locked(folder):
        try:
            yield Workdir(folder, say)
        finally:
            with suppress(OSError):
                for path in missing:
                    path.rmdir()


@contextmanager
def claimed(out: str | Path | None, input_name: str, say: Say) -> Iterator[Workdir]:
    """An empty folder for a new reduction."""
    with made(Path(out) if out else _unused(f"{Path(input_name).stem}-reduced"), say) as workdir:
        if not _cleared(workdir):
            resume = f", or go on with: clreduce resume {quote(str(workdir.path))}"
            ending = resume if workdir.has_state() else "."
            raise InputError(f"{workdir.path} is not empty. Give another --out{ending}")
        try:
            yield workdir
        finally:
            _cleared(workdir)


@contextmanager
def opened(folder: str | Path, say: Say) -> Iterator[Workdir]:
    """The folder of an earlier reduction."""
    workdir = Workdir(Path(folder), say)
    if not workdir.path.is_dir():
        workdir.read_state()  # It says what is wrong.
    with locked(workdir.path):
        yield workdir


def _cleared(workdir: Workdir) -> bool:
    if unstarted := workdir.is_unstarted():
        shutil.rmtree(workdir.path / RESUME, ignore_errors=True)
    return unstarted


def _unused(name: str) -> Path:
    paths = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(path for path in paths if not path.exists())
