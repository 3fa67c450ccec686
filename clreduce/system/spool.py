"""A file that takes a child's output and stays small, however much is written."""

import os
from pathlib import Path

_TAIL = 16 << 10


class Spool:
    """Unlike a pipe, it never blocks the writer, and is complete as soon as the writer is done."""

    def __init__(self, path: Path, limit: int) -> None:
        self.file = path.open("a+b", buffering=0)
        self._limit = limit
        self._tail = b""

    def trim(self) -> None:
        """Drops the middle of a flood. The end stays, as a driver's last words are there."""
        size = os.fstat(self.file.fileno()).st_size
        if size > self._limit:
            self.file.seek(max(size - _TAIL, self._limit))
            self._tail = (self._tail + self.file.read(_TAIL))[-_TAIL:]
            self._cut(self._limit)

    def take(self) -> str:
        """All since the last time."""
        self.trim()
        self.file.seek(0)
        raw = self.file.read(self._limit)
        if self._tail:
            raw += b"\n[...]\n" + self._tail
        if raw:
            self._cut(0)
        self._tail = b""
        return raw.decode(errors="replace").replace(os.linesep, "\n")

    def _cut(self, size: int) -> None:
        self.file.truncate(size)
        # On Windows the child does not append, but shares our position in the file.
        self.file.seek(size)

    def close(self) -> None:
        self.file.close()
