"""A recording's files. They hold the user's secrets, or come from a stranger."""

import json
import os
from pathlib import Path
from typing import TypeVar

import msgspec

from clreduce.errors import InputError
from clreduce.system.folders import writing

KEPT = "kept"
T = TypeVar("T")


def damaged(path: Path, problem: object) -> InputError:
    return InputError(
        f"The recording is damaged at {path}: {problem}. Capture again, or get a new copy of it."
    )


def plain_files(folder: Path) -> list[Path]:
    """All files down to the second level. A link could lead to any file of the user's."""

    def within(parent: Path) -> list[os.DirEntry[str]]:
        with os.scandir(parent) as found:
            entries = list(found)
        for entry in entries:
            if not entry.is_file(follow_symlinks=False) and not entry.is_dir(follow_symlinks=False):
                raise _not_plain(entry.path)
        return entries

    if folder.is_symlink():
        raise _not_plain(folder)
    top = within(folder) if folder.is_dir() else []
    below = [each for entry in top if entry.is_dir() for each in within(Path(entry.path))]
    return sorted(Path(entry.path) for entry in top + below if entry.is_file())


def _not_plain(path: str | Path) -> InputError:
    return InputError(
        f"{path} is a link or a special file. A recording may hold only plain files and folders."
    )


def parsed(raw: bytes) -> object:
    """None unless it is JSON. The shim writes bytes that are not UTF-8, which msgspec refuses."""
    try:
        return json.loads(raw.decode(errors="surrogateescape"))
    except (ValueError, RecursionError):
        return None


def checked(value: object, schema: type[T], path: Path) -> T:
    try:
        return msgspec.convert(value, schema)
    except (msgspec.ValidationError, UnicodeError) as problem:
        raise damaged(path, problem) from None


def read_json(path: Path, schema: type[T]) -> T:
    if not path.is_file():
        raise damaged(path, "the file is missing")
    if (value := parsed(path.read_bytes())) is None:
        raise damaged(path, "it is not JSON")
    return checked(value, schema, path)


def as_json(value: msgspec.Struct) -> bytes:
    return json.dumps(msgspec.to_builtins(value)).encode()


def write_json(path: Path, value: msgspec.Struct) -> None:
    """Only the user can read the file, and it appears whole or not at all."""
    draft = path.with_suffix(".draft")
    with writing(path):
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(as_json(value))
        draft.replace(path)
