"""Replaces several files of a folder as one step, whenever the process or the disk gives out.

New files are written to a draft folder. Renaming that folder is the moment of the change: from
then on readers look there first, while its files are moved into place one by one.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from clreduce.case.memory import Data
from clreduce.errors import InputError

_DRAFT = ".case-draft"
_PENDING = ".case-pending"
_MANIFEST = ".case-files.json"
"""The digest of each file that we wrote, so that we remove no other."""

_COMPARED_BYTES = 1 << 16


def current(folder: Path, name: str) -> Path:
    """Where the newest version of the folder's file is. It never lies outside the folder."""
    pending = _inside(folder, name, _PENDING)
    return pending if pending and pending.is_file() else _own(folder, name)


def replace_files(folder: Path, files: Mapping[str, Data]) -> None:
    """Makes `files` the folder's own files. Those of earlier calls that are not among them go."""
    folder.mkdir(parents=True, exist_ok=True)
    _finish(folder)
    draft, known = folder / _DRAFT, _manifest(folder / _MANIFEST)
    digests = {name: data.digest for name, data in files.items()}
    changed = {
        name: data.raw
        for name, data in files.items()
        if known.get(name) != data.digest or not _holds(_own(folder, name), data)
    }
    if not changed and digests == known:
        return
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        for name, raw in {**changed, _MANIFEST: json.dumps(digests).encode()}.items():
            _write_durably(draft / name, raw)
        draft.rename(folder / _PENDING)
    except OSError:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    _finish(folder)


def _inside(folder: Path, name: str, within: str = "") -> Path | None:
    path = folder / within / name.replace("\\", "/")
    try:
        is_inside = path.resolve().is_relative_to(folder.resolve() / within)
        path.exists()  # Raises for a name that the file system cannot take.
    except (OSError, ValueError, RuntimeError):
        return None
    return path if is_inside else None


def _own(folder: Path, name: str) -> Path:
    if path := _inside(folder, name):
        return path
    raise InputError(
        f"the path {name[:200]!r} does not lead to a file inside the case's folder. Copy the file "
        "there: a case may not reach outside."
    )


def _holds(path: Path, data: Data) -> bool:
    if not path.is_file() or path.stat().st_size != len(data.raw):
        return False
    return len(data.raw) > _COMPARED_BYTES or path.read_bytes() == data.raw


def _write_durably(path: Path, raw: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(raw)
        file.flush()
        os.fsync(file.fileno())


def _finish(folder: Path) -> None:
    """Moves a pending change into place. This can be cut short and repeated."""
    pending = _inside(folder, ".", _PENDING)
    if pending is None:
        raise InputError(f"{folder / _PENDING} is not the folder that clreduce made. Remove it.")
    if not pending.exists():
        return
    manifest = pending / _MANIFEST
    for path in sorted(pending.rglob("*")):
        if path.is_file() and path != manifest:
            target = _own(folder, path.relative_to(pending).as_posix())
            target.parent.mkdir(exist_ok=True)
            path.replace(target)
    if manifest.exists():
        kept = _manifest(manifest)
        for name, digest in _manifest(folder / _MANIFEST).items():
            if name not in kept:
                _remove_if_untouched(folder, name, digest)
        manifest.replace(folder / _MANIFEST)
    shutil.rmtree(pending)


def _remove_if_untouched(folder: Path, name: str, digest: str) -> None:
    path = _inside(folder, name)
    if path is None or not path.is_file():
        return
    with path.open("rb") as file:
        untouched = hashlib.file_digest(file, "sha256").hexdigest() == digest
    if untouched:
        path.unlink()
        if path.parent != folder and not any(path.parent.iterdir()):
            path.parent.rmdir()


def _manifest(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (ValueError, TypeError):
        return {}
