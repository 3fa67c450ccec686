"""Rewrites what Oclgrind cannot run into what it can."""

from clreduce.case.model import Case


def lowered(case: Case) -> Case:
    return case
