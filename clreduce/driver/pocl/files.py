"""The embedded PoCL's files. It finds them from its library's path, so they move together."""

from pathlib import Path

SUPPORT = Path("pocl_binary_distribution/.libs")


def packages_of(library: str) -> Path:
    """The folder that holds both `pyopencl/.libs/libpocl….so` and `SUPPORT`."""
    return Path(library).parents[2]


def files_of(library: str) -> list[Path]:
    support = (packages_of(library) / SUPPORT).rglob("*")
    return [Path(library), *filter(Path.is_file, support)]
