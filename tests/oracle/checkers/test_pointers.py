"""What the launch makes of a kernel's pointers, and what is said where there is no guard."""

from dataclasses import replace

import pytest

from clreduce.case.memory import Buffer, SubBuffer
from clreduce.case.steps import MemoryArgument
from clreduce.instrument.guards import guarded
from tests.oracle.examples import kernel, launched, twins, verdict

MEMORY = (
    Buffer("whole", "int", 128),
    Buffer("other", "int", 128),
    SubBuffer("low", "whole", 0, 16),
    SubBuffer("high", "whole", 128, 16),
)


def passing(text, *names, items=2):
    case = launched(text, items=items, group=1)
    launch = replace(case.steps[1], arguments=tuple(map(MemoryArgument, names)))
    return replace(case, steps=(case.steps[0], launch), memory=MEMORY)


@pytest.mark.parametrize(
    ("parameter", "index", "second", "expected"),
    [
        ("global const int *restrict", "i", "whole", ("broken restrict", 2)),
        ("global const int *restrict", "i", "low", ("broken restrict", 2)),
        ("global const int *restrict", "i + 2", "whole", []),
        ("global const int *restrict", "i", "other", []),
        ("global const int *", "i", "whole", []),
        ("constant int *", "i", "whole", ("broken restrict", 2)),
        ("global float *", "i", "whole", ("strict aliasing", 2)),
        ("global int *", "i + 3", "high", ("invalid access", 2)),
        ("global int *", "i - 1", "high", ("invalid access", 2)),
        ("global int *", "i + 2", "high", []),
    ],
)
def test_arguments_that_share_a_buffer(oclgrind, parameter, index, second, expected):
    text = f"""kernel void k(global int *a, {parameter} b) {{ int i = get_global_id(0);
        a[i] = 1; a[i + 8] = b[{index}]; }}"""
    assert verdict(oclgrind, passing(text, "whole", second)) == expected


def test_a_later_launch_may_read_a_buffer_as_another_type(oclgrind):
    case = kernel("o[1] = o[0]; *(global float *)o = 1;")
    assert verdict(oclgrind, replace(case, steps=(*case.steps, case.steps[-1]))) == []


HELPERS = """typedef struct { float x, v[3]; } Body;
global int *next(global int *restrict p, global const int *restrict q) { *p += *q; return p + 1; }
float sum(const float *restrict v, float *restrict total) { return *total += v[0] + v[2]; }
"""


@pytest.mark.parametrize(
    "body",
    [
        "for (global int *p = o; p < o + 3;) p = next(p, o + 7); o[0] += *next(o + 1, o + 2);",
        "global int *restrict a = o, *restrict b = o + 4; *next(a, b) = *b; o[3] = b - a;",
        "Body b = {1, {2, 3, 4}}; o[0] = sum(b.v, &b.x) + ((Body *)&b.x)->v[2];",
        "Body b = {0}; o[0] = (size_t)&b.v[1] - (size_t)&b + ((char *)&b.x)[7] + (b.v == &b.x);",
        "volatile global int *v = o; *(global int *)v = 1; volatile int x, *p = &x; *p = *v;",
        "global float *f = (global float *)o; *f = 1; atomic_xchg(o, as_int(*f + 1)); o[1] = *f;",
        "global float4 *f = (global float4 *)o; f[0] = 1; ((global float *)o)[4] = f->y;",
        "local int t[2]; global int *restrict p = o; p[0] = 1; barrier(CLK_GLOBAL_MEM_FENCE);"
        "event_t e = async_work_group_copy(t, p, 2, 0); wait_group_events(1, &e); p[2] = t[0];",
    ],
)
def test_promises_and_bounds_that_are_kept(oclgrind, body):
    assert verdict(oclgrind, kernel(body, HELPERS)) == []


GAPS = [
    ("the promise of restrict", "struct { global int *<<restrict|>> p; } s = {o}; *s.p = 1;"),
    ("the promise of restrict", "global int *restrict p = o; *(global int *)<<(size_t)|>>p = 1;"),
    ("aliasing of structs", "struct A { int i; } a = {1}; struct B { int i; };"
     "o[0] = ((struct <<B|A>> *)&a)->i;"),
    ("padding in an output", "struct S { <<char|int>> c; int i; } s; s.c = 1; s.i = 2;"
     "*(global struct S *)o = s;"),
]  # fmt: skip


@pytest.mark.parametrize(("what", "template"), GAPS)
def test_what_has_no_guard_is_a_gap_only_where_it_occurs(oclgrind, what, template):
    assert [verdict(oclgrind, kernel(body)) for body in twins(template)] == [[what], []]


@pytest.mark.parametrize(
    ("what", "body"),
    [
        ("where pointers come from", "global struct { int a; } *s = (global void *)o;"
         "for (int i = 0; i < 8; i++) *&s[i].a = 1;"),
        ("strict aliasing", "vstore8((float8)1, 0, (global float *)o);"),
        ("the promise of restrict", "global int *restrict p = o; vstore8((int8)1, 0, p);"),
    ],
)  # fmt: skip
def test_a_table_that_runs_full_is_a_gap(oclgrind, monkeypatch, what, body):
    monkeypatch.setattr(guarded, "_ORIGINS", 3)
    monkeypatch.setattr(guarded, "_MARKS", 3)
    assert what in verdict(oclgrind, kernel(body))
