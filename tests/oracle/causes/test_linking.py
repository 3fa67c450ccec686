from dataclasses import replace

import pytest

from clreduce.case.model import Case, Program
from clreduce.case.steps import Compile, CreateKernel, Link
from clreduce.driver.observation import Observation
from clreduce.oracle.causes.linking import link_error
from clreduce.syntax.source import Source
from tests.oracle.examples import SECONDS, kernel

CALLER = "int f(int); kernel void k(global int *o) { *o = f(1); }"
F = "int f(int x) { return x; }"
INLINE = "inline __attribute__((noinline)) int f(int x) { return x; }\n"


def linked(*texts):
    programs = tuple(Program(f"p{n}", (Source(f"{n}.cl", t),)) for n, t in enumerate(texts))
    names = tuple(program.name for program in programs)
    return Case(programs, (*map(Compile, names), Link("all", names), CreateKernel("all", "k")))


def naming(name):
    case = kernel("", "void helper(void) {}")
    return replace(case, steps=(case.steps[0], CreateKernel("p", name)))


UNLINKABLE = [
    (
        kernel("*o = f(1);", "int f(int);\n"),
        "k.cl:2 uses 'f', which is declared but defined nowhere",
    ),
    (kernel("*o = f(*o);", f"__{INLINE}"), "static inline"),
    (kernel("*o = f(1);", "inline int f(int);"), "defined nowhere"),
    (linked(CALLER, f"static {F}"), "0.cl:1 uses 'f'"),
    (linked(CALLER, F, F), "'f' is defined twice, at 1.cl:1 and 2.cl:1"),
    (naming("helper"), "no kernel 'helper' (it has k)"),
]


@pytest.mark.parametrize(("case", "cause"), UNLINKABLE, ids=[cause for _, cause in UNLINKABLE])
def test_names_why_pocl_cannot_link(pocl, case, cause):
    seen = pocl.run(case, timeout=SECONDS)
    assert seen.outcome != "ok"
    assert cause in link_error(case, seen)


@pytest.mark.parametrize(
    "case",
    [
        kernel("*o = f(1);", INLINE),
        kernel("*o = sizeof f(1);", "int f(int); int unused(int);"),
        kernel("", "int f(int); int unused(void) { return f(1); }"),
        kernel("*o = f(1);", 'int f(int) __asm("llvm.ctpop.i32");'),
        kernel('printf("a");', "int printf(constant char *, ...);"),
        kernel("extern constant int c; *o = c;", "constant int c = 1;"),
        kernel(
            "", f"__attribute__((overloadable)) {F} __attribute__((overloadable)) void f() {{}}"
        ),
        linked(CALLER, F),
        linked(f"static {F} kernel void k() {{ f(1); }}", f"static {F}"),
        linked(f"{INLINE} kernel void k() {{ f(1); }}", f"extern {INLINE}"),
    ],
)
def test_excuses_no_crash_of_a_program_that_may_link(case):
    log = "warning: 'f' is not defined\n int f(int);"
    for step in range(len(case.steps)):
        assert link_error(case, Observation("crash", step=step, log=log)) is None


def test_a_variable_needs_a_definition_even_if_the_kernel_runs():
    case = kernel("*o = c;", "extern constant int c;")
    assert "uses 'c'" in link_error(case, Observation("ok"))
    assert link_error(kernel("*o = f(1);", INLINE), Observation("ok")) is None


def test_compiling_needs_no_definitions():
    assert link_error(linked(CALLER), Observation("crash", step=0)) is None
    assert link_error(linked(CALLER), Observation("crash", step=1))
