"""Replaces several files of a folder as one step, and never loses what someone else wrote there.

New files are written to a draft folder. Renaming that folder is the moment of the change: from
then on readers look there first, while its files are moved into place one by one.
"""

import filecmp
import hashlib
import json
import shutil
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from pathlib import Path

from clreduce.case.memory import Data
from clreduce.errors import InputError
from clreduce.system.files import make_private_folder, write_private

SET_ASIDE = "set-aside"
_DRAFT = ".case-draft"
_PENDING = ".case-pending"
_MANIFEST = ".case-files.json"
"""The digest of each file that we wrote. Any other content is the user's."""

_COMPARED_BYTES = 1 << 16

Copies = dict[str, Path]
"""Where the user's version of each replaced file now is."""


def current(folder: Path, name: str) -> Path:
    """Where the newest version of the folder's file is. It never lies outside the folder."""
    pending = _inside(folder, name, _PENDING)
    return pending if pending and pending.is_file() else _own(folder, name)


def replace_files(
    folder: Path, files: Mapping[str, Data], keep: Collection[str] | None = ()
) -> Copies:
    """Writes `files`. Those of earlier calls go, unless `keep` names them or is None."""
    make_private_folder(folder)
    copies = _finish(folder)
    draft, known = folder / _DRAFT, _manifest(folder / _MANIFEST)
    digests = {name: digest for name, digest in known.items() if keep is None or name in keep}
    digests |= {name: data.digest for name, data in files.items()}
    changed = {
        name: data.raw
        for name, data in files.items()
        if known.get(name, data.digest) != data.digest
        or not _holds(_own(folder, name), data, known)
    }
    if not changed and digests == known:
        return copies
    shutil.rmtree(draft, ignore_errors=True)
    try:
        for name, raw in {**changed, _MANIFEST: json.dumps(digests).encode()}.items():
            write_private(draft / name, raw)
        draft.rename(folder / _PENDING)
    except OSError:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    return copies | _finish(folder)


def set_aside(folder: Path, names: Iterable[str]) -> Copies:
    return _copy_aside(folder, {name: current(folder, name) for name in names})


def _copy_aside(folder: Path, files: Mapping[str, Path]) -> Copies:
    """Into the first `set-aside` folder where the copies replace nothing else."""
    homes = (SET_ASIDE if number == 1 else f"{SET_ASIDE}-{number}" for number in count(1))
    home = next(
        home
        for home in homes
        if not (folder / home).is_file()
        and all(_has_place(_own(folder, f"{home}/{name}"), file) for name, file in files.items())
    )
    for name, file in files.items():
        if not (folder / home / name).exists():
            write_private(folder / home / name, file)
    return {name: folder / home / name for name in files}


def _has_place(copy: Path, file: Path) -> bool:
    return not copy.exists() or filecmp.cmp(copy, file, shallow=False)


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


def _holds(path: Path, data: Data, known: Mapping[str, str]) -> bool:
    """A large file that we wrote with this content is not read again at each save."""
    if not path.is_file() or path.stat().st_size != len(data.raw):
        return False
    is_trusted = len(data.raw) > _COMPARED_BYTES and data.digest in known.values()
    return is_trusted or path.read_bytes() == data.raw


def _finish(folder: Path) -> Copies:
    """Moves a pending change into place. This can be cut short and repeated."""
    pending = _inside(folder, ".", _PENDING)
    if pending is None:
        raise InputError(f"{folder / _PENDING} is not the folder that clreduce made. Remove it.")
    if not pending.exists():
        return {}
    manifest, known = pending / _MANIFEST, _manifest(folder / _MANIFEST)
    paths = (path for path in sorted(pending.rglob("*")) if path.is_file() and path != manifest)
    names = [path.relative_to(pending).as_posix() for path in paths]
    present = (name for name in names if _own(folder, name).is_file())
    copies = _copy_aside(
        folder, {n: folder / n for n in present if _digest(folder / n) != known.get(n)}
    )
    for name in names:
        make_private_folder(_own(folder, name).parent)
        (pending / name).replace(folder / name)
    if manifest.exists():
        for name in known.keys() - _manifest(manifest).keys():
            _remove_if_untouched(folder, name, known[name])
        manifest.replace(folder / _MANIFEST)
    shutil.rmtree(pending)
    return copies


def _remove_if_untouched(folder: Path, name: str, digest: str) -> None:
    path = _inside(folder, name)
    if path and path.is_file() and _digest(path) == digest:
        path.unlink()
        if path.parent != folder and not any(path.parent.iterdir()):
            path.parent.rmdir()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _manifest(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (ValueError, TypeError):
        return {}
