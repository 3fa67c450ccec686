"""roll-into-loops helps on more than the bug that it was written for. The fault is simulated."""

from bench.rolling import INPUTS, reduced


def test_calls_through_a_helper_end_smaller_in_a_loop(oclgrind):
    rolled, flat = (reduced(INPUTS["sorting-network"], oclgrind, r, True) for r in (True, False))
    assert "# pragma unroll for" in rolled["source"]
    assert rolled["tokens"] < 0.7 * flat["tokens"]
