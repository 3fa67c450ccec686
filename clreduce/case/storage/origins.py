"""The side file that remembers where in the user's files each saved source came from."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from clreduce.syntax.source import Mark, Source

ORIGINS_FILE = ".case-origins.json"


def spell_origins(sources: Mapping[str, Source]) -> bytes:
    """`sources` are keyed by their paths in the case's folder."""
    entries = {
        path: {"sha256": _digest(source), "name": source.name, "marks": source.marks}
        for path, source in sources.items()
    }
    return json.dumps(entries, separators=(",", ":")).encode()


def read_origins(path: Path) -> object:
    """The file only adds to a case, so a missing or damaged one is no error."""
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except (OSError, ValueError, RecursionError):
        return {}


def with_origin(source: Source, path: str, origins: object) -> Source:
    """The source under its old name and with its marks, unless someone has edited it since."""
    entry = origins.get(path) if isinstance(origins, dict) else None
    match entry:
        case {"sha256": digest, "name": str(name), "marks": list(marks)} if (
            digest == _digest(source) and _is_plain(name) and all(map(_is_mark, marks))
        ):
            return Source(name, source.text, tuple(Mark(*mark) for mark in marks))
    return source


def _digest(source: Source) -> str:
    return hashlib.sha256(source.text.encode(errors="surrogateescape")).hexdigest()


def _is_plain(name: str) -> bool:
    # A script gets its candidate under this name, so it must not lead out of a folder.
    return name not in ("", "..") and "\0" not in name and Path(name).name == name


def _is_mark(mark: object) -> bool:
    return isinstance(mark, list) and [type(part) for part in mark] == [int, str, int]
