"""Corrections to Oclgrind in whole programs, and what is left unverified."""

from dataclasses import replace

import numpy as np
import pytest

from clreduce.case.memory import Image
from clreduce.case.model import Program
from clreduce.case.steps import Compile, Link, MemoryArgument, Value
from clreduce.oracle.checkers.oclgrind import corrections
from clreduce.oracle.checkers.tracer import trace_of
from clreduce.oracle.checkers.undefined import run_guards, simulate
from clreduce.oracle.checkers.verified import UNADDRESSED, unverified_operations
from clreduce.syntax.source import Source
from tests.oracle.examples import SECONDS, case_of, kernel

HALF = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
BIG = "long x = o[1] + 1152921573326323713;"


def first(simulation):
    assert simulation.clean, simulation
    return np.frombuffer(simulation.observation.outputs["o"], "i4")[0]


@pytest.mark.parametrize(
    ("before", "body", "options", "result"),
    [
        ("", "o[0] = TO(o[1] - 2.5f);", "-DTO=convert_int_rtn", -3),
        ("#define TO(T) convert_##T##_rtn\n", "o[0] = TO(int)(o[1] - 2.5f);", "", -3),
        ("#define F sinpi\n", "o[0] = F(o[1] + 2.0f) == 0;", "", 1),
        ("#if 0\n#define min(a, b) 0\n#endif\n", "o[0] = min((int4)9, 6).w;", "", 6),
        ("", "o[0] = fract(1, 2);", "-Dfract(a,b)=7", 7),
        ("", "int sign = 2, sinpi = 3; o[0] = sign * sinpi;", "", 6),
        ("", 'o[0] = 5 + printf("");', "", 5),
        ("", f"{BIG} float f = 0; f += x; o[0] = as_int(f);", "", 0x5D800001),
        ("", f"{BIG} o[0] = as_int(((float2)1 * -x).y) & INT_MAX;", "", 0x5D800001),
        ("float f(float x) { return x; }\n", f"{BIG} o[0] = as_int(f(x));", "", 0x5D800001),
    ],
)
def test_wrong_operations_are_mended_however_they_are_spelt(
    oclgrind, before, body, options, result
):
    case = kernel(body, before, options=options)
    assert first(simulate(oclgrind, case, SECONDS)) == result
    assert unverified_operations(case) == ()


def test_linked_programs_may_share_a_stand_in(oclgrind):
    case = kernel("o[0] = f() + convert_int_rtn(-1.5f);", "int f(void);\n")
    other = Program("q", (Source("q.cl", "int f(void) { return convert_int_rtn(-0.5f); }"),))
    launch = replace(case.steps[1], program="all")
    steps = (Compile("p"), Compile("q"), Link("all", ("p", "q")), launch)
    case = replace(case, programs=(*case.programs, other), steps=steps)
    assert first(simulate(oclgrind, case, SECONDS)) == -3


def test_a_plain_program_is_not_parsed(monkeypatch):
    monkeypatch.delattr(corrections, "unit_of")
    case = kernel("/* half */ unsigned long n = o[1]; o[0] = sinpi((float)n) + vload_half(0, h);")
    assert corrections.corrected(case) == case


@pytest.mark.parametrize(
    ("before", "body", "result"),
    [
        ("", "half h = o[1] + 2049; o[0] = h;", 2048),
        ("", "half h = 2048; h += 1; h++; o[0] = h + 1.0f;", 2049),
        ("", "half h = -(half)o[1]; o[0] = !h + 2 * !(h && 1) + (h || 0);", 3),
        ("", "half4 v = (half4)(1, 2.5f, (half2)3); v.yz *= 2; o[0] = v.y + v.z + (v > 2).w;", 10),
        ("", "half a[3] = {1.5h}, *p = a; *p++ *= 4; o[0] = a[0] + *p + sizeof(a + 0)[0];", 8),
        (
            "constant half t[] = {0.5, -HALF_MAX, 1.0h / 4};\n",
            "o[0] = t[o[1]] * t[1] * t[2];",
            -8188,
        ),
        ("constant float f = 0.1h;\n", "o[0] = f * 1e6f;", 99975),
        (
            "typedef struct { char c; half h[2]; } S;\n"
            "half f(half x, S s) { return x * s.h[1] + 1; }\n",
            "S s = {.h = {[1] = 3}}; o[0] = f(2, s) + 10 * sizeof s;",
            67,
        ),
        ("", "half2 v = 1.5h; vstore_half(7.0f, 1, (half *)&v); o[0] = v.x * v.y;", 10),
        ("", "half4 v; v.x = 2; v = v * v + 1; o[0] = v.x;", 5),
        ("", "o[0] = as_ushort(fmax(1.0h, 0) + clamp((half2)9, 0, 1).x);", 0x4000),
    ],
)
def test_half_is_computed_with_and_without_guards(oclgrind, before, body, result):
    case = kernel(body, HALF + before)
    assert first(simulate(oclgrind, case, SECONDS)) == result
    assert first(run_guards(oclgrind, case, SECONDS)) == result
    assert unverified_operations(case) == ()


@pytest.mark.parametrize("version", ["CL1.2", "CL2.0", "CL3.0"])
def test_half_is_passed_by_value_and_in_buffers(oclgrind, version):
    text = HALF + "kernel void k(global half *o, half h) { o[get_global_id(0)] *= sqrt(h); }"
    case = case_of(text, "half", items=8, start="range", options=f"-cl-std={version}")
    arguments = (MemoryArgument("o"), Value("half", np.float16(2.25).tobytes()))
    case = replace(case, steps=(case.steps[0], replace(case.steps[1], arguments=arguments)))
    for run in (simulate, run_guards):
        found = run(oclgrind, case, SECONDS)
        assert found.clean_in_full, found
        assert found.observation.outputs["o"] == (np.arange(8) * 1.5).astype("f2").tobytes()
    assert trace_of(oclgrind, case, "p", SECONDS).values


@pytest.mark.parametrize(
    ("type", "line", "kind"),
    [
        ("half", "o[8] * o[1]", "invalid access"),
        ("half", "o[0]++", "data race"),
        ("half", "({ half h; h < 1 ? o[2] : o[3]; })", "uninitialised value"),
        ("half", "(INT_MAX + (int)(o[1] + 1)) & 1", "signed overflow"),
        ("float", "({ float f; sinpi(f); })", "uninitialised value"),
        ("half", "(vstore_half(o[2] + 1.0, 8, o), 1)", "invalid access"),
    ],
)
def test_faults_keep_the_user_s_line(oclgrind, type, line, kind):
    case = kernel(f"\n{type} x =\n{line};\no[4 + get_global_id(0)] = x;", HALF, type, items=2)
    faults = simulate(oclgrind, case, SECONDS).faults or run_guards(oclgrind, case, SECONDS).faults
    assert (faults[0].kind, faults[0].line) == (kind, 4)


@pytest.mark.parametrize(
    "body",
    [
        "half h = o[1]; o[0] = __builtin_choose_expr(1, h, 0) + 1;",
        "typedef half H __attribute__((ext_vector_type(2))); H h = 1; o[0] = h.x;",
    ],
)
def test_half_of_unknown_type_is_not_guessed_at(oclgrind, body):
    found = simulate(oclgrind, kernel(body, HALF), SECONDS)
    assert "half cannot be simulated at k.cl:2" in found.unchecked


@pytest.mark.parametrize(
    ("body", "phrases"),
    [
        ("o[0] = amd_bfe(o[1], 2, 3) + __builtin_clz(o[1]);", ("amd_bfe", "__builtin_clz")),
        ('__asm__("nop");', ("inline assembly",)),
        ("o[0] = 1 @ 2;", ("the code at k.cl:1",)),
        ("o[0] = (o[1] + 5000000000) * 1.5f;", ("the conversion of long to float",)),
        ('constant char *f = "%d"; printf(f, 1);', ("printf with a format that is not a literal",)),
        ("o[0] = min(o[1], 3) + sin((float)o[2]) + atomic_inc(o);", ()),
    ],
)
def test_unverified_operations_are_named(body, phrases):
    assert unverified_operations(kernel(body)) == phrases


@pytest.mark.parametrize(
    ("sampler", "order", "phrases"),
    [
        ("CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP", "RGBA", ()),
        ("CLK_FILTER_LINEAR | CLK_ADDRESS_NONE", "RGBA", (f"read_imagef on {UNADDRESSED}",)),
        ("CLK_FILTER_NEAREST", "sRGBA", ("read_imagef on sRGBA",)),
    ],
)
def test_an_image_s_format_and_sampler_count(sampler, order, phrases):
    text = f"constant sampler_t s = {sampler};\n"
    text += "kernel void k(image2d_t o) { read_imagef(o, s, (float2)0); }"
    case = replace(case_of(text), memory=(Image("o", "image2d_t", (2, 2), order, "UNORM_INT8"),))
    assert unverified_operations(case) == phrases
