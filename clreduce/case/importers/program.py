"""The one program of a foreign input, as a case that only builds it."""

from pathlib import Path

from clreduce.case.model import Case, Program
from clreduce.case.steps import Build
from clreduce.syntax.preprocess.includes import gather
from clreduce.syntax.source import Source

PROGRAM = "main"


def building(source: Source, folder: Path, *options: str) -> Case:
    """`folder` is where the source lies, and where its headers are looked for first."""
    files, left = gather(source, folder, " ".join(filter(None, options)), Path.cwd())
    return Case((Program(PROGRAM, files),), (Build(PROGRAM, left),))
