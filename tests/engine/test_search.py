import random
import time
import zlib
from contextlib import suppress
from dataclasses import replace
from threading import Barrier, BrokenBarrierError

import pytest

from clreduce.engine.history import History
from clreduce.engine.space import Pass, Stage
from tests.engine.lists import REMOVE, Log, search


def erratic(case):
    """Needs 3 and 30, and is otherwise as far from monotonic as a real bug can be."""
    return {3, 30} <= set(case) and (len(case) == 60 or zlib.crc32(bytes(case)) % 4 > 0)


@pytest.mark.parametrize("seed", range(5))
def test_keeps_ten_of_two_hundred_in_few_tests(seed):
    needed, asked = set(random.Random(seed).sample(range(200), 10)), []
    result = search(range(200), lambda case: asked.append(case) or needed <= set(case))
    assert set(result) == needed
    assert len(asked) <= 100  # One at a time would take 210.
    assert len(set(asked)) == len(asked)


def test_no_single_edit_improves_the_result():
    result = search(range(60), erratic)
    assert erratic(result)
    assert not any(erratic(result[:i] + result[i + 1 :]) for i in range(len(result)))


@pytest.mark.parametrize("jobs", [2, 3, 16])
def test_jobs_change_no_decision(jobs):
    def unevenly_slow(case):
        time.sleep(random.random() / 500)
        return erratic(case)

    def decisions(fails, jobs):
        search(range(60), fails, jobs=jobs, log=(log := Log()))
        return [(o.candidate.case, o.verdict, o.cached) for o in log.outcomes]

    assert decisions(unevenly_slow, jobs) == decisions(erratic, 1)


def test_tests_run_side_by_side():
    barrier, met = Barrier(4), []

    def fails(case):
        with suppress(BrokenBarrierError):
            met.append(barrier.wait(20))
            barrier.abort()
        return 3 in case

    assert search(range(40), fails, jobs=4) == (3,)
    assert met


def test_a_pass_that_raises_is_reported_and_skipped():
    log = Log()
    assert search(range(9), lambda c: 3 in c, [Pass("bad", lambda c: 1 / 0), REMOVE], log=log) == (
        3,
    )
    assert set(log.broken) == {"bad"}


def split_9(case):
    return [(9, (1, 2, 3))] * (9 in case)


SPLIT = Pass("split", split_9, Stage.DETOUR, grows=True)


def test_growth_counts_when_the_clean_up_repays_it():
    assert search((8, 9), lambda c: {8, 9} <= set(c) or 2 in c, [REMOVE, SPLIT]) == (2,)


def test_growth_is_undone_and_never_the_best_when_it_does_not_pay():
    log = Log()
    assert search((9,), lambda c: 9 in c or {1, 2} <= set(c), [REMOVE, SPLIT], log=log) == (9,)
    assert any(o.candidate.case == (1, 2) and o.verdict == "interesting" for o in log.outcomes)
    assert not any(outcome.is_best for outcome in log.outcomes)


def test_edits_that_make_nothing_simpler_are_not_tested():
    asked = []
    swap = Pass("swap", lambda case: [(number, (number + 1,)) for number in case])
    assert search((5,), asked.append, [swap]) == (5,)
    assert asked == []


def test_known_verdicts_are_not_asked_again():
    log, asked = Log(), []
    first = search(range(60), erratic, log=log)
    known = {outcome.candidate.key: outcome.verdict for outcome in log.outcomes}
    assert search(range(60), asked.append, verdicts=known) == first
    assert asked == []


def test_a_barren_pass_gives_way_to_a_fruitful_one():
    barren = Pass("barren", lambda case: [(n, (n - 1000,)) for n in case])
    search(range(300), lambda c: 7 in c and min(c) >= 0, [barren, REMOVE], log=(log := Log()))
    assert sum(outcome.pass_name == "barren" for outcome in log.outcomes) < 20


def test_a_failure_while_a_pass_is_prepared_ends_the_search():
    def full_disk(case):
        raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        search(range(9), lambda c: 3 in c, [replace(REMOVE, prepare=full_disk)])


@pytest.mark.parametrize("last_good", [0, 3, 17, 19])
def test_backing_up_is_not_misled_by_cases_in_the_middle_that_do_not_hold(last_good):
    history = History(0)
    for case in range(1, 21):
        history.add(case)
    assert history.back_up(lambda case: case <= last_good and not 8 <= case <= 12) == last_good
