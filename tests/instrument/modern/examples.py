"""Small modern kernels, in two work-groups of 8 with sub-groups of 4."""

from dataclasses import replace

import numpy as np

from clreduce.case.choices import Choices
from clreduce.instrument.modern.sub_groups import in_rows
from clreduce.oracle.checkers.undefined import examine, simulate
from tests.oracle.examples import SECONDS, case_of

HEAD = "kernel void k(global int *o) { int i = get_global_id(0), l = get_local_id(0);"


def modern(text, items=16, group=8, **rest):
    case = case_of(text, items=items, group=group, options="-cl-std=CL3.0", count=items, **rest)
    launch = case.launches[0]
    return replace(case, choices=Choices(((launch, in_rows(launch, (group, 1, 1), 4)),)))


def checked(oclgrind, case):
    return examine(oclgrind, case, simulate(oclgrind, case, SECONDS), SECONDS)


def numbers(simulation):
    return np.frombuffer(simulation.observation.outputs["o"], "i4").tolist()
