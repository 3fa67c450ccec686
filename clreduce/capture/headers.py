"""Saves a build's headers while the shim holds the build, and reads them back."""

import hashlib
import logging
import re
import socketserver
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from clreduce.capture.files import KEPT, as_json, checked, damaged, parsed, read_json, write_json
from clreduce.capture.schema import Entry, File, Headers, blob_size
from clreduce.errors import InputError
from clreduce.syntax.options import include_folder, include_option, split_options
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


def located_in(files: tuple[Source, ...], path: str) -> tuple[Source, ...]:
    """The application's text has no file, so messages name the one that it gets in the case."""
    main, *headers = files
    marks = main.marks_within(0, len(main.text), 0)
    moved = (mark._replace(file=path) if mark.file == _MAIN else mark for mark in marks)
    name = main.name if path in (header.name.lower() for header in headers) else path
    return replace(main, name=name, marks=tuple(moved)), *headers


def with_own_folders(options: str) -> tuple[str, str]:
    """The options with each `-I` spelt as it was, and the folder of the first.

    The folders move below include/, so that the case needs nothing outside.
    """
    items, folders = [], []
    for item in split_options(options):
        if folder := include_folder(item):
            parts = folder.removeprefix(str(Path.home())).replace("\\", "/").split("/")
            # A driver may split it at a space, and no piece must then look like an option.
            plain = (re.sub(r"^\.+|\.\.+|[^\w .+-]|(?<= )\W+", "", part)[:200] for part in parts)
            folders.append("/".join(["include", *filter(None, plain)]))
            spelt = item[:2] + item[2:].replace(folder, folders[-1], 1)
            item = spelt if folder in item[2:] else include_option(folders[-1])
        items.append(item)
    return " ".join(items), "".join(folders[:1])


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
