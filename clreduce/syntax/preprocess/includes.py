"""Reads a program from disk with all its headers, and puts them side by side under plain names."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from clreduce.errors import InputError
from clreduce.syntax import limits
from clreduce.syntax.options import include_folder, split_options, user_path
from clreduce.syntax.preprocess.mentions import mentions
from clreduce.syntax.preprocess.preprocessor import Preprocessor, Request
from clreduce.syntax.preprocess.scan import scanned
from clreduce.syntax.preprocess.view import Reading
from clreduce.syntax.source import Excerpt, Source, Splice, spliced
from clreduce.text import read_text


def read_source(path: Path, name: str | None = None) -> Source:
    """The file's text, under its own name unless another is given."""
    # A character takes up to four bytes.
    text = read_text(path, 4 * limits.SOURCE_CHARACTERS + 8)
    if len(text) > limits.SOURCE_CHARACTERS:
        raise limits.too_large(str(path))
    return Source(name or path.name, text, path=os.path.realpath(path))


def include_folders(options: str, cwd: Path) -> list[Path]:
    items = split_options(options)
    return [cwd / user_path(name) for item in items if (name := include_folder(item))]


def require_within(path: Path, folders: Sequence[Path], what: str) -> None:
    """Follows links, so that none leads out of the folders."""
    real = Path(os.path.realpath(path))
    if not any(real.is_relative_to(os.path.realpath(folder)) for folder in folders):
        raise InputError(
            f"{what} lies outside the case's folder, at {real}. Copy it there: a case may not "
            "reach outside."
        )


def gather(
    main: Source,
    folder: Path,
    options: str,
    cwd: Path,
    within: Sequence[Path] = (),
    missing_ok: bool = False,
) -> tuple[tuple[Source, ...], str]:
    """`main` and every header that it may include, and the options without their `-I`.

    `main` lies in `folder`, and the options were given in `cwd`. If `within` names folders, a
    header that lies in none of them is refused unread. With `missing_ok`, one that is not found is
    left to the compiler, which may have folders of its own.
    """
    headers = _Headers(main, folder, include_folders(options, cwd), cwd, within)

    def find(request: Request) -> Source | None:
        return headers.find(request._replace(certain=False) if missing_ok else request)

    preprocessor = Preprocessor(main, find, options)
    preprocessor.run()
    # The driver's own macros may choose branches that ours did not.
    for source in headers.sources:
        reading = Reading(0, source, scanned(source))
        for first, end, keyword, _ in reading.scan.stops:
            if keyword == "include" and end > first + 2:
                header = preprocessor.header(reading.excerpt(first + 2, end).text)
                if header:
                    headers.find(Request(reading.excerpt(first, end), *header, certain=False))
        # `__has_include` must go on finding what it found before the names became plain.
        for mention in mentions(source.text) if "__has_include" in source.text else ():
            if mention.kind == "has" and mention.name:
                start, end = mention.name
                name, quoted = source.text[start:end], source.text[end] == '"'
                headers.find(Request(Excerpt(source, start - 1, end + 1), name, quoted, False))
    rest = " ".join(item for item in split_options(options) if include_folder(item) is None)
    return tuple(map(headers.rewritten, headers.sources)), rest


class _Headers:
    def __init__(
        self, main: Source, folder: Path, search: list[Path], cwd: Path, within: Sequence[Path]
    ) -> None:
        self._within = within
        self.sources = [main]
        self._folder, self._search, self._cwd = folder, search, cwd
        self._by_path = {os.path.realpath(folder / main.name): main}
        self._folders = {main.name: folder}
        self._names: dict[str, dict[tuple[int, int], str | None]] = {main.name: {}}
        """For each `#include` of each file, the name that it needs in place of its own."""

    def find(self, request: Request) -> Source | None:
        includer, start, end = request.directive
        beside = [self._folders[includer.name]]
        folders = beside + self._search if request.quoted else self._search + beside
        # Drivers also look in the working directory.
        paths = (folder / request.name for folder in (*folders, self._folder, self._cwd))
        path = next(filter(os.path.isfile, paths), None)
        if path is None:
            if request.certain:
                file, line = includer.origin(start)
                raise InputError(
                    f"{file}:{line}: cannot find the header '{request.name}'. Looked in: "
                    f"{', '.join(map(str, dict.fromkeys(folders)))}. Add its folder with -I."
                )
            return None
        if self._within:
            require_within(path, self._within, "{}:{}: the header".format(*includer.origin(start)))
        source = self._by_path.get(os.path.realpath(path)) or self._load(path)
        if start < end:
            name = None if source.name == request.name else source.name
            self._names[includer.name].setdefault((start, end), name)
        return source

    def _load(self, path: Path) -> Source:
        plain = Path(re.sub(r"[^\w.+-]", "_", path.name, flags=re.ASCII))
        taken = {source.name.lower() for source in self.sources}
        names = (f"{plain.stem}_{number}{plain.suffix}" for number in range(2, len(taken) + 3))
        name = next(name for name in (plain.name, *names) if name.lower() not in taken)
        read = read_source(path, self._shown(path))
        marks = () if read.name == name else tuple(read.marks_within(0, len(read.text), 0))
        source = self._by_path[os.path.realpath(path)] = Source(name, read.text, marks, read.path)
        self.sources.append(source)
        self._folders[name], self._names[name] = path.parent, {}
        return source

    def _shown(self, path: Path) -> str:
        """The path by which the user knows the header, without the folders above the project."""
        absolute = Path(os.path.abspath(path))
        for root in map(os.path.abspath, (self._folder, self._cwd)):
            if absolute.is_relative_to(root):
                return absolute.relative_to(root).as_posix()
        return f"{absolute.parent.name}/{absolute.name}"

    def rewritten(self, source: Source) -> Source:
        splices = [
            Splice(
                start, end, (f'"{name}"' if source.text[start] in '"<' else f'#include "{name}"',)
            )
            for (start, end), name in self._names[source.name].items()
            if name
        ]
        return spliced(source, splices) if splices else source
