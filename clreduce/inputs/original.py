"""The input's own files, for the copy that an output folder keeps."""

from collections.abc import Mapping
from pathlib import Path

from clreduce.case.memory import Data
from clreduce.case.storage.origins import FileOrigin, InputOrigins
from clreduce.case.storage.writer import case_files
from clreduce.inputs.loading import Input
from clreduce.syntax.limits import SOURCE_CHARACTERS
from clreduce.text import encoded

LARGEST_SOURCE = 4 * SOURCE_CHARACTERS
"""In bytes."""


def original_files(given: Input, out: Path) -> dict[str, bytes | Path]:
    """Each by its name in the copy. A source that no file holds is stored as read."""
    path = given.path
    if path is None:
        return {name: data.raw for name, data in case_files(given.case).items()}
    if given.files:
        return {name: file for name, file in given.files.items() if _stays_inside(Path(name))}
    if path.is_dir():
        # The output folder may lie in the input's, and a link may lead to any file.
        files = (file for file in path.rglob("*") if file.is_file() and not file.is_symlink())
        own = (file for file in files if not file.resolve().is_relative_to(out.resolve()))
        return {file.relative_to(path).as_posix(): file for file in own}
    found: dict[str, bytes | Path] = {path.name: path}
    for source in (file for program in given.case.programs for file in program.files):
        name = Path(source.origin(0)[0])
        name = name if _stays_inside(name) else Path(source.name)
        if source.path and Path(source.path) == path.resolve():
            continue
        is_taken = source.path and found.get(name.as_posix()) not in (None, Path(source.path))
        name = Path(source.name) if is_taken else name
        found.setdefault(
            name.as_posix(), Path(source.path) if source.path else encoded(source.text)
        )
    return found


def input_origins(given: Input, originals: Mapping[str, bytes | Path]) -> InputOrigins:
    """Where those of the files are that could be source code."""
    if given.path is None:
        return InputOrigins()
    files = {
        name: FileOrigin(str(file.resolve()), Data(file.read_bytes()).digest)
        for name, file in originals.items()
        if isinstance(file, Path) and file.is_file() and file.stat().st_size <= LARGEST_SOURCE
    }
    folder = given.path if given.path.is_dir() else given.path.parent
    return InputOrigins(str(folder.resolve()), files)


def _stays_inside(name: Path) -> bool:
    return not name.is_absolute() and ".." not in name.parts
