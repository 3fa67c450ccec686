"""The input's own files, for the copy that an output folder keeps."""

from pathlib import Path

from clreduce.case.storage.writer import case_files
from clreduce.inputs.loading import Input
from clreduce.text import encoded


def original_files(given: Input, out: Path) -> dict[str, bytes | Path]:
    """Each by its name in the copy. What lies outside the user's folder is stored as read."""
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
        file = next(filter(Path.is_file, (path.parent / name, name)), None)
        found.setdefault(name.as_posix(), file or encoded(source.text))
    return found


def _stays_inside(name: Path) -> bool:
    return not name.is_absolute() and ".." not in name.parts
