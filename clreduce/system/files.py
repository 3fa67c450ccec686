"""Writes files that only their owner can read, since users' kernels and data are often secret."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from clreduce.system.folders import writing


def make_private_folder(folder: Path) -> None:
    """Also makes the folders above it that are missing. Those that exist keep their modes."""
    for path in (*reversed(folder.parents), folder):
        if not path.is_dir():
            path.mkdir(mode=0o700, exist_ok=True)


@contextmanager
def open_private(path: Path, mode: str) -> Iterator[IO[bytes]]:
    make_private_folder(path.parent)
    with (
        writing(path),
        open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
    ):
        yield file


def write_private(path: Path, content: bytes | Path) -> None:
    """Makes a new file that holds these bytes, or those of that file, and waits for the disk."""
    with open_private(path, "xb") as file:
        if isinstance(content, Path):
            with content.open("rb") as source:
                shutil.copyfileobj(source, file)
        else:
            file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_atomically(path: Path, raw: bytes) -> None:
    draft = path.with_name(f".{path.name}.draft")
    draft.unlink(missing_ok=True)
    try:
        write_private(draft, raw)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
