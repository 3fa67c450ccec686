"""Each kind of step, argument and memory reaches the real drivers."""

import struct
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from clreduce.case import steps
from clreduce.case.contents import CHANNEL_COUNTS, CHANNEL_SCALARS
from clreduce.case.importers.images import image_from
from clreduce.case.memory import Buffer, Data, Image, SubBuffer
from clreduce.case.model import Case
from clreduce.case.steps import Launch, MemoryArgument
from clreduce.driver.opencl.objects import image_format
from tests.driver.examples import built, launched, numbers, program

OUT = MemoryArgument("o")


@pytest.fixture(params=["pocl", "oclgrind"])
def run(request):
    driver = request.getfixturevalue(request.param)
    return lambda case: driver.run(case, timeout=30, outputs=True)


def test_a_launch_gives_outputs_and_printed_text(run):
    seen = run(launched('o[get_global_id(0)] = get_global_id(0); printf("hi %d\\n", 7);', 2))
    assert (seen.outcome, seen.call, seen.step) == ("ok", "clEnqueueNDRangeKernel", 1)
    assert (numbers(seen), seen.printed, seen.messages) == ([0, 1], "hi 7\nhi 7\n", "")
    assert len(seen.step_seconds) == 2 and seen.peak_memory > 0


def test_a_failed_build_gives_its_code_and_log(run):
    seen = run(built("kernel void k() { missing; } // caf\udce9"))
    assert (seen.outcome, seen.call, seen.error) == ("error", "clBuildProgram", -11)
    assert "missing" in seen.log


def test_options_arrive_as_typed(run):
    case = launched("o[0] = N;", 1)
    assert numbers(run(replace(case, steps=(steps.Build("p", "-DN=3"), case.steps[1])))) == [3]


def test_headers_belong_to_one_case(run):
    text = '#include "n.h"\nkernel void k(global int *o) { *o = N; }'
    for value in (1, 2):
        programs = (program(text, n=f"#define N abs(-{value})"),)
        assert numbers(run(replace(launched("", 1), programs=programs))) == [value]
    assert run(built(text)).error == -11


def test_arguments_of_every_kind(run):
    text = """
        typedef struct { int a; float b; } S;
        kernel void k(global int *o, S s, local int *l, global int *null, read_only image2d_t i,
                      sampler_t edge) {
          *l = s.a;
          o[get_global_id(0)] = *l + s.b + !null + read_imagei(i, edge, (int2)(9, 0)).x;
        }"""
    arguments = (
        OUT,
        steps.Value("{int,float}", struct.pack("if", 100, 20)),
        steps.LocalMemory(4),
        MemoryArgument(None),
        MemoryArgument("i"),
        steps.Sampler(addressing="clamp_to_edge"),
    )
    image = Image("i", "image2d_t", (2, 1), channel="SIGNED_INT32", contents="range")
    launch = Launch("p", "k", (1,), (), arguments, offset=(1,))
    seen = run(built(text, launch, memory=(Buffer("o", "int", 2), image)))
    assert numbers(seen) == [0, 125]


def test_writes_copies_and_sub_buffers(run):
    memory = (Buffer("o", "int", 64), SubBuffer("end", "o", 128, 128))
    seen = run(
        built(
            "kernel void k(global int *e) { e[0] += 1; }",
            steps.Write("o", Data(struct.pack("i", 5)), 4),
            steps.Copy("o", "o", 4, 4, 128),
            Launch("p", "k", (1,), (1,), (MemoryArgument("end"),)),
            memory=memory,
        )
    )
    assert list(seen.outputs) == ["o"]
    assert {index: n for index, n in enumerate(numbers(seen)) if n} == {1: 5, 32: 6}


@pytest.mark.parametrize(
    ("kind", "shape"),
    [
        ("image1d_t", (6,)),
        ("image1d_buffer_t", (6,)),
        ("image1d_array_t", (3, 2)),
        ("image2d_t", (3, 2)),
        ("image2d_array_t", (3, 1, 2)),
        ("image3d_t", (1, 3, 2)),
    ],
)
def test_images_keep_their_bytes(run, kind, shape):
    values = np.arange(24, dtype=np.float32)
    memory = (Image("made", kind, shape, contents="range"), Image("written", kind, shape))
    seen = run(Case((), (steps.Write("written", Data(values.tobytes())),), memory))
    assert seen.outputs == dict.fromkeys(("made", "written"), values.tobytes())


def test_a_large_buffer_comes_back_whole(run):
    seen = run(Case((), (), (Buffer("o", "int", 2_500_000, "range"),)))
    assert seen.outputs["o"] == np.arange(2_500_000, dtype=np.int32).tobytes()


def test_compile_link_reload_and_query(run):
    main = program("int f(void); kernel void k(global int *o) { *o = f(); }", "main")
    case = Case(
        (main, program("int f(void) { return 8; }", "f")),
        (
            steps.Compile("main"),
            steps.Compile("f"),
            steps.Link("p", ("main", "f")),
            steps.FetchBinaries("p"),
            steps.ReloadBinaries("p"),
            steps.QueryKernel("p", "k"),
            Launch("p", "k", (1,), (1,), (OUT,)),
        ),
        (Buffer("o", "int", 1),),
    )
    assert numbers(run(case)) == [8]


def test_an_error_names_its_call_and_step(run):
    seen = run(built("kernel void k() {}", steps.CreateKernel("p", "other")))
    assert (seen.call, seen.step, seen.error) == ("clCreateKernel", 1, -46)
    seen = run(built("kernel void k() {}", Launch("p", "k", (3,), (2,))))
    assert (seen.call, seen.error) == ("clEnqueueNDRangeKernel", -54)


def test_oclgrind_reports_each_case_afresh(oclgrind):
    for _ in range(3):
        seen = oclgrind.run(launched("o[0] = get_global_id(0);"), timeout=30)
        assert "data race" in seen.messages
    assert oclgrind.run(launched(""), timeout=30).messages == ""


def test_oclgrind_misses_nothing_after_clean_cases(oclgrind):
    def messages(body):
        case = launched(body, 1)
        case = replace(case, steps=(steps.Build("p", "-cl-opt-disable"), case.steps[1]))
        return oclgrind.run(case, timeout=30).messages

    for _ in range(2):
        assert messages("int x = 1; if (x) *o = 1;") == messages("*o = 2;") == ""
        assert "uninitialized" in messages("int x; if (x) *o = 1;")


def test_a_refused_work_group_comes_with_the_kernels_limit(pocl):
    case = built("kernel void k() {}", Launch("p", "k", (1024, 1024), (1024, 1024)))
    seen = pocl.run(case, timeout=30)
    assert (seen.error, seen.kernel_group_limit) == (-54, 4096)


def test_each_image_format_of_a_case_has_the_apis_numbers():
    for order, channel in product(CHANNEL_COUNTS, CHANNEL_SCALARS):
        made = image_format(order, channel)
        back = image_from("i", 0x10F1, (1, 1), made.channel_order, made.channel_data_type)
        assert (back.order, back.channel) == (order, channel)
