"""The one file to attach to a report. It holds only what is handed to it, so never the input."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

from clreduce.report.files import replacing

ARCHIVE = "report.zip"
_TOP = "repro/"


def write_archive(folder: Path, files: Mapping[str, bytes]) -> None:
    with replacing(folder / ARCHIVE) as file, zipfile.ZipFile(file, "w") as archive:
        for name, raw in sorted(files.items()):
            # A bare entry has no date, so equal results give equal archives.
            entry = zipfile.ZipInfo(_TOP + name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, raw, zipfile.ZIP_DEFLATED, compresslevel=1)


def replace_in_archive(folder: Path, name: str, raw: bytes) -> None:
    """Does nothing where the folder has no archive."""
    if not zipfile.is_zipfile(folder / ARCHIVE):
        return
    with zipfile.ZipFile(folder / ARCHIVE) as archive:
        files = {entry.removeprefix(_TOP): archive.read(entry) for entry in archive.namelist()}
    write_archive(folder, files | {name: raw})
