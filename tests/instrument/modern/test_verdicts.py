"""Each fault of a modern kernel is found at its line, and its harmless twin is clean."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from clreduce.case.choices import Choices
from clreduce.instrument.modern.sub_groups import in_rows
from clreduce.oracle.checkers.undefined import examine, simulate
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from tests.oracle.examples import SECONDS, case_of

VERDICTS = tomllib.loads(Path(__file__).with_name("verdicts.toml").read_text())
HEAD = "kernel void k(global int *o) { int i = get_global_id(0), l = get_local_id(0);"


def modern(text, items=16, group=8, options="-cl-std=CL3.0", **rest):
    case = case_of(text, items=items, group=group, options=options, count=items, **rest)
    launch = case.launches[0]
    return replace(case, choices=Choices(((launch, in_rows(launch, (group, 1, 1), 4)),)))


def checked(oclgrind, case):
    return examine(oclgrind, case, simulate(oclgrind, case, SECONDS), SECONDS)


def numbers(simulation):
    return np.frombuffer(simulation.observation.outputs["o"], "i4").tolist()


@pytest.mark.parametrize("name", VERDICTS)
def test_twins(oclgrind, name):
    entry = VERDICTS[name]
    text = f"{entry.get('before', '')}\n{HEAD} {entry['body']}\n}}\n".lstrip()
    bad, good = (modern(re.sub(r"<<(.*?)\|(.*?)>>", side, text)) for side in (r"\1", r"\2"))
    assert compile_on_oclgrind(oclgrind, good).errors == ()
    clean = checked(oclgrind, good)
    assert (clean.unchecked, clean.faults, clean.gaps, clean.ended) == (None, (), (), True)
    gives = entry.get("gives", [])
    assert numbers(clean)[: len(gives)] == gives
    assert clean.observation.printed == ""
    line = entry.get("line", text.count("\n", 0, text.rindex("<<")) + 1)
    fault = checked(oclgrind, bad).faults[0]
    assert (fault.kind, fault.line) == (entry["fault"], line)
