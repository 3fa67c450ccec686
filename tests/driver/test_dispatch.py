"""Whatever plays or prints host steps handles each kind, and refuses one that it does not know."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest

from clreduce.case import steps
from clreduce.case.memory import Buffer, Data
from clreduce.case.model import Case
from clreduce.case.storage.store import read_case
from clreduce.driver.opencl.calls import Plan
from clreduce.report.hosts.programs import host_files
from tests.driver.examples import program
from tests.report.examples import failure

CALLS = {
    steps.Build("p"): ("clBuildProgram", "._build("),
    steps.Compile("q"): ("clCompileProgram", ".compile("),
    steps.Link("r", ("q",)): ("clLinkProgram", ".link("),
    steps.FetchBinaries("p"): ("clGetProgramInfo", ".BINARIES"),
    steps.ReloadBinaries("p"): ("clBuildProgram", "_Program(context, list("),
    steps.CreateKernel("p", "k"): ("clCreateKernel", "cl.Kernel("),
    steps.QueryKernel("p", "k"): ("clGetKernelWorkGroupInfo", ".get_work_group_info("),
    steps.Write("b", Data(b"a")): ("clEnqueueWriteBuffer", "1, b_update"),
    steps.Copy("b", "b", 1, 0, 1): ("clEnqueueCopyBuffer", "clEnqueueCopyBuffer"),
    steps.Launch("p", "k", (1,)): ("clEnqueueNDRangeKernel", "clEnqueueNDRangeKernel"),
}
"""For each kind of step: its last call, and what repro.py says for it."""
PROGRAMS = tuple(program("kernel void k() {}", name) for name in "pq")


def case_up_to(count):
    return Case(PROGRAMS, tuple(CALLS)[:count], (Buffer("b", "char", 2),))


def hosts(case):
    files = host_files(case, failure("crash"))
    return [files[name].raw.decode() for name in ("repro.c", "repro.py")]


def test_each_kind_is_here_or_in_the_sequence_that_other_tests_run():
    sequence = read_case(Path(__file__).parents[1] / "case/version2").steps
    assert {type(step) for step in (*CALLS, *sequence)} == set(get_args(steps.Step))


@pytest.mark.parametrize("count", range(1, len(CALLS) + 1))
def test_the_worker_and_both_host_programs_make_each_call(oclgrind, count):
    case = case_up_to(count)
    call, _ = words = CALLS[case.steps[-1]]
    seen = oclgrind.run(case, timeout=60)
    assert (seen.outcome, seen.call) == ("ok", call)
    before = hosts(case_up_to(count - 1)) if count > 1 else ("", "")
    for word, old, new in zip(words, before, hosts(case), strict=True):
        assert new.count(word) > old.count(word)


def test_a_new_kind_of_step_is_not_dropped():
    case = case_up_to(1)
    with pytest.raises(AssertionError, match="unreachable"):
        Plan(replace(case, steps=(*case.steps, object())))
