"""An output changes under the other choices just where the specification leaves it open."""

import numpy as np
import pytest

from clreduce.case import units
from clreduce.oracle.checkers.device_choices import other_choices, other_orders, with_device_choices
from clreduce.oracle.checkers.oclgrind.lowering import lower
from tests.instrument.modern.examples import HEAD, modern
from tests.oracle.examples import SECONDS, kernel

COUNTER = "(global atomic_int *)o"


@pytest.mark.parametrize(
    "body, depends_on",
    [
        (f"atomic_fetch_add({COUNTER}, sub_group_reduce_add(i) * get_sub_group_local_id());", ""),
        (f"atomic_store({COUNTER}, i);", "the order of atomic"),
        (f"atomic_store({COUNTER}, atomic_load({COUNTER}) + 1);", "the order of atomic"),
        ("o[i] = !sub_group_any(l == 1);", ""),
        ("o[i] = sub_group_any(l == 1);", "a result that is left"),
        ("int own; o[i] = !to_global(&own);", "a result that is left"),
        (f"int e = 0; o[i] = atomic_compare_exchange_weak({COUNTER} + i, &e, 5);", "a result"),
        ("o[i] = as_int(work_group_reduce_add(l * 0.25f));", ""),
        ("o[i] = as_int(work_group_reduce_add(l * 0.1f));", "the order in which floats"),
    ],
)
def test_what_an_output_depends_on(oclgrind, body, depends_on):
    case = modern(f"{HEAD} {body} }}")
    usual = oclgrind.outputs(case, SECONDS, None).outputs
    others = ((oclgrind.outputs(each[0], SECONDS, None), each[1]) for each in other_choices(case))
    reasons = {reason[: len(depends_on)] for seen, reason in others if seen.outputs != usual}
    assert reasons == ({depends_on} if depends_on else set())


def test_sums_of_floats_in_any_order_lie_between_the_choices(oclgrind):
    terms = np.array([1e8, 0.3, -1e8, 7.7, 1e-3, -55.1, 3e7, -3e7], "f4")
    listed = ", ".join(f"{float(term)!r}f" for term in terms)
    body = f"float terms[] = {{{listed}}}; o[i] = as_int(work_group_reduce_add(terms[l]));"
    runs = (
        oclgrind.outputs(c[0], SECONDS, None) for c in other_choices(modern(f"{HEAD} {body} }}"))
    )
    low, high = (np.frombuffer(run.outputs["o"], "f4")[0] for run in runs)
    shuffled = (np.random.default_rng(seed).permutation(terms) for seed in range(200))
    sums = {np.cumsum(each, dtype="f4")[-1] for each in shuffled}
    assert len(sums) > 5
    assert low <= min(sums) and max(sums) <= high < low + 1000


def test_opencl_1_2_is_neither_parsed_nor_asked_about():
    case = kernel("atomic_inc(o); barrier(CLK_LOCAL_MEM_FENCE);")
    before = units._parse_small.cache_info()
    assert lower(case, races=True).case is case
    assert with_device_choices(case, None, SECONDS, None) is case
    assert [*other_orders(case), *other_choices(case)] == []
    assert units._parse_small.cache_info() == before
