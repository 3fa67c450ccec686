"""Saves a build's headers while the shim holds the build, and reads them back."""

import hashlib
import json
import socketserver
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from clreduce.capture.recording import KEPT, parse_line
from clreduce.errors import InputError
from clreduce.syntax.options import include_folder, split_options
from clreduce.syntax.preprocess.includes import gather, read_source
from clreduce.syntax.source import Mark, Source

_MAIN = "captured.cl"
"""Not `kernel.cl`, which an application's source may well include."""


@contextmanager
def saving_headers(recording: Path, scratch: Path) -> Iterator[Path]:
    """Answers the shim on a socket, and gives that socket's path."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            # The shim sends the line before it closes the brace.
            if build := parse_line(self.rfile.read() + b"}"):
                _save(recording / KEPT, build, scratch)

    path = scratch / "socket"
    with socketserver.UnixStreamServer(str(path), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield path
        finally:
            server.shutdown()


def sources_of(recording: Path, build: Mapping[str, Any]) -> tuple[tuple[Source, ...], str]:
    """The build's source and headers, and its options without `-I`."""
    kept = recording / KEPT
    index = kept / f"headers-{build['id']}.json"
    if not index.exists():
        options = (item for item in split_options(build["options"]) if include_folder(item) is None)
        return (read_source(kept / build["source"], _MAIN),), " ".join(options)
    saved = json.loads(index.read_text())
    if "problem" in saved:
        raise InputError(saved["problem"])
    files = (json.loads((kept / name).read_text()) for name in saved["files"])
    sources = (Source(name, text, tuple(Mark(*m) for m in marks)) for name, text, marks in files)
    return tuple(sources), saved["options"]


def _save(kept: Path, build: Mapping[str, Any], scratch: Path) -> None:
    saved: dict[str, object]
    try:
        with tempfile.TemporaryDirectory(dir=scratch) as embedded:
            files, options = _gather(kept, build, Path(embedded))
        saved = {"files": [_keep(kept, file) for file in files], "options": options}
    except InputError as problem:
        saved = {"problem": str(problem)}
    (kept / f"headers-{build['id']}.json").write_text(json.dumps(saved))


def _gather(kept: Path, build: Mapping[str, Any], embedded: Path) -> tuple[tuple[Source, ...], str]:
    """Headers that `clCompileProgram` got as programs are laid out as files, and found first."""
    # Of two with the same name, the first counts.
    for name, blob in reversed(build["headers"]):
        file = (embedded / name).resolve()
        if not file.is_relative_to(embedded.resolve()):
            raise InputError(f"the embedded header '{name}' has a path that leaves its folder.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes((kept / blob).read_bytes() if blob else b"")
    options = f'-I "{embedded}" ' * bool(build["headers"]) + build["options"]
    folder = embedded if build["headers"] else Path(build["folder"])
    return gather(
        read_source(kept / build["source"], _MAIN), folder, options, Path(build["folder"])
    )


def _keep(kept: Path, file: Source) -> str:
    text = json.dumps([file.name, file.text, file.marks])
    name = f"file-{hashlib.sha256(text.encode()).hexdigest()}.json"
    (kept / name).write_text(text)
    return name
