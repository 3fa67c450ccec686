from dataclasses import replace

import pytest

from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.checkers.undefined import run_guards, simulate
from tests.passes.offers import case_of

SOURCE = """kernel void k(global float4 *o, image2d_t image, sampler_t sampler) {{
  float4 unset;
  o[get_image_width(image)] = read_imagef(image, sampler, (int2)(0)) {};
}}"""


@pytest.mark.parametrize(("more", "lines"), [("", []), ("+ unset", [3])])
def test_images_in_a_second_launch_raise_no_false_alarm(more, lines):
    specs = "float4[4]=zeros", "image2d_t[2,2]=range", "sampler:nearest"
    case = case_of(SOURCE.format(more), *specs, sizes=((1,), (1,)))
    twice = replace(case, steps=(*case.steps, case.steps[-1]))
    with Oclgrind(1) as oclgrind:
        for simulation in (simulate(oclgrind, twice, 60), run_guards(oclgrind, twice, 60)):
            assert [fault.line for fault in simulation.faults] == lines
