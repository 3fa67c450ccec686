"""Each freedom excuses the outputs that depend on it, and no others.

The other device is simulated: Oclgrind runs a second program that computes as such a device might.
"""

import re
from dataclasses import replace

import numpy as np
import pytest

from clreduce.case.memory import Data, Image
from clreduce.case.steps import Launch, MemoryArgument
from clreduce.driver.devices import platforms
from clreduce.instrument.variants.table import ACCURACIES, CHOICES, OPEN_VALUES
from clreduce.oracle.checkers.oclgrind.runner import Checks
from clreduce.oracle.checkers.undefined import simulate
from clreduce.oracle.compare import modes
from clreduce.oracle.compare.assessment import assess_differences, unsafe_value
from clreduce.oracle.compare.tolerance import Tolerance
from clreduce.oracle.compare.variants import Variants
from clreduce.syntax.language import builtin
from tests.oracle.examples import SECONDS, case_of, kernel

START = "int zero = o[31], n = 0; float z = zero; "
CONTROL = "o[30] = <<5 ~ 6>>;"
READ = "read_imagef(a, s, (float2)(%s, 0.5f))"
RELAXED = {"type": "float", "options": "-cl-fast-relaxed-math"}

# Each statement writes its own elements, and `<<reference ~ device>>` marks the device's choice.
OPEN = {
    "integer division": (
        {},
        "o[n++] = <<7 / zero ~ 7>>;",
        "o[n++] = <<7 % zero ~ -1>>;",
        "o[n++] = <<(INT_MIN + zero) / (zero - 1) ~ 12345>>;",
        "int a = 9; <<a /= zero ~ a = 3>>; o[n++] = a;",
        "o[n++] = <<((char4)(8) / (char4)(2, zero, 1, 1)).y ~ 8>>;",
        "if (<<77 / zero ~ 77>> == 77) o[n] = 1; n++;",
        "o[n + (<<1 / zero ~ 2>> & 3)] = 1;",
    ),
    "constant operands": ({}, "o[n++] = <<1 / 0 ~ 7>>;", "o[n++] = <<(int)1e20f ~ 7>>;"),
    "conversions": (
        {},
        "o[n++] = <<z + 3e9f ~ INT_MAX>>;",
        "o[n++] = <<(uchar)(z + 300) ~ 255>>;",
        "o[n++] = <<convert_uint2((double2)(z - 2, 1)).x ~ 0>>;",
        "o[n++] = <<convert_char_rtp(z + 127.5f) ~ 127>>;",
        "short s = 1; <<s += z + NAN ~ s = 9>>; o[n++] = s;",
        "struct { float f; int i; } t = {.i = <<z + 1e20f ~ 4>>}; o[n++] = t.i;",
    ),
    "exponents and quotients": (
        {},
        "o[n++] = <<ilogb(z) ~ -INT_MAX - (ilogb(z) != INT_MIN)>>;",
        "o[n++] = <<ilogb((double2)(z + NAN)).y ~ ~ilogb(z + NAN)>>;",
        "o[n++] = <<FP_ILOGBNAN ~ ~FP_ILOGBNAN>>;",
        "int q; remquo(z + 300, 1.0f, &q); o[n++] = <<q ~ q ^ 256>>;",
        "int s; lgamma_r(z + NAN, &s); o[n++] = <<s ~ !s>>;",
    ),
    "zeros and NaNs": (
        {},
        "o[n++] = <<signbit(fmin(z, -z)) ~ !signbit(fmin(z, -z))>>;",
        "o[n++] = <<signbit(max((float2)(-z), z)).x ~ ~signbit(max((float2)(-z), z)).x>>;",
        "o[n++] = <<signbit(clamp(-z, z, 1.0f)) ~ !signbit(clamp(-z, z, 1.0f))>>;",
        "o[n++] = <<signbit((z - 1e-30f) * 1e-10f) ~ 0>>;",
        "o[n++] = <<as_uint(z / z) >> 31 ~ 1 - (as_uint(z / z) >> 31)>>;",
        "o[n++] = <<as_int(NAN) ~ as_int(NAN) ^ 1>>;",
        "o[n++] = <<as_long(nan(5UL)) ~ as_long(nan(5UL)) ^ 1>>;",
    ),
    "ranges of functions": (
        {"type": "float"},
        "o[n++] = <<max(z - INFINITY, 2.0f) ~ NAN>>;",
        "o[n++] = <<half_sin(z + 1e6f) ~ 40>>;",
        "o[n++] = <<fast_length((float2)(z + 1e20f, 1)) ~ 3>>;",
        "o[n++] = <<fast_distance((float2)(z + 1e-30f), (float2)0) ~ 0>>;",
        "o[n++] = <<fast_normalize((float3)(z + 1e20f)).y ~ 9>>;",
        "o[n++] = <<fast_normalize((float2)(z + 1e-30f, 0)).x ~ 1e-30f>>;",
        "o[n++] = <<dot((float2)(1e4f, 1), (float2)(z, 1)) ~ 20>>;",
        "o[n++] = <<cross((float3)(1e30f), (float3)(z + 1e30f)).x ~ 5>>;",
        "o[n++] = <<native_log(z) ~ -88>>;",
    ),
    "relaxed math": (
        RELAXED,
        "o[n++] = <<asinh(z + 1e-9f) ~ 0>>;",
        "o[n++] = <<asinh(z - 1e4f) ~ -INFINITY>>;",
        "o[n++] = <<log1p(z + 1e-9f) ~ 0>>;",
        "o[n++] = <<(z + 1e38f) / 2e38f ~ 0>>;",
        "o[n++] = <<pow(z, z) ~ NAN>>;",
        "o[n++] = <<tanh(z + 100) ~ NAN>>;",
        "float f = as_float(zero - 1); o[n++] = <<isnan(f) ~ 0>>;",
    ),
    "padding": (
        {},
        "((global int3 *)o)[0] = (int3)(1, 2, 3); <<~ o[3] = 77;>>",
        "((global int3 *)o)[1].y += 4; <<~ o[7] = 77;>>",
        "typedef struct { int i; long l; } S; S s = *(global S *)(o + 24);"
        "*(global S *)(o + 8) = s; <<~ o[9] = 1;>>",
    ),
    "an aligned store of three halves": (
        {},
        "vstorea_half3((float3)1, 1, (global half *)o); <<~ ((global short *)o)[7] = 5;>>",
    ),
    "half of a 3-vector": ({}, "o[0] = <<(*(global int3 *)(o + 16)).hi.y ~ 8>>;"),
    "macros": (
        {},
        "for (; n < 8; n++) o[n] = <<__TIME__ ~ \"35:67:68\">>[n];",
        "o[n++] = <<__DATE__[10] ~ 'x'>>;",
        "o[n++] = <<sizeof __FILE__ ~ 3>>;",
    ),
    "sizes": ({}, "struct S { int i, *p; }; o[0] = <<sizeof(struct S) ~ 8>>;"),
    "printed values": (
        {},
        'printf("%d\\n", <<1 / zero ~ -5>>);',
        'printf("is %x\\n", <<1 / zero ~ 0xabc>>);',
        'if (<<1 / zero ~ 1>>) printf("maybe\\n");',
    ),
}  # fmt: skip

EXACT = {
    "sqrt of a double": ("double", "o[0] = NEXT(sqrt(o[0] + 2));"),
    "a product that is only stored": ("float", "float a = 1.1f; o[0] = NEXT(a * a); o[1] = a + 1;"),
    "no contraction": (
        "float",
        "\n#pragma OPENCL FP_CONTRACT OFF\n float a = 1.1f; o[0] = NEXT(a * a + o[1]);",
    ),
    "a copied denormal": ("int", "float f = as_float(o[1] + 5); o[0] = as_int(f) <<~ - 5>>;"),
    "a division that is defined": ("int", "o[0] = 8 / (o[1] + 2) <<~ + 1>>;"),
    "a conversion that fits": ("int", "float f = o[1] - 0.9f; o[0] = (uchar)f <<~ + 1>>;"),
    "the lanes beside an open one": ("int", "o[0] = ((int2)8 / (int2)(o[1], 2)).y <<~ + 1>>;"),
    "ilogb and its macro": ("int", "o[0] = (ilogb(o[1] * 1.0f) == FP_ILOGB0) <<~ - 1>>;"),
    "an unused quotient": ("int", "int b = o[1]; o[0] = select(0, 12 / b, b != 0) <<~ + 1>>;"),
}

TYPES = [("float", ""), ("float", "3"), ("double", ""), ("double", "2")]
TERNARY = ["mad", "fma", "mix", "clamp", "smoothstep", "remquo"]
BINARY = ["fmin", "max", "maxmag", "nextafter", "pow", "pown", "rootn", "atan2", "fdim", "ldexp"]
BINARY += ["dot", "cross", "distance", "fast_distance", "half_powr", "native_powr", "sincos"]
NAMES = [*TERNARY, *BINARY, "ilogb", "sqrt", "asinh", "tanh", "log1p", "sin", "tan", "lgamma"]
NAMES += ["normalize", "fast_length", "fast_normalize", "half_sin", "native_tan"]


def both(template):
    pattern = re.compile(r"<<(.*?) ?~ (.*?)(?<! )>>")
    return [pattern.sub(side, template) for side in (r"\1", r"\2")]


def assessed(oclgrind, cases, tolerance=None):
    expected = simulate(oclgrind, cases[0], SECONDS)
    assert expected.clean
    actual = oclgrind.outputs(cases[1], SECONDS, None)
    runs = expected.observation, actual, tolerance or Tolerance()
    return assess_differences(oclgrind, cases[0], *runs, SECONDS)


def kernels(template, **settings):
    return [kernel(body, count=32, **settings) for body in both(template)]


@pytest.mark.parametrize("name", OPEN)
def test_only_the_error_beside_open_values_is_forbidden(oclgrind, name):
    settings, *statements = OPEN[name]
    assessment = assessed(oclgrind, kernels(" ".join([START + CONTROL, *statements]), **settings))
    assert [(each.element, each.count) for each in assessment.forbidden] == [("o[30]", 1)]
    assert assessment.doubt == ""


@pytest.mark.parametrize("name", EXACT)
def test_what_the_specification_fixes_must_be_exact(oclgrind, name):
    type, template = EXACT[name]
    template = re.sub(r"NEXT(\(.*?\));", rf"<<\1 ~ nextafter(\1, ({type})9)>>;", template)
    assessment = assessed(oclgrind, kernels(template, type=type), Tolerance(ulps=0))
    assert ([each.element for each in assessment.forbidden], assessment.doubt) == (["o[0]"], "")


def test_a_pragma_holds_only_in_its_block(oclgrind):
    body = (
        "{\n#pragma OPENCL FP_CONTRACT OFF\n} float a = 1.1f, b = a * a; o[0] = <<a * a - b ~ 0>>;"
    )
    assert "rounding errors" in assessed(oclgrind, kernels(body, type="float")).excuse


def test_a_wrong_line_beside_open_ones_is_forbidden(oclgrind):
    body = " ".join([START, *OPEN["printed values"][1:], 'printf("sum %d\\n", <<3 ~ 4>>);'])
    (found,) = assessed(oclgrind, kernels(body)).forbidden
    assert (found.expected, found.actual) == ("'sum 3'", "'sum 4'")


def test_a_value_that_may_lead_out_of_bounds_excuses_everything(oclgrind):
    cases = kernels(START + "o[5 / zero] = 1; " + CONTROL)
    assert "division by zero (OpenCL C 6.5.1)" in assessed(oclgrind, cases).excuse
    assert "k.cl:1: invalid access" in unsafe_value(oclgrind, cases[0], SECONDS)
    assert unsafe_value(oclgrind, kernel(START + "o[5 / zero & 1] = 1;", count=32), SECONDS) == ""


def test_a_value_that_may_keep_a_loop_going_is_unsafe(oclgrind):
    case = kernel(START + "for (uint q = 5u / zero; q % 2; q += 2) n++;", count=32)
    oclgrind.outputs(case, SECONDS, None)
    assert "does not end" in unsafe_value(oclgrind, case, 2)


@pytest.mark.parametrize(
    ("body", "settings", "doubt"),
    [
        ("o[0] = as_short2(o[1] + 1).x <<~ - 1>>;", {}, "another number of lanes"),
        ("o[0] = as_short2(o[1]).x; " + CONTROL, {}, ""),
        (
            "if (atomic_inc(o) > 9) o[1] = 1; atomic_dec(o); o[8 + get_group_id(0)] = <<1 ~ 2>>;",
            {"items": 2, "group": 1},
            "atomic operations",
        ),
    ],
)
def test_what_is_neither_fixed_nor_tried_is_in_doubt(oclgrind, body, settings, doubt):
    cases = kernels(body, **settings)
    assessment = assessed(oclgrind, cases)
    assert assessment.forbidden
    assert doubt in assessment.doubt
    assert bool(doubt) == bool(assessment.doubt)


def test_a_device_of_the_embedded_profile_may_round_to_zero(oclgrind, monkeypatch):
    body = "float a = o[9] + 1; o[0] = <<(a + 0x1.8p-24f) ~ a>> - 1; int i = 0x1FFFFFF;"
    body += "o[1] = <<i ~ 0x1FFFFFE>> - 0x1p25f; o[2] = <<FLT_MAX * (a + 1) ~ FLT_MAX>>; "
    cases = kernels(body + CONTROL, type="float")
    device = platforms()[0].devices[0]
    for config, count in ((2 | 8, 1), (2 | 4, 4)):
        embedded = replace(device, profile="EMBEDDED_PROFILE", single_fp_config=config)
        monkeypatch.setattr(modes, "devices_of", lambda _, found=embedded: [found])
        assert assessed(oclgrind, cases).forbidden[0].count == count


def image_cases(template, source, target):
    head = "kernel void k(read_only image2d_t a, write_only image2d_t b) { sampler_t "
    launch = Launch("p", "k", (1,), (1,), (MemoryArgument("a"), MemoryArgument("b")))
    pixels = Data(np.array(source, "f4").tobytes())
    images = (
        Image("a", "image2d_t", (len(source), 1), "R", "FLOAT", pixels),
        Image("b", "image2d_t", (2, 2), "RGBA", target),
    )
    cases = (case_of(f"{head}{body} }}") for body in both(template))
    return [replace(case, steps=(case.steps[0], launch), memory=images) for case in cases]


@pytest.mark.parametrize(
    ("flags", "colour", "target", "count"),
    [
        ("CLK_NORMALIZED_COORDS_TRUE", READ % "<<0.5f ~ 0.49f>>", "FLOAT", 1),
        ("CLK_NORMALIZED_COORDS_TRUE", READ % "<<0.75f ~ 0.2f>>", "FLOAT", 2),
        ("CLK_NORMALIZED_COORDS_FALSE", READ % "<<1 ~ 0.99f>>", "FLOAT", 2),
        ("CLK_FILTER_LINEAR", READ % "<<0.501f ~ 0.5f>>", "FLOAT", 1),
        ("CLK_FILTER_NEAREST", "(float4)(<<1.0009f, 1e5f ~ 1, 65504>>, 0, 0)", "HALF_FLOAT", 1),
        ("CLK_FILTER_NEAREST", "(float4)(<<1 ~ 1.001f>>, 0, 0, 0)", "HALF_FLOAT", 2),
    ],
)
def test_images_have_freedoms_only_at_edges_and_in_rounding(oclgrind, flags, colour, target, count):
    body = f"s = {flags} | CLK_ADDRESS_CLAMP_TO_EDGE; write_imagef(b, (int2)1, {colour});"
    body += "write_imagef(b, (int2)(1, 0), (float4)(0, <<1 ~ 2>>, 0, 0));"
    (found,) = assessed(oclgrind, image_cases(body, [0, 1000], target), Tolerance(ulps=0)).forbidden
    assert (found.element, found.count, found.unit) == ("b[x=1, y=0].g", count, "pixels")


@pytest.mark.parametrize(
    ("body", "type", "reruns"),
    [
        ("o[0] = o[1] / 3 + 1;", "int", 0),
        ("o[0] = 1 / (o[1] + 1);", "int", 1),
        ("o[0] = fmin(o[1] + 1, 2);", "float", 1),
        ("o[0] = (int)(sin(o[1]) * 1.1f + 2) / 2;", "float", 13),
    ],
)
def test_a_kernel_that_meets_no_open_value_needs_few_reruns(
    oclgrind, monkeypatch, body, type, reruns
):
    case = kernel(body, type=type)
    right = oclgrind.outputs(case, SECONDS, None)
    wrong = replace(right, outputs={"o": b"\x55" * 32})
    runs, run = [], oclgrind.run
    monkeypatch.setattr(oclgrind, "run", lambda *given: runs.append(given) or run(*given))
    assert assess_differences(oclgrind, case, right, wrong, Tolerance(), SECONDS).forbidden
    assert len(runs) == reruns


def calls(lane, width):
    """One call of each function and operator that the table may name, on this type."""
    for name in NAMES:
        function = builtin(name)
        if function.group == "native" or name.startswith("fast_"):
            fits = lane == "float"
        else:
            fits = name != "cross" or width == "3"
        count = 3 if name in TERNARY else 2 if name in BINARY else 1
        last = {"pown": "i", "rootn": "i", "ldexp": "i", "remquo": "&i", "sincos": "&x"}
        arguments = ["x"] * (count - 1) + [last.get(name, "x")]
        if fits:
            yield f"{name}({', '.join(arguments)});"
    yield f"x = x * x + x / x - x; x *= x; i /= i; i = convert_int{width}_rtn(x);"
    yield f"x = convert_{lane}{width}(i); as_char4(1);"
    yield f"vstore_half{width}(convert_float{width}(x), 0, h); vload_half{width}(0, h);"


@pytest.mark.parametrize("options", ["", "-cl-fast-relaxed-math"])
def test_every_expression_of_the_table_runs_on_every_type(oclgrind, monkeypatch, options):
    if not options:
        embedded = replace(
            platforms()[0].devices[0], profile="EMBEDDED_PROFILE", single_fp_config=8
        )
        monkeypatch.setattr(modes, "devices_of", lambda _: [embedded])
    blocks = (
        f"{{ {lane}{width} x = o[0]; int{width} i = 1; {' '.join(calls(lane, width))} }}"
        for lane, width in TYPES
    )
    body = "global half *h = (global half *)(o + 4);" + "\n".join(blocks)
    variants = Variants(kernel(body, type="float", options=options))
    (rounding,) = variants.choices(variants.noting)
    (values,) = variants.open_values(frozenset(OPEN_VALUES))
    for case in (next(iter(rounding.others)), next(iter(values.others))):
        run = oclgrind.run(case, Checks.NONE, SECONDS, None)
        assert (run.unchecked, run.observation.outcome) == (None, "ok")


def test_each_freedom_names_its_section():
    for entry in (*OPEN_VALUES, *ACCURACIES, *CHOICES.values()):
        assert re.match(r"(API |C99 )?[0-9F]", entry.section)
