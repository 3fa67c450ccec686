"""Other tools' files as cases: one module for each format."""

from pathlib import Path

from clreduce.case.check import check
from clreduce.case.importers import clsmith, intercept, oclgrind, piglit
from clreduce.case.model import Case
from clreduce.errors import InputError

FORMATS = {
    "an Intercept Layer replay": intercept,
    "an Oclgrind simulation": oclgrind,
    "a CLSmith kernel": clsmith,
    "a piglit test": piglit,
}
"""Each has `recognises(path)` and `read(path, options, kernel)`."""


def import_case(path: Path, options: str = "", kernel: str | None = None) -> Case | None:
    """The case in a known format, or None. `options` follow the format's own build options."""
    for what, format in FORMATS.items():
        if not format.recognises(path):
            continue
        try:
            case: Case = format.read(path, options, kernel)
            check(case)
        except InputError as problem:
            is_outside = "lies outside" in str(problem)
            advice = " Or allow that folder with -I." if is_outside else ""
            raise InputError(f"{path}, read as {what}: {problem}{advice}") from None
        except OSError as problem:
            raise InputError(
                f"{path}, read as {what}: cannot read {problem.filename}: {problem.strerror}."
            ) from None
        return case
    return None
