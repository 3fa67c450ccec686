"""A simulated driver aborts on one number. The crash to keep is a real segfault in its build."""

from dataclasses import replace
from threading import Event

import pytest

from clreduce.driver.devices import select
from clreduce.engine.repeats import Repeats
from clreduce.engine.search import INTERESTING
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.criteria import Criteria
from clreduce.oracle.oracle import BEHAVES, OTHER_BUG, Oracle
from clreduce.oracle.other_crashes import OtherCrashes
from clreduce.oracle.predicates.crash import Crash
from clreduce.oracle.run import Limits, Run
from clreduce.oracle.runners import Runners, Setup
from clreduce.oracle.validity import Validity
from clreduce.reduction.modes import try_faster_modes
from tests import faults
from tests.driver.examples import built
from tests.oracle.examples import SECONDS

PINNED = built("kernel void k(global float2 *o, float4 v) { *o = v.xyz.hi; }")
OTHER = built("kernel void k(global int *o) { *o = 4711; }")
LIMITS, CRASH = Limits(SECONDS, SECONDS), Crash("crash")


@pytest.fixture(scope="module")
def oracle():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in faults.environment("crash", patterns="4711", how="abort").items():
            patch.setenv(name, value)
        with Oclgrind(1) as oclgrind, Runners(Setup(select("portable")), 1, oclgrind) as runners:
            run = Run(PINNED, runners, LIMITS)
            signatures = (CRASH.match(run),)
            assert try_faster_modes(runners.driver, PINNED, run.observe(), SECONDS)
            criteria = Criteria(signatures, Validity(None, ()), "any", Repeats(), LIMITS, LIMITS)
            yield Oracle(runners, [CRASH], criteria)


def knowing_the_other(oracle, **settings):
    return OtherCrashes({CRASH.match(oracle.new_run(OTHER))}, **settings)


def verdict(oracle, others, case):
    found = replace(oracle, other_crashes=others).screen(case, Event())
    return found(Event()) if callable(found) else found


def test_a_crash_that_never_came_with_the_pinned_one_is_refused(oracle):
    others = OtherCrashes()
    assert (verdict(oracle, others, OTHER), others.known) == (BEHAVES, set())


def test_a_known_one_lets_the_search_go_on_but_is_marked_and_never_confirmed(oracle):
    others = knowing_the_other(oracle)
    assert verdict(oracle, others, OTHER) == verdict(oracle, others, PINNED) == INTERESTING
    assert others.has_let_pass(OTHER) and not others.has_let_pass(PINNED)
    assert not replace(oracle, other_crashes=others).accepts(OTHER)


def test_after_the_search_has_strayed_a_known_one_is_refused_too(oracle):
    assert verdict(oracle, knowing_the_other(oracle, may_pass=False), OTHER) == BEHAVES


def test_a_case_that_showed_the_pinned_crash_by_luck_fails_its_check(oracle, monkeypatch):
    """Its first run is that of the case with the pinned crash."""
    others, lucky = knowing_the_other(oracle, may_pass=False), oracle.new_run(PINNED).observe()
    new_run = Oracle.new_run
    monkeypatch.setattr(Oracle, "new_run", lambda *a: replace(new_run(*a), observation=lucky))
    assert verdict(oracle, others, OTHER) == OTHER_BUG
