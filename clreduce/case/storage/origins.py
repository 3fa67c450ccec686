"""The side files that remember where in the user's files each saved source came from."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from clreduce.syntax.source import Mark, Source

ORIGINS_FILE = ".case-origins.json"


@dataclass(frozen=True)
class FileOrigin:
    path: str
    sha256: str
    """Of its bytes when the reduction began."""


@dataclass(frozen=True)
class InputOrigins:
    """Where the user's files are. It names their folders, so it is never sent."""

    folder: str = ""
    """That of the input."""
    files: dict[str, FileOrigin] = field(default_factory=dict)
    """By the names of their copies."""

    def spelt(self) -> bytes:
        # Unlike msgspec's, this encoder can keep the bytes of a path that are not UTF-8.
        return json.dumps(asdict(self)).encode()

    @staticmethod
    def read(path: Path) -> "InputOrigins":
        try:
            return msgspec.convert(read_origins(path), InputOrigins)
        except ValueError:
            return InputOrigins()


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
            return Source(name, source.text, tuple(Mark(*mark) for mark in marks), source.path)
    return source


def _digest(source: Source) -> str:
    return hashlib.sha256(source.text.encode(errors="surrogateescape")).hexdigest()


def _is_plain(name: str) -> bool:
    # A script gets its candidate under this name, so it must not lead out of a folder.
    return name not in ("", "..") and "\0" not in name and Path(name).name == name


def _is_mark(mark: object) -> bool:
    """Older folders have no columns."""
    kinds = [type(part) for part in mark] if isinstance(mark, list) else []
    return kinds in ([int, str, int], [int, str, int, int])
