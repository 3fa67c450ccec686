"""The passes over everything but source code."""

from dataclasses import replace

from clreduce.case.arguments.specs import describe
from clreduce.case.check import check
from clreduce.case.model import Context
from clreduce.case.steps import (
    Build,
    Compile,
    CreateKernel,
    FetchBinaries,
    Link,
    ReloadBinaries,
)
from tests.passes.offers import case_of, offers, source_of

KERNEL = "kernel void k(global int *o) { }"


def checked(name, case):
    offered = offers(name, case)
    for each in offered:
        check(each)
    return offered


def first_arguments(name, spec, **more):
    offered = checked(name, case_of(KERNEL, spec, **more))
    return [describe(each.launches[0].arguments[0], each) for each in offered]


def test_a_removed_step_takes_its_memory_along():
    (case,) = checked("remove-steps", case_of(KERNEL, "int[4]=zeros"))
    assert (case.steps, case.memory) == ((Build("main"),), ())


def test_steps_become_simpler_ones():
    case = case_of(KERNEL, "int[4]=zeros")
    case = replace(case, steps=(case.steps[0], ReloadBinaries("main"), case.steps[1]))
    assert [each.steps[1:] for each in checked("simplify-steps", case)] == [
        (FetchBinaries("main"), case.steps[2]),
        (ReloadBinaries("main"), CreateKernel("main", "k")),
    ]


def test_compile_and_link_become_a_build():
    steps = (Compile("main", "-w"), Link("all", ("main",)), FetchBinaries("all"))
    (case,) = checked("simplify-steps", replace(case_of(KERNEL), steps=steps))
    assert case.steps == (Build("main", "-w"), FetchBinaries("main"))


def test_removing_a_device_renumbers_those_built_for():
    case = replace(
        case_of(KERNEL), steps=(Build("main", "", (2,)),), context=Context("P", "", (4, 5, 6))
    )
    assert [(c.context.devices, c.steps[0].devices) for c in checked("remove-devices", case)] == [
        ((4, 6), (1,)),
        ((5, 6), (1,)),
        ((4, 5, 6), ()),
    ]


def test_options_go_whole():
    offered = checked("remove-options", case_of(KERNEL, options="-D A=1 -w -DB"))
    assert [each.steps[0].options for each in offered] == [
        "",
        "-D A=1",
        "-w -DB",
        "-D A=1 -DB",
        "-D A=1 -w",
    ]


def test_launches_keep_whole_groups():
    offered = checked("shrink-launches", case_of(KERNEL, "int[1]=0", sizes=((64,), (4,))))
    assert [(x.global_size, x.local_size, x.offset) for c in offered for x in c.launches] == [
        ((1,), (1,), ()),
        ((4,), (4,), ()),
        ((4,), (4,), (60,)),
        ((32,), (4,), ()),
        ((32,), (4,), (32,)),
        ((16,), (1,), ()),
        ((32,), (2,), ()),
    ]


def test_buffers_and_images_shrink():
    assert first_arguments("shrink-memory", "int[3]=7,8,9") == ["int[1]=7", "int[2]=7,8"]
    assert first_arguments("shrink-memory", "image2d_t[2,2]:R:SIGNED_INT32=1,2,3,4") == [
        "image2d_t[1,1]:R:SIGNED_INT32=1",
        "image2d_t[1,2]:R:SIGNED_INT32=1,3",
        "image2d_t[2,1]:R:SIGNED_INT32=1,2",
    ]


def test_contents_become_plainer():
    assert first_arguments("use-patterns", "int[2]=range") == ["int[2]=zeros", "int[2]=ones"]
    assert first_arguments("zero-data", "int[3]=7,0,9") == ["int[3]=0,0,9", "int[3]=7,0,0"]
    assert first_arguments("simplify-arguments", "short=7") == ["short=0", "short=1"]
    assert first_arguments("simplify-arguments", "local:64") == ["local:16", "local:32"]


def test_vector_arguments_follow_their_parameters():
    text = "kernel void k(global float3 *o, float3 v) { *o = v; }"
    case = case_of(text, "float3[2]=1,2,3,4,5,6", "float3=7,8,9")
    assert [
        [describe(a, c) for a in c.launches[0].arguments] for c in offers("narrow-vectors", case)
    ] == [
        ["float[2]=1.0,4.0", "float=7.0"],
        ["float2[2]=1.0,2.0,4.0,5.0", "float2=7.0,8.0"],
        ["int3[2]=1,2,3,4,5,6", "int3=7,8,9"],
    ]
    (constant,) = offers("pass-constants", case)
    assert "( float3 ) ( 7 , 8 , 9 )" in source_of(constant)
