"""Saves a build's headers while the shim holds the build, and reads them back."""

import hashlib
import logging
import socketserver
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clreduce.capture.files import KEPT, as_json, checked, damaged, parsed, read_json, write_json
from clreduce.capture.schema import Entry, File, Headers, blob_size
from clreduce.errors import InputError
from clreduce.syntax.options import include_folder, split_options
from clreduce.syntax.preprocess.includes import gather, read_source
from clreduce.syntax.source import Mark, Source
from clreduce.system.folders import write_bytes

_MAIN = "captured.cl"
"""Not `kernel.cl`, which an application's source may well include."""
_log = logging.getLogger(__name__)


@contextmanager
def saving_headers(recording: Path, scratch: Path) -> Iterator[Path]:
    """Answers the shim on a socket, and gives that socket's path."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            # The shim sends the line before it closes the brace.
            if build := parsed(self.rfile.read() + b"}"):
                try:
                    _save(recording / KEPT, checked(build, Entry, recording), scratch)
                except OSError as problem:
                    _log.warning("Cannot write %s: %s.", problem.filename, problem.strerror)

    path = scratch / "socket"
    with socketserver.UnixStreamServer(str(path), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield path
        finally:
            server.shutdown()


def sources_of(recording: Path, build: Entry) -> tuple[tuple[Source, ...], str]:
    """The build's source and headers, and its options without `-I`."""
    kept = recording / KEPT
    index = kept / f"headers-{build.id}.json"
    if not index.exists():
        options = (item for item in split_options(build.options) if include_folder(item) is None)
        return (read_source(_whole(kept, build.source), _MAIN),), " ".join(options)
    saved = read_json(index, Headers)
    if not saved.files:
        raise InputError(saved.problem) if saved.problem else damaged(index, "it lists no file")
    files = (read_json(kept / name, File) for name in saved.files)
    sources = (Source(f.name, f.text, tuple(Mark(*mark) for mark in f.marks)) for f in files)
    return tuple(sources), saved.options


def _whole(kept: Path, blob: str) -> Path:
    """A source that was cut short would fail to build, and pass for the application's."""
    path = kept / blob
    if not path.is_file() or path.stat().st_size != blob_size(blob):
        raise InputError(
            f"its source, {path}, is missing or cut short. The disk may have been full."
        )
    return path


def _save(kept: Path, build: Entry, scratch: Path) -> None:
    try:
        with tempfile.TemporaryDirectory(dir=scratch) as embedded:
            files, options = _gather(kept, build, Path(embedded))
        saved = Headers(tuple(_keep(kept, file) for file in files), options)
    except InputError as problem:
        saved = Headers(problem=str(problem))
    write_json(kept / f"headers-{build.id}.json", saved)


def _gather(kept: Path, build: Entry, embedded: Path) -> tuple[tuple[Source, ...], str]:
    """Headers that `clCompileProgram` got as programs are laid out as files, and found first."""
    # Of two with the same name, the first counts.
    for name, blob in reversed(build.headers):
        file = (embedded / name).resolve()
        if not file.is_relative_to(embedded.resolve()):
            raise InputError(f"the embedded header '{name}' has a path that leaves its folder.")
        file.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(file, _whole(kept, blob).read_bytes() if blob else b"")
    options = f'-I "{embedded}" {build.options}' if build.headers else build.options
    folder = embedded if build.headers else Path(build.folder)
    main = read_source(_whole(kept, build.source), _MAIN)
    return gather(main, folder, options, Path(build.folder))


def _keep(kept: Path, source: Source) -> str:
    file = File(source.name, source.text, tuple(mark[:3] for mark in source.marks))
    name = f"file-{hashlib.sha256(as_json(file)).hexdigest()}.json"
    write_json(kept / name, file)
    return name
