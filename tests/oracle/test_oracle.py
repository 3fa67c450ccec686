"""Candidates that are smaller and still fail, but are not the driver's bug, are refused."""

import re
from dataclasses import replace
from threading import Event

import pytest

from clreduce.case.memory import Buffer
from clreduce.case.order import tokens_of
from clreduce.case.steps import Launch, MemoryArgument
from clreduce.driver.devices import select
from clreduce.engine.repeats import Repeats
from clreduce.engine.search import INTERESTING
from clreduce.oracle.blame import ENDLESS, UNDEFINED
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.criteria import Criteria
from clreduce.oracle.oracle import ALLOWED, INVALID, OTHER_BUG, Oracle
from clreduce.oracle.pace import SHORTEST_SIMULATION, Pace
from clreduce.oracle.predicates.excess import Slow
from clreduce.oracle.predicates.wrong_output import WrongOutput
from clreduce.oracle.run import Limits
from clreduce.oracle.runners import Runners, Setup
from clreduce.oracle.signature import LAUNCH, Miscompile, Signature
from clreduce.oracle.validity import Validity
from tests import faults
from tests.driver.examples import built
from tests.oracle.examples import SECONDS, kernel
from tests.oracle.temptations import HELPERS, TEMPTATIONS


def case_of(code):
    body = f"int z = o[7], id = get_local_id(0); {code} o[id] = 12345;"
    return kernel(body, HELPERS, items=2)


@pytest.fixture(scope="module")
def oracle():
    """Of a simulated miscompile."""
    limits = Limits(SECONDS, SECONDS)
    signatures = (Signature("wrong-output", LAUNCH),)
    criteria = Criteria(signatures, Validity("Oclgrind", ()), "clean", Repeats(), limits, limits)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in faults.environment("miscompile", old="12345", new="12346").items():
            patch.setenv(name, value)
        with Oclgrind(1) as oclgrind, Runners(Setup(select("portable")), 1, oclgrind) as runners:
            yield Oracle(runners, [WrongOutput()], criteria)


def amended(oracle, **changes):
    return Oracle(oracle.runners, oracle.predicates, replace(oracle.criteria, **changes))


def test_the_harmless_forms_are_accepted(oracle):
    assert (
        oracle.verdict(case_of(re.sub("<<|>>", "", "\n".join(TEMPTATIONS.values())))) == INTERESTING
    )


def test_an_invalid_candidate_is_refused_before_it_is_lowered(oracle):
    case = case_of("z = sub_group_reduce_add();")
    verdict, run = oracle.test(case)
    assert (verdict, run.observation) == (INVALID, None)


@pytest.mark.parametrize("kind", TEMPTATIONS)
def test_a_smaller_candidate_with_undefined_behaviour_is_refused(oracle, kind):
    whole, cut = (case_of(re.sub(mark, "", TEMPTATIONS[kind])) for mark in ("<<|>>", "<<.*>>"))
    assert tokens_of(cut) < tokens_of(whole)
    verdict, run = oracle.test(cut)
    assert verdict == (INVALID if kind == "recursion" else UNDEFINED)
    assert run.examine().faults[0].kind == kind
    # It would have passed for the bug. Only a divergent barrier upsets PoCL in another way.
    assert kind == "barrier divergence" or oracle.showing(run)


def test_a_candidate_that_writes_to_a_read_only_buffer_is_refused(oracle):
    case = replace(case_of(""), memory=(Buffer("o", "int", 8, access="read_only"),))
    assert oracle.verdict(case) == UNDEFINED


def test_a_candidate_that_never_ends_does_not_reach_the_device(oracle):
    hasty = amended(oracle, limits=Limits(SECONDS, 0.5))
    verdict, run = hasty.test(case_of("while (!z);"))
    assert (verdict, run.observation) == (ENDLESS, None)


def test_a_candidate_may_not_blind_a_check_that_the_input_passed(oracle):
    far = replace(case_of("z = o[2999999];"), memory=(Buffer("o", "int", 3_000_000),))
    assert oracle.verdict(far) == UNDEFINED
    assert amended(oracle, policy="clean where checked", gaps=()).verdict(far) == UNDEFINED
    assert (
        amended(oracle, policy="clean where checked", gaps=("data races",)).verdict(far)
        == INTERESTING
    )


def test_a_candidate_whose_difference_the_spec_allows_is_refused(oracle):
    assert oracle.verdict(kernel("o[0] = native_exp(o[0] + 0.0012345f) * 1e9f;")) == ALLOWED


def test_slow_leaves_room_for_what_the_driver_needs_for_any_kernel(oracle):
    run = oracle.new_run(case_of(""))

    def taking(seconds):
        return replace(run, observation=replace(run.observe(), step_seconds=(0, seconds)))

    assert Slow(2).match(taking(oracle.runners.measure_overhead())) is None
    assert Slow(2).match(taking(1e6)) == Signature("slow", LAUNCH)


@pytest.mark.parametrize("code", ["return barrier(0);", "const implicit = 1;", "undeclared();"])
def test_a_candidate_that_only_clang_would_take_is_refused(oracle, code):
    assert oracle.verdict(case_of(code)) == INVALID


def test_a_candidate_in_which_only_another_output_is_wrong_needs_no_check(oracle):
    def screened(body):
        text = f"kernel void k(global int *o, global int *p) {{ {body} }}"
        launch = Launch("p", "k", (1,), (1,), (MemoryArgument("o"), MemoryArgument("p")))
        case = built(text, launch, memory=(Buffer("o", "int", 1), Buffer("p", "int", 1)))
        pinned = Signature("wrong-output", LAUNCH, miscompile=Miscompile("o", True, ("p",)))
        return amended(oracle, signatures=(pinned,)).screen(case, Event())

    assert screened("*o = 1; *p = 12345;") == OTHER_BUG
    assert screened("*o = 12345; *p = 1;")(Event()) == INTERESTING


def test_time_limits_follow_the_last_successes_but_never_pass_the_fixed_ones(oracle):
    pace, run = Pace(), oracle.new_run(case_of(""))

    def limit_after(seconds):
        simulation = run.simulate()
        seen = replace(simulation.observation, seconds=seconds)
        pace.note(replace(run, simulation=replace(simulation, observation=seen)))
        return pace.limits_for(run, oracle.criteria, is_hang=False).reference

    assert pace.limits_for(run, oracle.criteria, is_hang=False) == run.limits
    assert [limit_after(s) for s in (0.001, 0.5, 0.1, 50)] == [SHORTEST_SIMULATION, 3, 3, SECONDS]
