"""Unset values are followed lane by lane and field by field, back to where they began."""

import pytest

from tests.oracle.examples import examined, kernel, launched, twins, verdict

LANES = [
    "3 * f - 1",
    "(g = 1, g += f * f, g)",
    "fmax(sqrt(f), 0.5f) + mad(f, f, f)",
    "clamp(f, 0.0f, 1.0f) + mix(f, f, 0.5f) + pown(f, 2)",
    "convert_float4(convert_short4_sat(f) * (short)3)",
    "as_float4(rotate(as_uint4(f), 1u) + ((uint4)1 << as_uint4(f)))",
    "f > 0 ? f : -f",
    "max(1 / (f + (float4)(1, 1, 1, 0)) * 0, 1.0f)",
    "({ uint4 u = 1; u <<= as_uint4(f); convert_float4(u); })",
    "(normalize(f), f)",
    "(fract(f, &g), g)",
    "(t[0] = f, t[0])",
]


@pytest.mark.parametrize("value", LANES)
def test_an_unset_lane_counts_only_where_it_is_used(oclgrind, value):
    body = f"""local float4 t[1]; float4 g;
        float4 f; f.xyz = vload3(0, o); g = {value};
        if (g.x < 9) o[3] = g.<<w|z>>;"""
    bad, good = (examined(oclgrind, kernel(twin, type="float")) for twin in twins(body))
    assert str(bad.faults[0]) == (
        "k.cl:3: uninitialised value: an unset value reaches a buffer; it began in 'f' at k.cl:2"
    )
    assert good.clean_in_full


@pytest.mark.parametrize(
    "body",
    [
        "float4 f; f.xyz = 1; vstore4(cross(f, f), 0, o);",
        "float4 f; f.xyz = 1; vstore4((int4)(-1, -1, -1, 0) ? f : 2, 0, o);",
        "local float3 t[1]; t[0] = 1; barrier(CLK_LOCAL_MEM_FENCE);"
        "event_t e = async_work_group_copy((global float3 *)o, t, 1, 0); wait_group_events(1, &e);",
    ],
)
def test_a_lane_that_is_passed_over_may_be_unset(oclgrind, body):
    assert verdict(oclgrind, kernel(body, type="float")) == []


@pytest.mark.parametrize(
    ("body", "origin"),
    [
        ("int a[1], c; c = 1;\nint b[1]; a[0] = b[0] + c;\no[0] = a[0];", "'b' at k.cl:2"),
        ("int x; x = 1;\nlocal int t[2]; t[0] = x;\no[0] = t[1];", "'t' at k.cl:2"),
        ("int3 v = 1;\nint2 h = v.hi;\no[0] = h.y;", "'v.hi' at k.cl:2"),
        ("\n\no[0] = shared[1];", "'shared' at k.cl:1"),
        ("\nint2 v; v.x = 0;\nif (any(v)) o[0] = 1;", "'v' at k.cl:2"),
    ],
)
def test_the_place_where_the_value_began_is_named(oclgrind, body, origin):
    text = f"kernel void k(global int *o, local int *shared) {{ {body} }}"
    fault = examined(oclgrind, launched(text, "int[1]=zeros", "local:8")).faults[0]
    assert (fault.line, fault.message.rpartition("; ")[2]) == (3, f"it began in {origin}")


def test_an_unspecified_value_that_clang_works_out_is_not_unset(oclgrind):
    body = "o[0] = 1 / 0; o[1] = INT_MIN / -1; o[2] = (int)1e20f; const int n = 0; o[3] = 5 % n;"
    assert verdict(oclgrind, kernel(body)) == []


def test_a_struct_may_be_copied_with_unset_fields_but_not_to_an_output(oclgrind):
    text = """typedef struct { char c; int i; } Pair; typedef struct { Pair p[2]; float3 v; } All;
        All pass(All all) { return all; }
        kernel void k(global All *o) { All a, b; local All t; Pair p; p.c = 1; p.i = 2;
            a.p[0] = p; a.p[1].c = 1; a.v = 1; b = pass(a); t = b; <<|t.p[1].i = 3;>>
            *o = t; }"""
    found = [verdict(oclgrind, launched(twin, "uchar[32]=zeros")) for twin in twins(text)]
    assert found == [("uninitialised value", 5), []]
