"""The tree, its symbols, the graph and the validity check."""

from pathlib import Path

import pytest

from bench.fuzz.source import RARE_SYNTAX
from clreduce.syntax import tree
from clreduce.syntax.preprocess.includes import gather, read_source
from clreduce.syntax.source import Source
from clreduce.syntax.unit import parse

KERNELS = Path(__file__).parents[2] / "kernels"


def unit_of(text, options=""):
    return parse([Source("a.cl", text)], options)


@pytest.mark.parametrize("case", ["nvidia-2379", "swizzle-hi-of-vec3", "switch-local-pointers"])
def test_reads_and_types_all_of_an_example(case):
    folder = KERNELS / case
    unit = parse(*gather(read_source(folder / "big.cl"), folder, "", folder))
    callees = {call.callee for call in unit.find(tree.Call)}
    assert unit.kernels and unit.problems == []
    assert all(node.type for node in unit.find(tree.Expression) if node not in callees)


def test_reads_rare_syntax():
    files = [Source("a.cl", RARE_SYNTAX), Source("h.h", "")]
    assert parse(files, "-cl-std=CL2.0").problems == []


@pytest.mark.parametrize(
    ("body", "kind", "expected"),
    [
        ("(int4)(1, 2, 3, 4).x; (int4)1; (int)(1);", tree.VectorLiteral, ["(int4)(1, 2, 3, 4)"]),
        ("typedef int2 V; (V)(1).x;", tree.Member, ["(V)(1).x"]),
        ("typedef int T; { T * a; int T; T * 2; }", tree.Binary, ["T * 2"]),
        ("int a, *b[2] = {0, 0,};", tree.Declarator, ["a", "*b[2] = {0, 0,}"]),
        ("for (int i;;) if (i) l: break;", tree.Block, ["l: break;"]),
        ("if (1)\n#pragma unroll\nfor (;;);", tree.Block, ["#pragma unroll\nfor (;;);"]),
        ("switch (1) { case 1 ... 2: default:; }", tree.CaseLabel, ["case 1 ... 2:", "default:"]),
        ('int a; asm("" : "=r"(a) : "r"(a + 1));', tree.Expression, ["a", "a + 1", "a", "1"]),
        ("1 ?: 2;", tree.Conditional, ["1 ?: 2"]),
        ("int a = 1 @ 2, b; g(1, ? ?);", tree.Opaque, ["1 @ 2", "? ?"]),
        ("int a; a = (1; if (a) else; a++;", tree.Opaque, ["(1", "else;"]),
        ("struct { int a : 1; int b; } s;", tree.Opaque, ["int a : 1;"]),
    ],
)
def test_nodes_cover_their_text(body, kind, expected):
    unit = unit_of(f"void f() {{ {body} }}")
    found = [node for item in unit.root.items[0].body.items for node in item.find(kind)]
    assert [unit.excerpt(node).text for node in found] == expected


def test_an_attribute_belongs_to_the_smallest_node_around_it():
    text = """__attribute__((a)) kernel void k(int p __attribute__((b))) {
      struct S { int x; } __attribute__((c)) s;
      __attribute__((d)) while (1);
    }"""
    parents = [type(node.parent) for node in unit_of(text).find(tree.Attribute)]
    assert parents == [tree.Specifiers, tree.Declarator, tree.Record, tree.Loop]


def test_one_spelling_can_be_many_symbols():
    unit = unit_of("""struct a { int a; }; int f(int); int f(int a) {
      { struct a a = {.a = 1}; a.a++; } goto a; a: return a + f(0); }""")
    counts = [(s.name, s.role, len(s.declarations), len(s.uses)) for s in unit.symbols]
    assert counts == [
        ("a", "tag", 1, 1),
        ("a", "field", 1, 2),
        ("f", "function", 2, 1),
        ("a", "parameter", 1, 1),
        ("a", "variable", 1, 1),
        ("a", "label", 1, 1),
    ]


def test_the_graph_leads_from_each_item_to_those_that_it_needs():
    unit = unit_of("""struct S; enum { N = 4 }; int f(struct S *s); struct S { int x; };
      @ int hidden; void unused() {}
      __attribute__((reqd_work_group_size(N, 1, 1))) kernel void k() { f(hidden); }""")
    number = unit.root.items.index
    edges = sorted((number(user), number(used)) for user in unit.graph for used in unit.graph[user])
    assert edges == [(0, 3), (2, 0), (2, 3), (6, 1), (6, 2), (6, 4)]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("void f() { g(); }", "'g' is not declared"),
        ("kernel f() {}", "a declaration has no type"),
        ("void f(const a) {}", "a declaration has no type"),
        ("void f(real a) {}", "'real' is not a type"),
        ("__kernel;", "a declaration declares nothing"),
        ("kernel int a;", "only a function can be a kernel"),
        ("kernel int k() { return 0; }", "the kernel 'k' does not return void"),
        ("void f() {} }", "cannot parse '}'"),
        ("void f(int2 v) { v.z; }", "there is no member 'z'"),
        ("void f(int a) { f(); }", "'f' is called with the wrong number of arguments"),
        ("void f(int a) { int a; }", "'a' is declared twice"),
        ("void f(int) {}", "a parameter of 'f' has no name"),
        ("int f() { return; }", "a return needs a value"),
        ("void f() { goto l; }", "there is no label 'l'"),
        ("void f() { switch (1) continue; }", "'continue' is outside a loop"),
        ("void f() { l: }", "a label has no statement"),
        ("void f() { ctz(1); }", "'ctz' needs a newer OpenCL C"),
    ],
)
def test_names_what_makes_a_program_invalid(text, problem):
    assert f"a.cl:1: {problem}" in unit_of(text, "-cl-std=CL1.2").problems
