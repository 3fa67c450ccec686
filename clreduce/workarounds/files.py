"""The user's own files behind a case's sources, with their bytes and their places."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from clreduce.case.memory import Data
from clreduce.case.model import Case
from clreduce.case.storage.origins import InputOrigins
from clreduce.case.storage.schema import source_files
from clreduce.case.units import options_of
from clreduce.errors import InputError
from clreduce.inputs.original import LARGEST_SOURCE
from clreduce.report.literals import code_span
from clreduce.syntax.options import include_folder, include_option, split_options
from clreduce.syntax.preprocess.includes import gather, read_source
from clreduce.syntax.source import Source
from clreduce.text import decoded, encoded


@dataclass(frozen=True)
class UserFile:
    name: str
    """Within the input's folder, as far as we know. It never leads out of a folder."""
    raw: bytes
    path: Path | None = None
    """None where the file is not, or no longer, known to be anywhere."""


@dataclass(frozen=True)
class Project:
    case: Case
    """The full program, with its own options and launch."""
    files: Mapping[Source, UserFile]
    folder: Path | None
    """That of the input."""
    notes: tuple[str, ...] = ()
    """What the user must know about the files that a patch is for."""
    large: Case | None = None
    """The user's own launch, where that is large and `case` runs only a few of its work-groups."""


def as_reduced(case: Case, origins: InputOrigins, copies: Path, input_name: str) -> Project:
    """The files as they were when the reduction began. Their copies are in `copies`."""
    files, changed, lost = {}, [], []
    for stored, source in source_files(case).items():
        names = source.origin(0)[0], source.name, stored, input_name, *origins.files
        file = next(_copies_of(source, copies, names), None)
        origin = origins.files.get(file.name) if file else None
        if file and origin and (now := _bytes_of(Path(origin.path))) is not None:
            file = replace(file, path=Path(origin.path))
            changed += [file.name] if Data(now).digest != origin.sha256 else []
        file = file or UserFile(stored, encoded(source.text))
        files[source] = file
        lost += [] if file.path else [file.name]
    notes = []
    if changed:
        notes.append(
            f"These files have changed since the reduction: {_listed(changed)}. The patch is for "
            "the old versions in `original/`, and was verified only with those. For today's, "
            "give `--source FILE`."
        )
    if lost:
        why = "are no longer where they were" if origins.files else "have no stored path"
        notes.append(
            f"These files {why}: {_listed(lost)}. The patch is for their copies in the output "
            "folder. For your own, give `--source FILE`."
        )
    return Project(case, files, Path(origins.folder) if origins.folder else None, tuple(notes))


def _listed(names: list[str]) -> str:
    return ", ".join(map(code_span, dict.fromkeys(names)))


def _copies_of(source: Source, copies: Path, names: tuple[str, ...]) -> Iterator[UserFile]:
    for name in dict.fromkeys(names):
        # The folder may be a stranger's.
        with suppress(OSError, ValueError, RuntimeError):
            is_plain = not PurePosixPath(name).is_absolute() and ".." not in Path(name).parts
            is_inside = is_plain and (copies / name).resolve().is_relative_to(copies.resolve())
            raw = _bytes_of(copies / name) if is_inside else None
            if raw is not None and _holds(raw, source):
                yield UserFile(name, raw)


def _bytes_of(path: Path) -> bytes | None:
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= LARGEST_SOURCE:
            return path.read_bytes()
    return None


def _holds(raw: bytes, source: Source) -> bool:
    """A source is its file, but for the names of the headers."""
    theirs, ours = decoded(raw).split("\n"), source.text.split("\n")
    pairs = zip(theirs, ours, strict=False)
    return len(theirs) == len(ours) and all(a == b or "include" in b for a, b in pairs)


def as_read(case: Case, folder: Path, notes: tuple[str, ...] = ()) -> Project:
    """For a case whose sources have just been read from the user's files."""
    files = {}
    for stored, source in source_files(case).items():
        raw = _bytes_of(Path(source.path)) if source.path else None
        if raw is not None and _holds(raw, source):
            files[source] = UserFile(source.name, raw, Path(source.path))
        else:
            files[source] = UserFile(stored, encoded(source.text))
    return Project(case, files, folder.resolve(), notes)


def with_source(old: Project, path: Path, options: str, copies: Path) -> Project:
    """The same experiment on this file and its headers. Of `options`, only `-I` counts."""
    programs = old.case.programs
    named = [p for p in programs if Path(old.files[p.files[0]].name).name == path.name]
    if programs[1:] and len(named) != 1:
        known = ", ".join(old.files[program.files[0]].name for program in programs)
        raise InputError(f"The case has several programs. --source must be one of: {known}.")
    program = (named or programs)[0]
    # The reduction's own -I is not stored, but where it led is.
    known_files = (old.files[header] for header in program.files[1:])
    homes = (home for f in known_files for home in _homes(f.path or copies / f.name, f.name))
    folders = [o for o in split_options(options) if include_folder(o) is not None]
    folders += (include_option(str(home)) for home in dict.fromkeys(homes))
    own = options_of(old.case, program.name)
    files, _ = gather(read_source(path), path.parent, " ".join([own, *folders]), Path.cwd())
    new = tuple(replace(p, files=files) if p is program else p for p in programs)
    project = as_read(replace(old.case, programs=new), path.parent)
    kept = {file: old.files[file] for p in programs if p is not program for file in p.files}
    before = {file.raw for file in old.files.values()}
    changed = [project.files[file].name for file in files if project.files[file].raw not in before]
    note = f"These files have changed since the reduction: {_listed(changed)}. The patch is for "
    notes = (f"{note}them as they are now.",) if changed else ()
    return replace(project, files={**project.files, **kept}, notes=notes)


def _homes(header: Path, name: str) -> list[Path]:
    return list(header.parents)[: len(Path(name).parts)]


def names_in_patch(project: Project, sources: list[Source]) -> tuple[list[str], Path | None]:
    """Also gives the folder in which the patch applies. `patch` refuses a name with `..`."""
    files = [project.files[source] for source in sources]
    paths = [file.path for file in files if file.path]
    if project.folder is None or len(paths) < len(files):
        return [file.name for file in files], None
    root = Path(os.path.commonpath([project.folder.absolute(), *(p.absolute() for p in paths)]))
    return [path.absolute().relative_to(root).as_posix() for path in paths], root
