"""Programs that no driver could link."""

from clreduce.case.model import Case


def link_error(case: Case) -> str | None:
    return None
