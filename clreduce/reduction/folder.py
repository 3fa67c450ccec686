"""Claims the output folder, and keeps a copy of the input in it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from clreduce.case.schema import CASE_FILE
from clreduce.case.store import write_case
from clreduce.driver.system import locked
from clreduce.errors import InputError
from clreduce.reduction.loading import Input
from clreduce.reduction.state import STATE


@contextmanager
def claimed(out: str | Path | None, input_name: str) -> Iterator[Path]:
    """An empty folder that is ours alone. One that we made goes again if nothing is written."""
    folder = Path(out) if out else _unused(f"{Path(input_name).stem}-reduced")
    existed = folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as problem:
        raise InputError(
            f"Cannot make the folder {folder}: {problem.strerror}. Give another --out."
        ) from None
    with locked(folder):
        if any(folder.iterdir()):
            resume = f", or go on with `clreduce resume {folder}`" * (folder / STATE).exists()
            raise InputError(f"{folder} is not empty. Give another --out{resume}.")
        try:
            yield folder
        finally:
            if not existed:
                with suppress(OSError):
                    folder.rmdir()


def _unused(name: str) -> Path:
    paths = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(path for path in paths if not path.exists())


def keep_original(given: Input, folder: Path) -> None:
    """Copies the user's files byte for byte. What lies outside their folder is stored as read."""
    target, path = folder / "original", given.path
    target.mkdir()
    if path is None:
        write_case(given.case, target)
    elif path.is_dir():
        # A capture's recording can be gigabytes, and the output folder may lie in the input's.
        def left_out(parent: str, names: list[str]) -> list[str]:
            return [
                n
                for n in names
                if n == "recording" or Path(parent, n).resolve() == folder.resolve()
            ]

        shutil.copytree(path, target, symlinks=True, ignore=left_out, dirs_exist_ok=True)
    else:
        if path.suffix.lower() == ".toml":
            write_case(given.case, target)
            (target / CASE_FILE).unlink()
        shutil.copyfile(path, target / path.name)
        _keep_sources(given, path.parent, target)


def _keep_sources(given: Input, home: Path, target: Path) -> None:
    for file in (file for program in given.case.programs for file in program.files):
        name = Path(file.origin(0)[0])
        if name.is_absolute() or ".." in name.parts:
            name = Path(file.name)
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if found := next(filter(Path.is_file, (home / name, name)), None):
            shutil.copyfile(found, target / name)
        elif not (target / name).exists():
            (target / name).write_bytes(file.text.encode(errors="surrogateescape"))
