"""All checks and scenarios."""

from tests.sweep.models import (
    common,
    conversions,
    images,
    integers,
    math,
    memory,
    operators,
    scenarios,
)

MODELS = (math, integers, common, conversions, operators, memory)


def all_checks():
    return [check for model in MODELS for check in model.checks()]


def all_scenarios(seed, quick):
    return [*scenarios.scenarios(), *images.scenarios(seed, quick)]
