"""The lowered built-ins agree with the exact model: each on one type here, all in the sweep."""

import random
import tomllib

from tests.instrument.modern import model
from tests.instrument.modern.sweep import RECORD, swept


def test_each_function_agrees_with_the_model(oclgrind):
    pairs = [(name, random.Random(name).choice(model.types_of(name))) for name in model.NAMES]
    assert swept(oclgrind, pairs, seed=0) == {}


def test_the_sweep_sees_a_wrong_result(oclgrind, monkeypatch):
    monkeypatch.setitem(model.OPERATORS, "min", max)
    pairs = [("sub_group_reduce_min", "int"), ("atomic_fetch_min", "float")]
    assert list(swept(oclgrind, [*pairs, ("sub_group_reduce_max", "int")], seed=0)) == pairs


def test_the_record_lists_what_the_model_covers():
    assert tomllib.loads(RECORD.read_text())["verified"] == model.NAMES
