"""Types, constants and sizes. A real compiler, Oclgrind's, has to agree with each of them."""

import subprocess
import sys

import pytest

from clreduce.syntax import tree
from clreduce.syntax.language import builtin, constant_value, is_builtin
from clreduce.syntax.source import Source
from clreduce.syntax.spelling import layout, size_of, spell
from clreduce.syntax.typecheck.conversions import unqualified
from clreduce.syntax.unit import parse

START = """
typedef struct { char c; float3 v; short a[3]; struct { int x, y; } at; } S;
union U { char c[9]; int i; };
struct __attribute__((packed)) P { char c; int i; };
enum E { ONE = 1, TWO, HUGE = 0x80000000 };
constant int table[][2] = {1, 2, {3, 4}, [3][0] = 5};
short f(void);
kernel void k(global const S *s, local uint *l, read_only image2d_t image, uchar b, long n,
              float x, float3 v, uchar4 q, short8 w) {
"""
TYPES = {
    "b + b": "int",
    "b << n": "int",
    "*l + n": "long",
    "1u + -1": "uint",
    "4294967296": "long",
    "0x80000000": "uint",
    "HUGE": "uint",
    "n * x": "float",
    "q + q": "uchar4",
    "q > q": "char4",
    "!v": "int3",
    "2 * v": "float3",
    "v.hi": "float2",
    "w.odd.s310": "short3",
    "b ? 1 : x": "float",
    "b += 1": "uchar",
    "l - l": "long",
    "s->at.y": "int",
    "f()": "short",
    "get_global_id(0)": "ulong",
    "abs(w)": "ushort8",
    "step(x, v)": "float3",
    "pow(2, x)": "float",
    "mad24(b, 1, 2)": "int",
    "dot(v, v)": "float",
    "isnan(v)": "int3",
    "upsample(b, b)": "ushort",
    "convert_int8_sat_rte(w)": "int8",
    "as_uint(q)": "uint",
    "__builtin_astype(q, float)": "float",
    "vload4(0, l)": "uint4",
    "atomic_inc(l)": "uint",
    "shuffle(w, (ushort2)(0, 1))": "short2",
    "read_imagef(image, (int2)(0))": "float4",
    "M_PI_F": "float",
}
CONSTANTS = {
    "-7 / 2 * 10 + -7 % 2": -31,
    "0u - 1": 2**32 - 1,
    "-1 < 1u": 0,
    "(char)200 + (uchar)-1": 199,
    "1 << 33": 2,
    "ULONG_MAX >> 60": 15,
    "(int)2.9f": 2,
    "'\\n' + '\\xff'": 9,
    "TWO ? 010 : 0x10": 8,
    "sizeof(S)": 48,
    "sizeof(union U)": 12,
    "sizeof table": 32,
    'sizeof("a\\0" "b")': 4,
    "vec_step(v)": 4,
}
BUILD = """
import sys, pyopencl
[platform] = [p for p in pyopencl.get_platforms() if "Oclgrind" in p.name][:1]
pyopencl.Program(pyopencl.Context(platform.get_devices()), sys.stdin.read()).build(cache_dir=False)
"""


def read(expression):
    unit = parse([Source("a.cl", f"{START} {expression}; }}")])
    assert unit.problems == []
    return unit, unit.find(tree.ExpressionStatement)[-1].expression


@pytest.mark.parametrize(("expression", "expected"), TYPES.items())
def test_types_an_expression(expression, expected):
    assert spell(unqualified(read(expression)[1].type)) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [*CONSTANTS.items(), ("1 / 0", None), ("b + 1", None), ("16777216.f + 1", 16777216.0)],
)
def test_folds_a_constant(expression, expected):
    unit, node = read(expression)
    assert unit.constant(node) == expected


def test_a_real_compiler_agrees():
    claims = [f"__builtin_types_compatible_p(__typeof__(0, {e}), {t})" for e, t in TYPES.items()]
    claims += [f"({expression}) == {value}L" for expression, value in CONSTANTS.items()]
    source = START + "".join(f'_Static_assert({claim}, "");\n' for claim in claims) + "}"
    built = subprocess.run(
        [sys.executable, "-c", BUILD], input=source, text=True, capture_output=True
    )
    assert built.returncode == 0, built.stderr


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("s->a", "global const short [3]"),
        ("&s->v", "global const float3 *"),
        ("table + 1", "constant int (*)[2]"),
        ("s->at", None),
    ],
)
def test_an_object_keeps_its_address_space(expression, expected):
    type = read(expression)[1].type
    assert spell(type) == expected


@pytest.mark.parametrize(
    "declaration",
    ["global int *p[3]", "local float4 (*p)[2][3]", "int *const *volatile p", "int *p(char, S *)"],
)
def test_spells_a_declaration_as_it_was_written(declaration):
    unit, _ = read(f"{declaration}; 0")
    assert spell(unit.symbols[-1].type, "p") == declaration


def test_nested_lists_take_the_type_of_their_slot_and_items_keep_their_own():
    unit, _ = read("S a[] = {1, v, {2}, {3}, [2].at = {4}}; 0")
    outer, shorts, at, designated = unit.find(tree.InitializerList)[-4:]
    assert (spell(outer.type, "a"), spell(shorts.type, "a")) == ("S a[3]", "short a[3]")
    assert layout(at.type) == layout(designated.type) == "{int,int}"
    assert spell(shorts.items[0].type) == "int"


def test_lays_out_only_what_a_host_can_fill():
    types = {symbol.name: symbol.type for symbol in read("0")[0].symbols}
    assert layout(types["S"]) == "{char,float3,short[3],{int,int}}"
    assert [layout(types[name]) for name in ("U", "P", "s")] == [None] * 3
    assert size_of(types["P"]) is None


def test_knows_the_built_ins():
    facts = {
        name: (builtin(name).group, builtin(name).pure, builtin(name).ulps)
        for name in ("sin", "native_sin", "fract", "vstore_half4_rtz")
    }
    assert facts == {
        "sin": ("math", True, 4),
        "native_sin": ("native", True, None),
        "fract": ("math", False, 0),
        "vstore_half4_rtz": ("vstore", False, 0),
    }
    assert all(map(is_builtin, ["__global", "uint16", "NULL"])) and not is_builtin("vload5")
    assert (constant_value("INT_MIN"), constant_value("CLK_LOCAL_MEM_FENCE")) == (-(2**31), None)


@pytest.mark.parametrize(
    "expression, spelt",
    [
        ("&counter", "global int *"),
        ("&calls", "global int *"),
        ("table + 1", "constant int *"),
        ("to_global(p)", "global int *"),
        ("to_local((const float *)p)", "local const float *"),
        ("to_private(p)", "private int *"),
        ("n ? g : p", "int *"),
        ("n ? g : NULL", "global int *"),
        ("n ? (void *)0 : g", "global int *"),
        ("deduced", "global int *"),
        ("atomic_fetch_add(&total, 1)", "ulong"),
        ("sub_group_ballot(n).x", "uint"),
        ("intel_sub_group_block_read_us4((global ushort *)g)", "ushort4"),
        ("work_group_scan_exclusive_max(1.0f)", "float"),
    ],
)
def test_the_types_of_opencl_c_2(expression, spelt):
    text = f"""int counter; atomic_ulong total; constant int table[2] = {{1, 2}};
    void f(global int *g, int *p, int n) {{
      static int calls; __auto_type deduced = g + 1; {expression}; }}"""
    unit = parse([Source("k.cl", text)], "-cl-std=CL2.0")
    assert spell(unit.find(tree.ExpressionStatement)[-1].expression.type) == spelt
