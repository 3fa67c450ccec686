"""The one program of another tool's input, as a case that only builds it."""

from pathlib import Path

from clreduce.case.confinement import confined
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build
from clreduce.syntax.preprocess.includes import gather, include_folders, read_source, require_within
from clreduce.syntax.source import Source

PROGRAM = "main"


def readable_folders(path: Path, options: str) -> list[Path]:
    """Where the files that an input names may lie: its own folder, and those of the user's `-I`."""
    homes = [path] if path.is_dir() else [path.parent, path.resolve().parent]
    return homes + include_folders(options, Path.cwd())


def named_source(file: Path, within: list[Path]) -> Source:
    """A source file that the input names."""
    require_within(file, within, "its program")
    return read_source(file)


def building(source: Source, folder: Path, *options: str, within: list[Path] | None = None) -> Case:
    """`folder` is where the source lies, and where its headers are looked for first."""
    files, left = gather(source, folder, " ".join(filter(None, options)), Path.cwd(), within or ())
    case = Case((Program(PROGRAM, files),), (Build(PROGRAM, left),))
    return confined(case, folder) if within else case
