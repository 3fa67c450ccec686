"""The passes with the engine. A simulated fault stands in for a driver, and Oclgrind compiles."""

import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

from clreduce.case.edit import apply, compatible
from clreduce.case.order import rank
from clreduce.engine.search import INTERESTING
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from clreduce.oracle.validity import own_problems
from clreduce.passes.listing import edits_of
from clreduce.passes.source.names import rename_symbols
from clreduce.passes.table import PASSES, Entry
from clreduce.reduction.space import CaseSpace
from tests.engine.lists import Log, to_the_end
from tests.passes.offers import ENTRIES, case_of, offers, source_of, tokens

KERNELS = Path(__file__).parents[2] / "kernels"


def is_valid(case, oclgrind):
    return not own_problems(case) and not compile_on_oclgrind(oclgrind, case).errors


def reduced(case, fails, jobs=1):
    space, log = CaseSpace(), Log()

    def test(case, cancel):
        return INTERESTING if fails(case) else "no"

    result = to_the_end(space, space.passes(PASSES), test, case, log, jobs)
    assert log.broken == []
    return result


def fault(oclgrind, *patterns):
    def fails(case):
        text = " ".join(tokens(file.text) for file in case.programs[0].files)
        return all(re.search(pattern, text) for pattern in patterns) and is_valid(case, oclgrind)

    return fails


@pytest.fixture(scope="module")
def lattice():
    return case_of((KERNELS / "switch-local-pointers/big.cl").read_text())


def test_the_result_is_minimal_and_the_same_for_any_jobs(lattice, oclgrind):
    fails = fault(oclgrind, r"smoothstep \(", "continue")
    result = reduced(lattice, fails)
    assert len(source_of(result).split()) <= 30
    assert source_of(reduced(lattice, fails, jobs=4)) == source_of(result)
    simpler = (o for name in ENTRIES for o in offers(name, result) if rank(o) < rank(result))
    assert not any(map(fails, simpler))


def test_nine_in_ten_offers_compile(lattice, oclgrind):
    (expanded,) = offers("expand-everything", lattice)
    edits = [edit for e in PASSES if e.reads == "tree" for edit in edits_of(e, expanded)]
    sample = random.Random(1).sample(edits, 100)
    assert sum(is_valid(apply(expanded, [edit]), oclgrind) for edit in sample) >= 90


def test_kept_text_is_never_touched(oclgrind):
    kept = "// clreduce: keep\n  int  Precious = TWO * (1+1); /* mine */\n  // clreduce: end"
    text = (
        f"#define TWO 2\nkernel void k(global int *o) {{\n  o[1] = 5;\n  {kept}\n  o[2] = 7;\n}}\n"
    )
    result = reduced(case_of(text), fault(oclgrind, "kernel"))
    result = apply(result, list(edits_of(Entry(rename_symbols), result)))
    assert kept in result.programs[0].files[0].text
    assert "o [" not in source_of(result)


def test_a_bug_in_the_preprocessor_keeps_its_macro(oclgrind):
    text = (
        "#define A 1\n#define JOIN(a, b) a##b\nkernel void k(global int *o) { JOIN(o, )[A] = 2; }"
    )
    result = reduced(case_of(text), fault(oclgrind, "##"))
    assert source_of(result) == tokens("#define JOIN a##b\nkernel void k() {}")


def test_a_header_moves_in_or_goes():
    case = case_of('#include "a.h"\nint b;', a="int a;", unused="int c;")
    assert [
        [tokens(f.text) for f in o.programs[0].files] for o in offers("inline-headers", case)
    ] == [
        ["int a ; int b ;", "int c ;"],
        ['# include "a.h" int b ;', "int a ;"],
    ]


def test_what_does_not_parse_is_reduced_blindly():
    text = "template <class T> T f(T a) { return a.x + BUG(a, [1]); }\nclass C { int y; };"
    result = reduced(case_of(text), lambda case: re.search(r"BUG \(.*\)", source_of(case)))
    assert source_of(result) == "BUG ( )"


def test_edits_in_one_batch_leave_no_stray_comma():
    case = case_of("void f(int a, int b, int c) { } kernel void k() { f(1, 2, 3); }")
    edits = list(compatible([], edits_of(ENTRIES["remove-parameters"], case)))
    assert source_of(apply(case, edits)) == tokens("void f() { } kernel void k() { f(); }")
    assert source_of(apply(case, edits[:2])) in {
        tokens(f"void f(int {name}) {{ }} kernel void k() {{ f({value}); }}")
        for name, value in zip("abc", "123", strict=True)
    }


def test_names_become_short_and_the_launch_follows():
    text = "int twice(int x) { return x; } __kernel void k(__global int *out) { *out = twice(1); }"
    case = case_of(text.replace(" k(", " run("), "int[1]=0")
    case = replace(case, steps=(case.steps[0], replace(case.steps[1], kernel="run")))
    renamed = apply(case, list(edits_of(Entry(rename_symbols), case)))
    assert source_of(renamed) == tokens(
        "int f(int a) { return a; } kernel void k(global int *b) { *b = f(1); }"
    )
    assert renamed.launches[0].kernel == "k"
