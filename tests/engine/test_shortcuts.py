"""The search need not test safe steps, or edits that remove what the failure needs."""

import random
import time
from dataclasses import replace
from itertools import combinations

import pytest

from clreduce.engine.search import INTERESTING
from clreduce.engine.space import Pass, Stage
from tests.engine.lists import REMOVE, Lists, Log, to_the_end

START = tuple(range(60))


def safe_removal(name, numbers):
    def edits(case):
        return [(number, ()) for number in case if number in numbers]

    return Pass(name, edits, Stage.OPENING, hope=100, is_safe=True)


SAFE = [safe_removal(f"safe-{n}", range(n, n + 10)) for n in (10, 20, 30, 40)]


def search(needed, passes, jobs=1, pause=0, space=None, is_defined=lambda case: True):
    log, tested = Log(), []

    def test(case, cancel):
        time.sleep(random.random() * pause)
        tested.append(case)
        if not needed <= set(case):
            return "no"
        return lambda cancel: INTERESTING if is_defined(case) else "undefined"

    result = to_the_end(space or Lists(), passes, test, START, log, jobs, losses=["no"])
    return result, log.outcomes, tested


def test_one_test_speaks_for_several_safe_steps():
    result, outcomes, tested = search({3}, SAFE)
    assert [o.verdict for o in outcomes] == [INTERESTING] * 4
    assert tested == [result] == [(*range(10), *range(50, 60))]


def test_a_safe_step_that_loses_the_failure_is_taken_back_and_never_the_best():
    result, outcomes, _ = search({3, 25}, [*SAFE, REMOVE])
    assert result == (3, 25)
    assert all({3, 25} <= set(o.candidate.case) for o in outcomes if o.is_best)


@pytest.mark.parametrize("jobs", [2, 5, 16])
def test_jobs_change_no_decision_where_steps_are_assumed(jobs):
    def decisions(*settings):
        def is_defined(case):
            return 44 in case or 55 not in case

        found = search({3, 25, 37, 55}, [*SAFE, REMOVE], *settings, is_defined=is_defined)
        return [(o.candidate.case, o.verdict, o.is_best, o.cached) for o in found[1]]

    assert decisions(jobs, 0.003) == decisions(1)


class Groups(Lists):
    """An edit is the numbers that it removes."""

    def apply(self, case, edits):
        return tuple(number for number in case if all(number not in edit for edit in edits))

    def compatible(self, chosen, offers):
        return iter(offers)

    def removed(self, case, edit):
        return frozenset(edit)

    def followed(self, case, edits, parts):
        return {part: self.apply([part], edits) for part in parts}


def test_no_pass_asks_again_about_what_another_has_found_to_be_needed():
    singles = Pass("singles", lambda case: [(n,) for n in case], Stage.OPENING, hope=8)
    triples = Pass("triples", lambda case: list(combinations(case, 3)))

    def asked(removes):
        passes = [replace(each, removes=removes) for each in (singles, triples)]
        result, outcomes, _ = search({3, 25, 37, 55}, passes, space=Groups())
        assert result == (3, 25, 37, 55)
        return sum(o.pass_name == "triples" for o in outcomes)

    assert asked(removes=True) == 0 < asked(removes=False)
