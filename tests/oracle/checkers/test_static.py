"""Faults that need no launch."""

from dataclasses import replace

import pytest

from clreduce.case.model import Program
from clreduce.case.steps import Compile, Link
from clreduce.oracle.checkers.undefined import examine, simulate, static_faults
from clreduce.syntax.source import Source
from tests.oracle.examples import SECONDS, kernel, twins

FAULTS = [
    ("recursion", "int f(int n) { return n ?\n<<f|abs>>(n - 1) : 0; }"),
    ("recursion", "int g(int); int f(int n) { return\ng(n); } int g(int n) { return <<f|>>(n); }"),
    ("recursion", "int f(int n) { return\n<<|sizeof>>(f(n)); }"),
    ("recursion", "__attribute__((overloadable)) int f(float n) { return 1; }"
     "__attribute__((overloadable)) int f(int n) { return\nf(<<n|(float)n>>); }"),
    ("bad printf format", 'void f(float x) {\nprintf("%<<d|f>>", x); }'),
    ("bad printf format", 'void f(int x) {\nprintf("%d %<<d|%>>", x); }'),
    ("bad printf format", 'void f(long x) {\nprintf("%%lld" "%<<ll|l>>d", x); }'),
    ("bad printf format", 'void f(int4 x) {\nprintf("%v4<<|hl>>d", x); }'),
    ("bad printf format", 'void f(constant char *s) {\nprintf("%d%s", 1, s ? <<s|"a">> : "b"); }'),
    ("unsequenced access", "void f(int i, int j) {\ni = <<i|j>>++; }"),
]  # fmt: skip


@pytest.mark.parametrize(("kind", "template"), FAULTS)
def test_it_is_found_in_a_case_that_only_builds_and_crashes_clang(oclgrind, kind, template):
    cases = (kernel("float4 v = 0; v.xyz.hi; char c = 300;", f"{t}\n") for t in twins(template))
    bad, good = (static_faults(oclgrind, replace(case, steps=case.steps[:1])) for case in cases)
    assert [(fault.kind, fault.file, fault.line) for fault in bad] == [(kind, "k.cl", 2)]
    assert good == ()


def test_recursion_is_found_across_linked_programs(oclgrind):
    case = kernel("f();", "void g(void); void f(void) { g(); }\n")
    other = Program("q", (Source("q.cl", "void f(void); void g(void) { f(); }"),))
    case = replace(case, programs=(*case.programs, other), steps=(Compile("p"), Compile("q")))
    assert static_faults(oclgrind, case) == ()
    linked = replace(case, steps=(*case.steps, Link("all", ("p", "q"))))
    assert [fault.file for fault in static_faults(oclgrind, linked)] == ["k.cl", "q.cl"]


def test_recursion_counts_though_it_never_happens(oclgrind):
    case = kernel("o[0] = f(0);", "int f(int n) { return n ? f(n - 1) : 0; }\n")
    (fault,) = examine(oclgrind, case, simulate(oclgrind, case, SECONDS), SECONDS).faults
    assert str(fault) == "k.cl:1: recursion: 'f' calls itself, which OpenCL C forbids"
