"""Each kind of undefined behaviour is found at its line, and its harmless twin is not."""

from dataclasses import replace

import pytest

from clreduce.case.memory import Buffer, Data, Image
from clreduce.case.steps import Copy, Launch, MemoryArgument, Write
from clreduce.oracle.checkers.tracer import trace_of
from clreduce.oracle.checkers.undefined import run_guards, simulate
from tests.oracle.examples import SECONDS, case_of, kernel, twins

HERE = "/*!*/"
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


def faults_of(oclgrind, case):
    for check in (simulate, run_guards):
        found = check(oclgrind, case, SECONDS)
        assert (found.ended, found.unchecked, found.gaps) == (True, None, ())
        if found.faults:
            return found.faults
    return ()


# `o` holds zeros, and `z` is a zero that the compiler does not know.
ONE_ITEM = [
    ("uninitialised value", "int x <<|= 1>>;\n! o[0] = x;"),
    ("uninitialised value", "int x <<|= 1>>;\n! int y = x;"),
    ("uninitialised value", "int a[2]; a[<<0|1>>] = 1;\n! ignore(a[1]);"),
    ("uninitialised value", "for (int i = 0; i < 2; i++) { int x[1];"
     "if (i < <<1|2>>) x[0] = 1;\n! o[i] = x[0]; }"),
    ("uninitialised value", "union { char c; int i; } u = {1};\n! o[0] = u.<<i|c>>;"),
    ("uninitialised value", "int3 v = 1;\n! o[0] = v.hi.<<y|x>>;"),
    ("uninitialised value", "int3 v = 1;\n! o[0] = as_int4(v).<<w|z>>;"),
    ("uninitialised value", "local int a[2]; a[0] = 1;\n! o[0] = a[<<1|0>>];"),
    ("uninitialised value", "float x <<|= 1>>, c;\n! o[0] = sincos(x, &c) + c;"),
    ("uninitialised value", "\n! int x = <<x|z>>;"),
    ("uninitialised value", "<<goto in;|>> uint x = 1; in:;\n! uint y = x;"),
    ("uninitialised value", "struct { char c; int i; } s = {1, 2};"
     "\n! o[0] = ((char *)&s)[<<1|4>>];"),
    ("invalid access", "\n! o[<<8|7>>] = 1;"),
    ("invalid access", "int x = 1, *p = <<0|&x>>;\n! o[0] = *p;"),
    ("invalid access", "int *p, x = 1; leak(&p); <<|p = &x;>>\n! o[0] = *p;"),
    ("invalid access", "int *p, x = 1; leak(&p); <<|p = &x;>> o[0] = peek(p);"),
    ("misaligned access", "\n! *(global int *)((global char *)o + <<2|4>>) = 1;"),
    ("misaligned access", "int a[4] <<|__attribute__((aligned(16)))>> = {0};"
     "\n! o[0] = (*(int4 *)a).x;"),
    ("unsequenced access", "\n! z = <<z++|o[0]++>> + 1;"),
    ("unsequenced access", "int x, *p = &<<z|x>>;\n! *p = z++;"),
    ("unsequenced access", "\n! z = o[z] + (o[<<0|1>>] = 1);"),
    ("unsequenced access", "int *p = &z;\n! *p <<+=|=>> (z = 1, 2);"),
    ("unsequenced access", "int *p = &z;\n! o[0] = z++ <<+|&&>> *p;"),
    ("bad printf format", '\n! printf("%<<d|f>>\\n", 1.0f);'),
    ("signed overflow", "<<int|uint>> x = INT_MAX;\n! o[0] = x + 1;"),
    ("signed overflow", "long x = LONG_MIN;\n! o[0] = x - <<1|0>>;"),
    ("signed overflow", "\n! o[0] = <<2147483647|2147483646>> + 1;"),
    ("signed overflow", "ushort x = <<65535|46340>>;\n! o[0] = x * x;"),
    ("signed overflow", "long x = -0x100000000L;\n! o[0] = x * <<0x80000001L|0x80000000L>>;"),
    ("signed overflow", "int x = INT_MIN <<|+ 1>>;\n! o[0] = -x;"),
    ("signed overflow", "<<int x = INT_MAX|short x = SHRT_MAX>>;\n! x++;"),
    ("signed overflow", "o[0] = INT_MIN <<|+ 1>>;\n! --o[z++];"),
    ("signed overflow", "short x = 2;\n! x *= <<INT_MAX|SHRT_MAX>>;"),
    ("signed overflow", "int4 v = (int4)(0, 0, 0, INT_MAX);\n! v = v + <<1|-1>>;"),
    ("signed overflow", "char3 v = (char3)(1, 2, 64);\n! v.<<yz|xy>> *= (char)2;"),
    ("signed overflow", "int2 v = (int2)(0, INT_MAX);\n! v[z + <<1|0>>]++;"),
    ("index out of range", "int4 v = 0;\n! o[0] = v[z + <<4|3>>];"),
    ("index out of range", "int a[2][2] = {0};\n! o[0] = a[0][z + <<2|1>>];"),
    ("index out of range", "struct { int a[2], b; } s;\n! int *p = &s.a[z + <<3|2>>];"),
    ("index out of range", "struct { int a[2], b; } s = {0};\n! int *p = &s.a[2];"
     "o[0] = <<*p|p != s.a>>;"),
    ("bad argument", "\n! o[0] = clamp(z, <<2|1>>, 1);"),
    ("bad argument", "\n! o[0] = mul24(z + <<0x800000|-0x800000>>, 1);"),
    ("bad argument", "\n! mad24((uint2)1, (uint2)(1, <<0x1000000|0xffffff>>), (uint2)0);"),
    ("bad argument", "\n! smoothstep(1.0f, <<1.0f|2.0f>>, (float2)0);"),
    ("bad argument", "\n! mix(1.0f, 2.0f, <<1.5f|1.0f>>);"),
    ("bad argument", "\n! <<min|fmin>>(1.0f, NAN);"),
    ("bad argument", "float4 f; f.xy = (float2)(1, <<0|1>>);\n! max(f / f, 1.0f);"),
    ("missing return", "<<z =|>> maybe(z); o[1] = maybe(1);"),
    ("null pointer", "struct S { int a, b; } s, *p = <<0|&s>>;\n! int *q = &p->b;"),
    ("unrelated pointers", "int a[2], b;\n! o[0] = a < <<&b|a + 2>>;"),
    ("dangling pointer", "int *p, y; { int x; p = &<<x|y>>; }\n! *p = 1;"),
    ("dangling pointer", "int *p, y = 0; for (int i = 0;; i++) { p = &<<i|y>>; break; }"
     "\n! o[0] = *p;"),
    ("write to const", "<<const|>> int x = 1;\n! *(int *)&x = 2;"),
    ("strict aliasing", "o[0] = bits(1);"),
    ("strict aliasing", "*(global float *)o = 1; *(global char *)(o + 1) = 0;"
     "\n! o[2] = o[<<0|1>>];"),
    ("strict aliasing", "*(global float *)o = 1; for (int i = 0; i < <<3|4>>; i++)"
     "((global char *)o)[i] = 0;\n! o[2] = o[0];"),
    ("strict aliasing", f"local int a[2]; a[1] = 1; *(local float *)a = 1; {BARRIER}"
     "\n! o[0] = a[<<0|1>>];"),
    ("strict aliasing", "*(global double *)o = 1; atomic_inc(o + 5);\n! o[3] = o[<<1|2>>];"),
    ("strict aliasing", "vstore2((float2)1, 1, (global float *)o);"
     "\n! o[7] = vload2(<<1|2>>, o).y;"),
    ("strict aliasing", f"union {{ int i; float f; }} u; int *p = &u.i; u.f = 1; {BARRIER}"
     "\n! o[0] = <<*p|u.i>>;"),
    ("strict aliasing", "struct { int i; float f; } s = {1, 2};\n! o[0] = *(int *)&s.<<f|i>>;"),
    ("broken restrict", "o[2] = both(o, o + <<z|1>>);"),
    ("broken restrict", "int a[2] = {0}; o[2] = both_private(a, a + <<z|1>>);"),
    ("broken restrict", "global int *restrict p = o, *restrict q = o + <<z|1>>;"
     "*p = 1;\n! o[2] = *q;"),
    ("broken restrict", "int x = 0; <<|{>> int *restrict p; p = &x; *p = 1; <<|}>>\n! o[0] = x;"),
    ("broken restrict", "local int a[4]; local int *restrict p = a; struct { local int *q; } s;"
     "s.q = <<a|p>>; p[1] = 1;\n! o[0] = s.q[1];"),
    ("broken restrict", "global int *restrict p = o; vstore2((int2)1, 0, p + 1);"
     "\n! atomic_inc(o + <<2|3>>);"),
    ("volatile access", "<<volatile|>> int x = 1; volatile int *p = &x;\n! o[0] = *(int *)p;"),
    ("volatile access", "struct { volatile int a; int b; } s;\n! *(int *)&s.<<a|b>> = 1;"),
    ("invalid access", "struct { int a[2], b; } s = {0}; int *p = s.a; p += <<2|1>>;"
     "\n! o[0] = *p;"),
    ("invalid access", "struct { int a, b; } s = {0}; int *p = &s.b;\n! o[0] = p[<<-1|0>>];"),
    ("invalid access", "global struct { int a[3], b; } *s = (global void *)o;"
     "\n! o[7] = vload<<4|3>>(0, s->a).x;"),
    ("misaligned access", "\n! vload2(0, (global int *)((global char *)o + <<2|4>>));"),
    ("bad argument", "local int a[2];\n! event_t e = async_work_group_strided_copy("
     "a, o, 2, <<z|1>>, 0); wait_group_events(1, &e);"),
    ("signed overflow", "struct __attribute__((packed)) { char c; int i; } s = {1, INT_MAX};"
     "\n! s.i += <<1|-1>>;"),
    ("uninitialised value", "local int n; <<|n = 0;>>\n! atom_inc(&n);"),
    ("strict aliasing", "float f = 1;\n! o[0] = *(<<int|uchar>> *)&f;"),
    ("strict aliasing", "<<long|uint>> x; void *p = &x;\n! *(int *)p = 1;"),
    ("strict aliasing", "*(global float *)o = 1;\n! o[1] = o[<<0|2>>];"),
    ("strict aliasing", "union { int i; float f; } u; int *p = &u.i; float *q = &u.f;"
     "*q = 1;\n! o[0] = <<*p|u.i>>;"),
]  # fmt: skip

GROUP = [
    ("data race", "\n! o[<<0|id>>] = id;"),
    ("data race", "\n! <<o[0] = 1|atomic_xchg(o, 1)>>;"),
    ("data race", f"local int a[4];\n! a[id] = 1; <<|{BARRIER}>> o[id] = a[3 - id];"),
    ("barrier divergence", f"if (<<id|!z>>)\n! {BARRIER}"),
    ("barrier divergence", f"if (id == <<3|4>>) return;\n! {BARRIER}"),
    ("barrier divergence", f"if (id < <<2|4>>) {BARRIER} else\n! {BARRIER}"),
    ("barrier divergence", f"for (int i = 0; i < 2; i++) if (i == <<id % 2|z>>)\n! {BARRIER}"),
    ("barrier divergence", "if (id < <<2|4>>) meet(); else meet();"),
]

HELPERS = {
    "bits(": "int bits(float x) {\n! return *(<<int|char>> *)&x; }\n",
    "both(": "int both(global int *restrict a, global int *b) { *a = 1;\n! return *b; }\n",
    "both_private(": "int both_private(int a[restrict], int *b) { *b = 1;\n! return *a; }\n",
    "ignore(": "void ignore(int x) {}\n",
    "leak(": "void leak(int **p) { int a = 1, x = 1; *p = &x; }\n",
    "peek(": "int peek(int *p) { int a = 1, b = 2, c = 3;\n! return *p; }\n",
    "maybe(": "int maybe(int x) { if (x) return 1;\n! }\n",
    "meet(": f"void meet(void) {{\n! {BARRIER} }}\n",
}


@pytest.mark.parametrize(("kind", "template"), ONE_ITEM + GROUP)
def test_the_fault_is_found_at_its_line_and_its_twin_is_clean(oclgrind, kind, template):
    before = "".join(text for call, text in HELPERS.items() if call in template)
    items = 4 if (kind, template) in GROUP else 1
    head = "kernel void k(global int *o) { int z = o[7], id = get_local_id(0);"
    text = f"{before}{head} {template}\n}}\n".replace("\n!", f"\n{HERE}")
    bad, good = (case_of(twin, items=items) for twin in twins(text))
    line = bad.programs[0].files[0].text.partition(HERE)[0].count("\n") + 1
    fault = faults_of(oclgrind, bad)[0]
    assert (fault.kind, fault.file, fault.line) == (kind, "k.cl", line)
    assert str(fault).startswith(f"k.cl:{line}: {kind}: ")
    assert faults_of(oclgrind, good) == ()


@pytest.mark.parametrize("bad", ["o[9]", "o[0] + INT_MAX + 1", "o[0] ? 0 : (x = x++)"])
def test_a_fault_is_placed_through_headers_macros_and_line_directives(oclgrind, bad):
    header = f"#define BAD \\\n ({bad})\n\nint f(global int *o, int x) {{\n return BAD;\n}}\n"
    text = (
        '#include "h.h"\n#line 70 "x"\nkernel void k(global int *o) { int x = 0;\n o[1] = CALL; }'
    )
    for call, place in (("f(o, x)", ("h.h", 5)), ("BAD", ("k.cl", 4))):
        faults = faults_of(oclgrind, case_of(text.replace("CALL", call), header=header))
        assert place in [(fault.file, fault.line) for fault in faults]


def test_a_buffer_keeps_to_its_access(oclgrind):
    case = replace(kernel("o[0] = 1;"), memory=(Buffer("o", "int", 1, access="read_only"),))
    assert [fault.kind for fault in faults_of(oclgrind, case)] == ["forbidden access"]


def test_returning_the_address_of_a_local_is_a_fault(oclgrind):
    case = kernel("o[0] = f() != 0;", "int *f(void) { int x;\nreturn &x; }\n")
    assert [(f.kind, f.line) for f in faults_of(oclgrind, case)] == [("dangling pointer", 2)]


@pytest.mark.parametrize(("x", "kinds"), [(2, ["index out of range"]), (1, [])])
def test_a_pixel_must_be_in_its_row(oclgrind, x, kinds):
    text = (
        f"kernel void k(write_only image2d_t o) {{ write_imagef(o, (int2)({x}, 0), (float4)1); }}"
    )
    case = replace(case_of(text), memory=(Image("o", "image2d_t", (2, 2)),))
    assert [fault.kind for fault in faults_of(oclgrind, case)] == kinds


def test_a_launch_that_leaves_the_group_size_open_must_be_right_for_large_groups(oclgrind):
    case = kernel(f"if (get_global_id(0)) {BARRIER}", items=4, group="any")
    assert [fault.kind for fault in faults_of(oclgrind, case)] == ["barrier divergence"]


CLEAN = [
    "int z = o[7], x = INT_MIN; long y = LONG_MIN; o[0] = 1 / z + 1u % z; o[1] = x / (z - 1);"
    "y %= z - 1; uchar2 v = 1; v /= (uchar2)(1, z);",
    "float f = o[7] + 1e10f; o[0] = f; char c = 100; c += f; o[1] = convert_uchar(f * NAN);",
    "float3 v = (float3)(1, 2, 3); *(global float3 *)o = v;",
    "struct S { int c, i; } s; s.c = 1; s.i = 2; *(global struct S *)o = s;",
    "local int n; atomic_xchg(&n, 0); atomic_inc(&n); o[0] = n;",
    "for (int i = 0; i < 2; i++) { global int *p, **q = &p; *q = o; p[i] = 1; }",
    "int4 v = 1, *p = &v; p->x += 2; o[0] = ({ int a[2] = {1, 2}; a[o[1]] + p->x; });",
    "struct S { int a, b; } s; local struct S t; s.a = 1; t = s; o[0] = t.a;",
    "union { float f; int i; } u = {1}; o[0] = u.i;",
    "int any = 1, __a = 2; o[0] = any + __a;",
    "o[0] = " + " + ".join(["o[1]"] * 300) + ";",
    "int4 v; v.xy = 1; o[0] = v.y;",
    "int x; (void)x; o[0] = 1 << 40; o[1] = -1 << o[2];",
    "const int n = 2 + 3, m = n * 2; int a[m]; a[9] = 1; switch (o[0]) case n - 5: o[1] = a[9];",
    "float4 w, v = fract((float4)1.5f, &w) + modf(w, &w); o[0] = v.w + w.w;",
    "int3 e; float3 v = frexp((float3)8, &e); v += remquo(v, v, &e); o[0] = v.z + e.z;",
    "int e; o[0] = frexp(8.0, &e) + lgamma_r(3.0f, &e) + e;",
    "o[0] = shuffle((char2)(1, 2), (uchar4)(0, 1, 2, 3)).w;",
    "struct __attribute__((packed)) { char c; int i; } s = {1, 2}, *p = &s; o[0] = p->i += 1;",
    "int *p; goto in; { int x; in: p = &x; *p = 1; o[0] = x; }",
    "switch (o[0]) { int x; case 0: x = 1; o[0] = *&x; }",
    "for (int i = 0; i < 2; i++) { int x = i, *p = &x, y = *p; o[i] = y; }",
    f"local int a[2]; *(local float *)a = 1; {BARRIER} a[0] = 1; o[0] = a[0];",
    "constant int t[] = {1 + 1}; enum { A = 2 * 2 }; o[0] = t[0] + A + sizeof(1 / o[1]);",
    "global int *p = o[0] ? o : 0; o[0] = p == 0;",
    "\n#pragma unroll\nfor (int i = 0; i < 2; i++) barrier(CLK_LOCAL_MEM_FENCE);",
    "__attribute__((opencl_unroll_hint)) for (int i = 0; i < 2; i++) barrier(CLK_LOCAL_MEM_FENCE);",
    "local int a[2]; event_t e = async_work_group_strided_copy(a, o, 2, 2, 0);"
    "wait_group_events(1, &e); o[0] = a[1];",
    'char c = 1; printf("%d %v2hld %s %lu\\n", c, (int2)1, "}{", get_global_id(0));',
]


@pytest.mark.parametrize("body", CLEAN, ids=lambda body: body[:40])
def test_valid_code_raises_no_alarm_and_is_traced(oclgrind, body):
    case = kernel(body)
    assert faults_of(oclgrind, case) == ()
    assert run_guards(oclgrind, case, SECONDS).observation.outputs == (
        simulate(oclgrind, case, SECONDS).observation.outputs
    )
    assert trace_of(oclgrind, case, "p", SECONDS) is not None


def test_a_partial_write_or_copy_leaves_the_rest_of_a_buffer_initialised(oclgrind):
    case = kernel("o[1] += o[7] + o[0];")
    build, launch = case.steps
    again = Launch("p", "k", (1,), (1,), (MemoryArgument("o"),))
    steps = (build, Write("o", Data(b"\2")), launch, Copy("o", "o", 4, 0, 28), again)
    assert faults_of(oclgrind, replace(case, steps=steps)) == ()
    outputs = simulate(oclgrind, replace(case, steps=steps), SECONDS).observation.outputs
    assert list(outputs["o"][::4]) == [2, 6, 0, 0, 0, 0, 0, 2]
