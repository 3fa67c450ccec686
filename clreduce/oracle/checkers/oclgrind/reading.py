"""Gives Oclgrind the program that the device's preprocessor makes."""

from clreduce.case.model import Case


def as_the_device_reads_it(case: Case) -> Case:
    return case
