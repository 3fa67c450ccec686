"""Refuses options that name what does not exist, before any work is done."""

from clreduce.errors import InputError
from clreduce.options import Options
from clreduce.passes.listing import ALL_PASSES
from clreduce.report.document.vendors import check_vendor


def checked(options: Options | None) -> Options:
    options = options or Options()
    for name in options.skipped - {entry.name for entry in ALL_PASSES}:
        raise InputError(f"There is no pass '{name}'. See `clreduce --list-passes`.")
    if options.vendor:
        check_vendor(options.vendor)
    return options
