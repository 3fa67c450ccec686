"""What the spec allows is excused, and a real error beside it is not.

The other device is simulated: Oclgrind runs a second program that computes as such a device might.
"""

import struct
from dataclasses import replace

import pytest

from clreduce.driver.observation import Observation
from clreduce.oracle.checkers.undefined import simulate
from clreduce.oracle.compare.assessment import assess_differences
from clreduce.oracle.compare.comparison import differences, expecting, unmet
from clreduce.oracle.compare.tolerance import Tolerance
from tests.oracle.examples import SECONDS, kernel, twins

A = "float a = 1.1f + o[7], b = a * a; "
GROUP = {"type": "int", "items": 4}
ALLOWED = {
    "contraction": (A + "o[0] = <<a * a - b|0.0f>>;", {}),
    "contraction of equal products": (A + "o[0] = <<a * a - a * a|0>>;", {}),
    "compound contraction": (A + "float2 v = a; <<v.x *= a; o[0] = v.x - b|o[0] = 1e-8f>>;", {}),
    "cancellation": (A + "o[0] = (<<sin(a)|nextafter(sin(a), 1)>> - 0.8912f) * 1e6f;", {}),
    "division": (A + "o[0] = floor(<<a / a|nextafter(1.0f, 0)>>);", {}),
    "flipped comparison": ("o[0] = <<sqrt(4.0f)|nextafter(2.0f, 0)>> < 2;", {"type": "int"}),
    "double": ("o[0] = <<exp(1.0)|nextafter(exp(1.0), 3)>> - M_E;", {"type": "double"}),
    "native": (A + "o[0] = <<native_sin(a)|0.7f>>;", {}),
    "half": (A + "o[0] = half_exp(a) <<|* 1.0005f>>;", {}),
    "dot": (A + "o[0] = <<dot((float2)(a, b), (float2)(a, -1))|1e-7f>>;", {}),
    "sincos": (A + "sincos(a, &b); o[0] = <<b|nextafter(b, 1)>> - 0.4536f;", {}),
    "flushed operand": ("float d = <<0x1p-130f|0>>; o[0] = d * 0x1p100f;", {}),
    "flushed double": (
        "double d = <<0x1p-1030|0>>; o[0] = d;",
        {"type": "double", "options": "-cl-denorms-are-zero"},
    ),
    "bits of NaN": ("float f = INFINITY; o[0] = <<as_int(f - f)|0x7fc00001>>;", {"type": "int"}),
    "regrouping": (
        "float a = 1e9f; o[0] = <<(a - a) + 1|a + (1 - a)>>;",
        {"options": "-cl-fast-relaxed-math"},
    ),
    "finite only": (
        "float z = o[7]; o[0] = <<isinf(1 / z)|0>>;",
        {"options": "-cl-finite-math-only"},
    ),
    "single constants": (
        "o[0] = <<0.1|0.1f>>;",
        {"type": "double", "options": "-cl-single-precision-constant"},
    ),
    "printed cancellation": (A + 'printf("v %e\\n", <<a * a - b|0.0f>>);', {}),
    "printed parts": ('printf("%d, ", (int)<<|(3 - 2 * id) +>> id);', GROUP),
    "printed pointer": ('printf("%p\\n", o <<|+ 1>>);', {}),
    "tickets": ("o[1 + <<atomic_inc(o)|(atomic_inc(o) ^ 1)>>] = id == 1;", GROUP),
    "tickets of groups": ("o[1 + id] = <<|3 - >>atomic_inc(o);", GROUP | {"group": 1}),
    "interleaving": (
        "local int n; if (!id) n = 0; barrier(CLK_LOCAL_MEM_FENCE);"
        "o[id] = atomic_inc(&n) <<|+ id>>; atomic_dec(&n);",
        GROUP,
    ),
    "interleaved groups": (
        "o[1 + id] = atomic_inc(o) <<|+ id>>; atomic_dec(o);",
        GROUP | {"group": 1},
    ),
    "group size": ("o[id] = <<get_local_size(0)|2>>;", GROUP | {"group": "any"}),
    "address": ("int x; o[0] = <<(int)&x|64>>;", {"type": "int"}),
    "address in a union": (
        "int x; union { int *p; int i; } u = {&x}; o[0] = <<u.i|64>>;",
        {"type": "int"},
    ),
    "size of a pointer": ("o[0] = <<sizeof(int *)|4>>;", {"type": "int"}),
    "order of operands": ("o[0] = <<next(o) - next(o)|(next(o), next(o), 1)>>;", {"type": "int"}),
    "order in assignment": ("o[0] = 1; <<o[0] += next(o)|next(o), o[0] = 2>>;", {"type": "int"}),
}  # fmt: skip

FORBIDDEN = {
    "integer": ("o[0] = <<1|2>>;", {"type": "int"}),
    "exact product": ("float a = 1.5f; o[0] = floor(a * 2) <<|- 1>>;", {}),
    "beyond the ULPs": (A + "o[0] = sin(a) * b <<|* 1.0001f>>;", {}),
    "lost sum": ("float a = 1e9f; o[0] = <<(a - a) + 1|a + (1 - a)>>;", {}),
    "beside cancellation": (A + "o[0] = a * a - b; o[1] = a; <<|o[0] = 0; o[1] = b>>;", {}),
    "number for NaN": ("float f = INFINITY; o[0] = <<f - f|0>>;", {}),
    "printed float": (A + 'printf("%d %f\\n", id, sin(a) <<|+ 0.001f>>);', {"items": 3}),
    "lost update": ("<<|if (id)>> atomic_add(o, 1); barrier(CLK_GLOBAL_MEM_FENCE);", GROUP),
    "own tickets": ("o[id] = atomic_inc(o + 4 + id) <<|+ 1>>;", GROUP),
    "round trip": ("*(global int *)((ulong)o + 4) = <<1|2>> + ((ulong)o & 3);", {"type": "int"}),
    "number in a union": ("union { int *p; long n; } u = {0}; u.n = 7; o[0] = u.n <<|+ 1>>;", {}),
    "names of built-ins": (
        A + "float fabs = sin(a), __r = 2; o[0] = sin(fabs) * __r <<|+ 1>>;",
        {},
    ),
    "ordered calls": ("o[0] = (next(o), next(o)) <<|+ 1>>; o[o[1]] += id;", {"type": "int"}),
}


def runs(oclgrind, template, settings):
    before = "int next(global int *o) { return ++o[0], ++o[1]; }\n"
    cases = [
        kernel(f"int id = get_global_id(0); {body}", before, **{"type": "float"} | settings)
        for body in twins(template)
    ]
    expected, actual = (simulate(oclgrind, case, SECONDS) for case in cases)
    assert expected.clean
    assert differences(cases[0], expected.observation, actual.observation, Tolerance())
    return cases[0], expected.observation, actual.observation


@pytest.mark.parametrize("name", ALLOWED)
def test_a_difference_that_the_spec_allows_is_excused(oclgrind, name):
    assessment = assess_differences(oclgrind, *runs(oclgrind, *ALLOWED[name]), Tolerance(), SECONDS)
    assert assessment.forbidden == ()
    assert "fails" not in assessment.excuse


@pytest.mark.parametrize("name", FORBIDDEN)
def test_any_other_is_forbidden_and_can_be_expected(oclgrind, name):
    case, expected, actual = runs(oclgrind, *FORBIDDEN[name])
    found = assess_differences(oclgrind, case, expected, actual, Tolerance(), SECONDS).forbidden
    assert len(found) == 1
    case = expecting(case, expected, found, Tolerance())
    assert unmet(case, expected) == ()
    assert (
        unmet(case, actual)[0].index
        == found[0].index
        == (name in ("beside cancellation", "round trip"))
    )


def test_a_branch_on_the_device_s_macros_is_no_miscompile(oclgrind):
    answers = (("__NV_CL_C_VERSION", "120"), ("defined(__NV_CL_C_VERSION)", "1"))
    case = replace(kernel("\n#ifdef __NV_CL_C_VERSION\n o[0] = 1;\n#endif"), driver_macros=answers)
    expected, actual = (oclgrind.outputs(each, SECONDS, None) for each in (case, kernel("*o = 1;")))
    assert differences(case, expected, actual, Tolerance()) == ()


def test_expectations_allow_for_the_rounding_that_was_seen(oclgrind):
    case, expected, wrong = runs(oclgrind, A + "o[0] = a * a - b <<|+ 1>>;", {})
    _, _, fused = runs(oclgrind, *ALLOWED["contraction"])
    found = assess_differences(oclgrind, case, expected, wrong, Tolerance(), SECONDS).forbidden
    case = expecting(case, expected, found, Tolerance())
    assert unmet(case, wrong)
    assert unmet(case, fused) == ()


def test_where_oclgrind_cannot_run_the_kernel_the_tolerance_is_wide(oclgrind):
    case = kernel('__asm__("x"); o[0] = sin(o[1]);', type="float")
    right, near, far = (
        Observation("ok", outputs={"o": struct.pack("8f", *[x] * 8)}) for x in (1, 1.0001, 1.01)
    )
    assert assess_differences(oclgrind, case, right, near, Tolerance(), SECONDS).forbidden == ()
    assert assess_differences(oclgrind, case, right, near, Tolerance(ulps=4), SECONDS).forbidden
    assert assess_differences(oclgrind, case, right, far, Tolerance(), SECONDS).forbidden


def test_text_beyond_a_device_s_buffer_may_be_lost(oclgrind):
    case = kernel('printf("a line\\n");')
    for lines, lost_fairly in ((200_000, True), (200, False)):
        right, cut = (Observation("ok", printed="a line\n" * n) for n in (lines, lines // 2))
        assert (
            assess_differences(oclgrind, case, right, cut, Tolerance(), SECONDS).forbidden == ()
        ) == lost_fairly
