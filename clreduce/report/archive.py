"""The one file to attach to a report. It holds only what is handed to it, so never the input."""

import zipfile
from collections.abc import Mapping, Sequence
from io import BytesIO

from clreduce.case.memory import Data

ARCHIVE = "report.zip"
_TOP = "repro/"


def archive_of(files: Mapping[str, Data]) -> Data:
    with zipfile.ZipFile(written := BytesIO(), "w") as archive:
        for name, data in sorted(files.items()):
            # A bare entry has no date, so equal results give equal archives.
            entry = zipfile.ZipInfo(_TOP + name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data.raw, zipfile.ZIP_DEFLATED, compresslevel=1)
    return Data(written.getvalue())


def describe_archive(archive: Data, own_data: Sequence[str]) -> tuple[str, str]:
    """What the user is about to send."""
    names = (name.removeprefix(_TOP) for name in zipfile.ZipFile(BytesIO(archive.raw)).namelist())
    own = f"It still has your own data: {'; '.join(own_data)}."
    return (
        f"{ARCHIVE} holds {', '.join(names)}.",
        own if own_data else "None of its buffers or arguments holds data of yours.",
    )
