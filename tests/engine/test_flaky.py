"""Simulated failures that come and go."""

import random

import pytest

from clreduce.engine.history import History, search_surely
from clreduce.engine.repeats import Repeats, measure_rate, runs_to_see
from tests.engine.lists import Log, search

NEEDED = {4, 17, 31}


def reduce_flaky(rate_of, seed):
    dice, start = random.Random(seed), tuple(range(40))

    def run_of(case):
        return lambda: dice.random() < rate_of(case)

    def is_flaky(case):
        nonlocal repeats
        if not repeats.is_flaky:
            failures, runs = measure_rate(run_of(case), least=5)
            repeats = Repeats(max(failures, 1) / runs)
        return repeats.is_flaky

    repeats, history = Repeats(), History(start)
    is_flaky(start)

    def holds(case):
        return repeats.fails(run_of(case), doubt=0.005)

    def one_search(case, strict):
        fails = holds if strict else lambda case: repeats.fails(run_of(case))
        return search(case, fails, log=Log(history))

    return set(search_surely(history, one_search, holds, len, is_flaky))


@pytest.mark.parametrize("rate", [0.5, 0.1, 0.05])
def test_nearly_every_reduction_reaches_the_minimum(rate):
    results = [reduce_flaky(lambda case: rate * (set(case) >= NEEDED), s) for s in range(20)]
    assert all(result >= NEEDED for result in results)
    assert results.count(NEEDED) >= 19


def test_the_failure_is_not_allowed_to_become_rare():
    """Each of four helpers that goes makes it four times rarer."""

    def rate_of(case):
        return 0.5 * (set(case) >= NEEDED) / 4 ** len({1, 9, 22, 38} - set(case))

    rates = [rate_of(reduce_flaky(rate_of, seed)) for seed in range(20)]
    assert min(rates) >= 0.5 / 4


def test_backs_up_to_the_last_case_that_holds_and_goes_on_strictly():
    history = History(tuple(range(40)))

    def holds(case):
        return set(case) >= NEEDED

    def one_search(case, strict):
        return search(case, holds if strict else lambda case: 4 in case, log=Log(history))

    assert set(search_surely(history, one_search, holds, len, lambda case: False)) == NEEDED


def test_a_steady_failure_is_run_once_and_a_fixed_count_is_obeyed():
    runs = []
    assert not Repeats().fails(lambda: runs.append(1))
    assert len(runs) == 1
    assert not Repeats(0.5, fixed=7).fails(lambda: runs.append(1))
    assert len(runs) == 8


def test_runs_to_see():
    assert [runs_to_see(rate, miss=0.01) for rate in (1, 0.5, 0.05)] == [1, 7, 90]
