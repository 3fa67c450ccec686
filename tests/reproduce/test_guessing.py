from pathlib import Path

import pytest

from clreduce.case.contents import initial_bytes
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build
from clreduce.case.units import unit_of
from clreduce.options import Options
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.checkers.undefined import simulate
from clreduce.reproduce.coverage import Coverage, coverage
from clreduce.reproduce.guessing import launches_of
from clreduce.syntax.source import Source
from tests.oracle.examples import SECONDS, kernel

STYLES = Path(__file__).with_name("styles.cl").read_text()
FIRST_SIZES = {
    "serial": ((1,), (1,)),
    "per_group": ((16,), (1,)),
    "reverse": ((16,), (16,)),
    "saxpy": ((64,), (16,)),
    "stencil": ((8, 8), (4, 4)),
    "transpose": ((16, 16), (8, 8)),
    "gemm": ((16, 16), (8, 8)),
    "matvec": ((64,), (16,)),
    "sum": ((128,), (32,)),
    "scan": ((32,), (8,)),
    "halo": ((128,), (32,)),
    "histogram": ((64,), (16,)),
    "hash": ((1,), (1,)),
    "blur": ((8, 8), (4, 4)),
    "volume": ((4, 4, 4), (2, 2, 2)),
}


@pytest.fixture(scope="module")
def oclgrind():
    with Oclgrind(1) as oclgrind:
        yield oclgrind


def guesses(name, text=STYLES, **options):
    case = Case((Program("p", (Source("k.cl", text),)),), (Build("p"),))
    unit = unit_of(case, "p")
    (function,) = (each for each in unit.kernels if each.name == name)
    return list(launches_of(case, "p", unit, function, Options(**options)))


def sizes(case):
    return case.launches[0].global_size, case.launches[0].local_size


@pytest.mark.parametrize("name", FIRST_SIZES)
def test_the_first_guess_is_clean_and_computes_something(oclgrind, name):
    first = guesses(name)[0]
    assert sizes(first) == FIRST_SIZES[name]
    run = simulate(oclgrind, first, SECONDS)
    assert run.clean, run.faults
    assert any(run.observation.outputs[m.name] != initial_bytes(m) for m in first.memory)


@pytest.mark.parametrize("name", [*FIRST_SIZES, "total", "last_of_group"])
def test_a_clean_guess_runs_every_statement(oclgrind, name):
    def runs_all(case):
        found = coverage(oclgrind, case, SECONDS)
        return found.ran == found.reachable > 0 and simulate(oclgrind, case, SECONDS).clean

    assert any(map(runs_all, guesses(name)))


def test_no_guess_reads_only_zeros():
    for case in guesses("saxpy") + guesses("serial"):
        assert all(any(initial_bytes(memory)) for memory in case.memory)


def test_a_kernel_without_ids_is_also_tried_with_many_work_items():
    assert sizes(guesses("serial")[-1]) == ((64,), (16,))


def test_a_parameter_gets_the_values_that_it_is_tested_for():
    text = "kernel void k(ulong a, int b) { if (a > ULONG_MAX || a == 1ul << 63 || b == -9); }"
    values = {
        argument.raw for case in guesses("k", text) for argument in case.launches[0].arguments
    }
    assert {(1 << 63).to_bytes(8, "little"), (-9).to_bytes(4, "little", signed=True)} <= values


def test_the_users_sizes_stay():
    assert sizes(guesses("per_group", global_size=(48,))[0]) == ((48,), (1,))
    assert sizes(guesses("reverse", global_size=(48,))[0]) == ((48,), (48,))
    assert sizes(guesses("saxpy", local_size=(5,))[0]) == ((20,), (5,))
    assert sizes(guesses("total", args=["int[6]=ones", "int[6]=ones"])[0]) == ((6,), (6,))
    assert {sizes(case) for case in guesses("stencil", global_size=(6,), local_size=(3,))} == {
        ((6,), (3,))
    }


def test_coverage_counts_what_the_kernel_can_reach(oclgrind):
    helpers = "void f(global int *o) { *o = 1; }\nvoid unused(void) { return; }\n"
    case = kernel("int a;\nfor (int i = 0; i < *o; i++)\nf(o);\no[1] = 2;", helpers)
    found = coverage(oclgrind, case, SECONDS)
    assert (found, str(found)) == (Coverage(2, 4, "k.cl:1"), "2 of 4 statements ran")


def test_there_is_no_coverage_without_a_whole_run(oclgrind):
    assert coverage(oclgrind, kernel("error"), SECONDS) is None
