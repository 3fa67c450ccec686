"""The lowering against Intel's CPU runtime, which has all these features.

CLREDUCE_SEEDS=0:100 runs more of the random kernels.
"""

import os
from dataclasses import replace

import pytest

from clreduce.driver.devices import select
from clreduce.driver.pool import Driver
from clreduce.oracle.checkers.device_choices import with_device_choices
from clreduce.oracle.checkers.undefined import simulate
from tests.drivers import intel
from tests.instrument.modern.examples import HEAD, numbers
from tests.instrument.modern.generator import Generator
from tests.oracle.examples import SECONDS, case_of

SEEDS = range(*map(int, os.environ.get("CLREDUCE_SEEDS", "1:4").split(":")))


@pytest.fixture(scope="module")
def device():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OCL_ICD_VENDORS", str(intel()))
        with Driver(select("intel"), 1) as driver:
            yield driver


def asked(case, device):
    return with_device_choices(replace(case, context=device.context), device, SECONDS, None)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_kernels_give_the_same_outputs(oclgrind, device, seed):
    case = asked(Generator(seed).case(), device)
    expected = simulate(oclgrind, case, SECONDS)
    assert expected.clean_in_full
    assert device.run(case, timeout=SECONDS, outputs=True).outputs == expected.observation.outputs


def test_the_device_says_how_it_forms_sub_groups(oclgrind, device):
    """This one begins a new sub-group in each row."""
    text = f"__attribute__((intel_reqd_sub_group_size(4))) {HEAD}"
    text += "o[get_global_linear_id()] = sub_group_reduce_add(1); }"
    case = case_of(text, options="-cl-std=CL3.0", count=12)
    launch = replace(case.launches[0], global_size=(6, 2), local_size=(6, 2))
    case = asked(replace(case, steps=(case.steps[0], launch)), device)
    assert numbers(simulate(oclgrind, case, SECONDS)) == [4, 4, 4, 4, 2, 2] * 2


def test_asking_does_not_run_the_kernel(device):
    text = f"{HEAD} volatile int n = 1; while (n) o[i] = sub_group_any(1) + !to_local(&i); }}"
    choices = asked(case_of(text, items=8, options="-cl-std=CL3.0"), device).choices
    assert len(choices.sub_groups) == 1
    assert (choices.truths, choices.tells_spaces_apart) == ((("sub_group_any", 1),), False)
