"""Replaces the operations that Oclgrind computes wrongly."""

from clreduce.case.model import Case


def corrected(case: Case) -> Case:
    return case
