from dataclasses import replace

import pytest

from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.checkers.undefined import run_guards, simulate
from tests.oracle.examples import examined, launched, twins, verdict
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


FLOATS, BYTES = "image2d_t[2,2]:RGBA:FLOAT=range", "image2d_t[2,2]:R:UNSIGNED_INT8=range"
EDGE, NEAREST, LINEAR = "CLK_ADDRESS_CLAMP_TO_EDGE", "CLK_FILTER_NEAREST", "CLK_FILTER_LINEAR"
SCALED = "CLK_NORMALIZED_COORDS_TRUE"
READS = [
    ("bad sampler", BYTES, f"{EDGE} + <<{LINEAR}|{NEAREST}>>", "read_imageui(m, s, (float2)1)"),
    ("bad sampler", FLOATS, f"<<0|{NEAREST}>>", "read_imagef(m, s, (float2)1)"),
    ("bad sampler", FLOATS, f"CLK_ADDRESS_REPEAT + {NEAREST} <<|+ {SCALED}>>",
     "read_imagef(m, s, (float2)1)"),
    ("bad sampler", FLOATS, f"{EDGE} + {LINEAR}", "read_imagef(m, s, (<<int|float>>2)1)"),
    ("bad sampler", FLOATS, "0",
     f"read_imagef(m, {EDGE} + {NEAREST} <<+ {SCALED}|>>, (int2)0)"),
    ("bad image access", BYTES, "0", "read_image<<i|ui>>(m, (int2)1)"),
    ("bad image access", FLOATS, NEAREST, "read_image<<ui|f>>(m, s, (int2)1)"),
    ("bad image access", FLOATS, f"{EDGE} + {NEAREST}", "read_imagef(m, s, (float2)<<NAN|9>>)"),
    ("bad image access", "image2d_t[2,2]:R:FLOAT=1,2,3,inf", f"{EDGE} + <<{LINEAR}|{NEAREST}>>",
     "read_imagef(m, s, (float2)1.25f)"),
    ("index out of range", FLOATS, NEAREST, "read_imagef(m, s, (int2)(0, <<2|1>>))"),
    ("index out of range", FLOATS, LINEAR, "read_imagef(m, s, (float2)(<<1.75f|1.5f>>, 0.5f))"),
    ("index out of range", FLOATS, f"{NEAREST} + {SCALED}",
     "read_imagef(m, s, (float2)<<1|0.9f>>)"),
    ("uninitialised value", FLOATS, f"{EDGE} + {NEAREST}",
     "({ int2 at; at.<<x|xy>> = 0; read_imagef(m, s, at); })"),
]  # fmt: skip


@pytest.mark.parametrize(("kind", "image", "sampler", "read"), READS)
def test_an_undefined_read_is_found_and_its_twin_is_clean(oclgrind, kind, image, sampler, read):
    text = f"""constant sampler_t s = {sampler}; kernel void k(image2d_t m, global float *o) {{
        *o = {read}.x; }}"""
    found = [verdict(oclgrind, launched(twin, image, "float[1]=zeros")) for twin in twins(text)]
    assert found == [(kind, 2), []]


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [("sampler:linear,clamp", ("bad sampler", 1)), ("sampler:nearest,clamp", [])],
)
def test_a_sampler_from_the_host_is_followed_through_calls(oclgrind, sampler, expected):
    text = """uint get(image2d_t m, sampler_t s) { return read_imageui(m, s, (float2)5).x; }
        kernel void k(image2d_t m, sampler_t s, global uint *o) { *o = get(m, s); }"""
    assert verdict(oclgrind, launched(text, BYTES, sampler, "uint[1]=zeros")) == expected


def test_the_layer_of_an_array_is_clamped_and_a_fourth_coordinate_is_ignored(oclgrind):
    text = f"""kernel void k(image2d_array_t m, global float *o) {{
        int4 at; at.xyz = (int3)(0, 0, 7); *o = read_imagef(m, {NEAREST}, at).x; }}"""
    case = launched(text, "image2d_array_t[2,2,2]=range", "float[1]=zeros")
    assert verdict(oclgrind, case) == []


def test_unset_lanes_count_where_the_image_has_their_channels(oclgrind):
    text = """kernel void k(write_only image2d_t m) { float4 other;
        float4 c; other = 1; c.x = other.x;
        write_imagef(m, (int2)0, sqrt(c)); }"""
    assert [str(fault) for fault in examined(oclgrind, launched(text, FLOATS)).faults] == [
        "k.cl:3: uninitialised value: an unset value reaches an image, in lane y of the colour;"
        " it began in 'c' at k.cl:2"
    ]
    assert verdict(oclgrind, launched(text, "image2d_t[2,2]:R:FLOAT=zeros")) == []
    assert verdict(oclgrind, launched(text, BYTES)) == ("bad image access", 3)


def test_an_unset_value_is_found_on_a_path_that_the_image_decides(oclgrind):
    text = """kernel void k(image2d_t m, global int *o) { int a[1];
        if (read_imagef(m, (int2)0).x == 0) *o = a[0]; }"""
    assert verdict(oclgrind, launched(text, FLOATS, "int[1]=zeros")) == ("uninitialised value", 2)
