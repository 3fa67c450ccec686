"""A little of what `bench.fuzz` does for ten minutes."""

from itertools import islice

import pytest

from bench.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_is_read_or_refused(name):
    target = TARGETS[name]
    accepted = [target.accepts(input) for input in islice(target.inputs(0), 60)]
    assert any(accepted)
