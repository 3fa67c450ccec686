"""Results as piglit tests."""

from dataclasses import replace

import numpy as np
import pytest

from clreduce.case.contents import initial_bytes
from clreduce.case.importers import import_case
from clreduce.case.memory import Buffer, Data, Image, Memory, SubBuffer
from clreduce.case.model import Case, Context, Expectation, Program
from clreduce.case.steps import (
    Build,
    FetchBinaries,
    Launch,
    LocalMemory,
    MemoryArgument,
    Sampler,
    Value,
)
from clreduce.driver.observation import Observation
from clreduce.oracle.failure import Failure
from clreduce.oracle.signature import Signature
from clreduce.report.hosts.piglit import piglit_test
from clreduce.syntax.source import Source

CRASH = Failure(Signature("crash", "clBuildProgram"))
WRONG = Failure(Signature("wrong-output"))


def case_of(source, *given):
    memory = tuple(each for each in given if isinstance(each, Memory))
    arguments = tuple(MemoryArgument(each.name) if each in memory else each for each in given)
    launch = Launch("main", "k", (1, 1), (), arguments, offset=(0, 2))
    return Case((Program("main", (Source("k.cl", source),)),), (Build("main"), launch), memory)


def every_argument():
    source = """kernel void k(global float *out, float3 v, long n, local int *spare,
                              global int *none, read_only image2d_t picture, sampler_t how) {
      spare[0] = read_imageui(picture, how, (int2)(1, 0)).y + (none == 0);
      out[1] = v.z * n + spare[0];
    }"""
    case = case_of(
        source,
        Buffer("out", "float", 3, Data(np.float32([1e-7, 0, -np.inf]).tobytes())),
        Value("float3", np.float32([1, 2, 0.5, 0]).tobytes()),
        Value("long", np.int64(-4).tobytes()),
        LocalMemory(16),
        MemoryArgument(None),
        Image("picture", "image2d_t", (2, 1), "RGBA", "UNSIGNED_INT8", "range"),
        Sampler(False, "clamp_to_edge"),
    )
    right = Data(np.float32([1e-7, 4, -np.inf]).tobytes())
    return replace(case, expectations=(Expectation("out", "float", right, ulps=3),))


def test_a_build_crash_is_a_test_with_no_launch():
    case = replace(case_of("kernel void k() {}\n"), steps=(Build("main", "-DX=1"),))
    assert piglit_test(case, CRASH) == (
        "/*!\n[config]\nname: crash clBuildProgram\nbuild_options: -DX=1\n!*/\n\n"
        "kernel void k() {}\n"
    )


def test_every_kind_of_argument_reads_back(tmp_path):
    case = every_argument()
    (tmp_path / "piglit.cl").write_text(piglit_test(case, WRONG))
    again = import_case(tmp_path / "piglit.cl")
    assert again.launches == case.launches
    assert [initial_bytes(m) for m in again.memory] == [initial_bytes(m) for m in case.memory]
    (expected,) = case.expectations
    assert again.expectations == (replace(expected, values=Data(expected.values.raw[:8])),)


def test_the_values_that_were_right_come_from_the_failing_run():
    wrong = Expectation("o", "int", Data(np.int32(7).tobytes()), offset=4)
    case = case_of("kernel void k(global int *o) {}", Buffer("o", "int", 3))
    case = replace(case, expectations=(wrong,))
    seen = Observation("ok", outputs={"o": np.int32([-1, 0, 3]).tobytes()})
    text = piglit_test(case, WRONG, seen)
    assert "arg_in: 0 buffer int[3] repeat 0\narg_out: 0 buffer int[3] -1 7 3\n" in text
    assert piglit_test(case, WRONG) is None


PLAIN = case_of("kernel void k() {}")
WHOLE = Buffer("whole", "int", 64)


@pytest.mark.parametrize(
    "case",
    [
        replace(PLAIN, steps=(Build("main", "-DX=a#b"),)),
        replace(PLAIN, steps=(Build("main", "-DX=*/"),)),
        replace(PLAIN, steps=(Build("main"), FetchBinaries("main"))),
        replace(PLAIN, context=Context("any", devices=(0, 1))),
        case_of("/* look!*/ kernel void k() {}"),
        case_of("", LocalMemory(256)),
        case_of("", Value("{char[3]}", b"abc")),
        case_of("", Buffer("long", "int", 5000, "range")),
        case_of("", WHOLE, MemoryArgument("whole")),
        case_of("", WHOLE, SubBuffer("part", "whole", 0, 4)),
    ],
)
def test_what_piglit_cannot_say_is_not_written(case):
    assert piglit_test(case, CRASH) is None


def test_piglit_cannot_judge_a_log():
    assert piglit_test(PLAIN, Failure(Signature("log", detail="warning"))) is None
