"""A little of what `bench.fuzz` does for ten minutes."""

from itertools import islice

import pytest

from bench.fuzz.targets import TARGETS
from clreduce.oracle.compare.printed import compare_lines
from clreduce.oracle.compare.tolerance import Tolerance


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_is_read_or_refused(name):
    target = TARGETS[name]
    accepted = [target.accepts(input) for input in islice(target.inputs(0), 60)]
    assert any(accepted)


@pytest.mark.parametrize(
    "number", ["0x1.8p+\u0663", "\u0130nf", "0x1p99999", "1e" + "9" * 5000], ids=range(4)
)
def test_what_only_looks_like_a_printed_float_is_a_difference(number):
    assert compare_lines(["1.5"], [number], Tolerance()).count == 1
