"""Tests that put off their costly part."""

import random
import time
import zlib

import pytest

from clreduce.engine.search import INTERESTING
from tests.engine.lists import REMOVE, Lists, Log, to_the_end


def shows(case):
    return {3, 30, 77} <= set(case)


def is_defined(case):
    """Each of a few numbers needs another, and a rare case is bad for no such reason."""
    has_all = all(n + 1 in case for n in (3, 40, 41, 90) if n in case)
    return has_all and zlib.crc32(bytes(case)) % 11 > 0


def search(jobs, passes_check, pause=0):
    log, checked = Log(), []

    def check(case):
        time.sleep(random.random() * pause)
        checked.append(case)
        return INTERESTING if passes_check(case) else "undefined"

    def test(case, cancel):
        time.sleep(random.random() * pause)
        return (lambda cancel: check(case)) if shows(case) else "no"

    return to_the_end(Lists(), [REMOVE], test, tuple(range(120)), log, jobs), log.outcomes, checked


def test_most_steps_need_no_check_and_each_best_case_has_had_one():
    result, outcomes, checked = search(1, lambda case: True)
    assert result == (3, 30, 77)
    assert [o.candidate.case for o in outcomes if o.is_best] == checked
    assert 2 * len(checked) < sum(o.verdict == INTERESTING for o in outcomes)


def test_a_step_that_fails_its_check_is_taken_back():
    result, outcomes, _ = search(1, is_defined)
    assert any(o.verdict == "undefined" for o in outcomes)
    assert all(is_defined(o.candidate.case) for o in outcomes if o.is_best)
    smaller = (result[:i] + result[i + 1 :] for i in range(len(result)))
    assert shows(result) and not any(shows(each) and is_defined(each) for each in smaller)


@pytest.mark.parametrize("jobs", [2, 3, 16])
def test_jobs_and_the_time_that_checks_take_change_no_decision(jobs):
    def decisions(*settings):
        return [(o.candidate.case, o.verdict, o.is_best, o.cached) for o in search(*settings)[1]]

    assert decisions(jobs, is_defined, 0.003) == decisions(1, is_defined)
