"""The guards add no finding to kernels that are known to be clean, and change no output."""

import pytest

from clreduce.oracle.checkers.undefined import run_guards, simulate
from tests.oracle.clean_kernels import clean_kernel
from tests.oracle.examples import SECONDS, kernel, launched, twins, verdict

BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


@pytest.mark.parametrize("seed", range(8))
def test_a_random_clean_kernel(oclgrind, seed):
    case = launched(clean_kernel(seed), "int[8]=range", f"int={seed}", items=8, group=4)
    plain, guarded = simulate(oclgrind, case, SECONDS), run_guards(oclgrind, case, SECONDS)
    assert (guarded.faults, guarded.gaps, guarded.unchecked) == ((), (), None)
    assert plain.clean_in_full
    assert guarded.observation.outputs == plain.observation.outputs


@pytest.mark.parametrize(
    "entry", ["if (id) goto in; while (i < 2) { in:", "switch (id) while (i < 2) { default:"]
)
def test_a_jump_into_a_loop_begins_its_first_turn(oclgrind, entry):
    body = f"int i = 0, id = get_local_id(0); {entry} if (i++ == <<id|1>>)\n{BARRIER} }}"
    found = [verdict(oclgrind, kernel(twin, items=2)) for twin in twins(body)]
    assert found == [("barrier divergence", 2), []]
