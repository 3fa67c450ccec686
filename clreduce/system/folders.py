"""Scratch folders that never stay behind, and folders that only one run may use."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from clreduce.errors import InputError
from clreduce.system.locks import try_lock
from clreduce.system.processes import children
from clreduce.system.watchdog import remove_folder

SCRATCH_LIMIT = 4 << 30
"""The bytes that one worker or command may keep in its scratch folder."""
LEAST_FREE_SPACE = 16 << 20


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty folder that is removed afterwards, even if we are killed."""
    folder = Path(tempfile.mkdtemp(prefix="", dir=children().scratch))
    try:
        yield folder
    finally:
        remove_folder(folder)


def overflows(folder: Path) -> bool:
    """Whether this is scratch space, and holds more than its limit."""
    return folder.is_relative_to(children().scratch) and _size_of(folder) > SCRATCH_LIMIT


def require_disk_space(but_for: Path | None = None) -> None:
    """On a full disk a driver or script fails in ways that say nothing about the case.

    What a run has itself written to the folder `but_for` counts as free.
    """
    free = shutil.disk_usage(children().scratch).free
    if free < LEAST_FREE_SPACE and free + (_size_of(but_for) if but_for else 0) < LEAST_FREE_SPACE:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(children().scratch.parent))


def _size_of(folder: Path) -> int:
    size = 0
    for parent, _, files in os.walk(folder):
        for name in files:
            with suppress(OSError):
                size += Path(parent, name).lstat().st_size
    return size


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names the file in an OSError, which does not when `write` or `close` has failed."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path.absolute())
        raise


def write_bytes(path: Path, raw: bytes) -> None:
    with writing(path):
        path.write_bytes(raw)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds an existing folder. The system lets go of it when we end, however that happens."""
    descriptor = try_lock(Path(folder))
    if descriptor is None:
        raise InputError(
            f"Another clreduce is working in {folder}. Wait for it, or choose another folder."
        )
    try:
        yield
    finally:
        os.close(descriptor)
