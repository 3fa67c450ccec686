"""Each rewrite keeps the outputs of random kernels on the reference. SEEDS=200 tries more."""

import os
from functools import cache
from random import Random

import pytest

from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.checkers.undefined import simulate
from clreduce.workarounds.edits import compatible, new_texts, with_texts
from clreduce.workarounds.rewrites.table import REWRITES
from clreduce.workarounds.sites import Sites
from tests.workarounds.generator import random_case

SEEDS = int(os.environ.get("SEEDS", 3))


@pytest.fixture(scope="module")
def oclgrind():
    with Oclgrind(1) as oclgrind:
        yield oclgrind


@cache
def sites_in(seed):
    return Sites(random_case(seed))


@cache
def outputs_of(case, oclgrind):
    run = simulate(oclgrind, case, 60)
    texts = "\n".join(file.text for file in case.programs[0].files)
    assert run.clean, f"{run.faults or run.unchecked}\n{run.observation.log}\n{texts}"
    return run.observation.outputs


@pytest.mark.parametrize("rewrite", REWRITES, ids=lambda rewrite: rewrite.name)
def test_a_rewrite_keeps_the_outputs_and_adds_no_undefined_behaviour(rewrite, oclgrind):
    tried = 0
    for seed in range(20 * SEEDS):
        case, sites = random_case(seed), sites_in(seed).of(rewrite)
        if not sites:
            continue
        # Of sites that overlap, the order decides which is taken.
        Random(seed).shuffle(sites)
        patched = with_texts(case, new_texts(case, compatible(sites)))
        assert patched != case
        text = "\n".join(file.text for file in patched.programs[0].files)
        assert outputs_of(patched, oclgrind) == outputs_of(case, oclgrind), f"seed {seed}\n{text}"
        if (tried := tried + 1) == SEEDS:
            break
    assert tried == SEEDS
