"""What a rewrite makes of the user's own text, macros and bytes. No driver runs here."""

import subprocess

import pytest

from clreduce.case.model import Case, Program
from clreduce.case.steps import Build
from clreduce.syntax.format.formatter import formatted
from clreduce.syntax.preprocess.includes import gather, read_source
from clreduce.syntax.preprocess.preprocessor import preprocess
from clreduce.syntax.source import COLUMN_SLACK, Source
from clreduce.workarounds.edits import compatible, new_texts
from clreduce.workarounds.files import as_read
from clreduce.workarounds.outcome import ranked
from clreduce.workarounds.patch import Patch, commented, guarded, patch_of
from clreduce.workarounds.ranking import lines_of, widening
from clreduce.workarounds.rewrites.table import REWRITES
from clreduce.workarounds.search import Fix, fewest
from clreduce.workarounds.sites import Sites
from clreduce.workarounds.verification import Evidence

BY_NAME = {rewrite.name: rewrite for rewrite in REWRITES}
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


def case_of(*files):
    return Case((Program("main", files),), (Build("main"),))


def rewritten(name, text):
    """The text after each site by itself."""
    case = case_of(source := Source("a.cl", text))
    return [new_texts(case, [site])[source] for site in Sites(case).of(BY_NAME[name])]


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        pytest.param(
            "#define Z(v) v.xyz.hi\n#define UP(v) (Z(v) + 1)\nvoid f(int4 a) { UP(a); Z(a); }",
            "v.xyz.hi",
            "((int3)(v.xyz)).hi",
            id="the definition, where each use is alike",
        ),
        pytest.param(
            "#define SQR(x) ((x) * (x))\nvoid f(int4 a) { SQR(a.xyz.hi); SQR(a); }",
            "a.xyz.hi",
            "((int3)(a.xyz)).hi",
            id="an argument that is used twice",
        ),
        pytest.param(
            "#define P(v) v.xyz\nvoid f(int4 a) { P(a) = 1; P(a).hi; }",
            "P(a).hi",
            "((int3)(P(a))).hi",
            id="around one use",
        ),
        pytest.param(
            "#define Z(v) v.xyz.hi\nvoid f(int4 a) { Z(a) = 1; a.xy = Z(a); }",
            "= Z(a)",
            "= ((int3)( a.xyz )) .hi",
            id="one use written out, as another assigns",
        ),
        pytest.param(
            "#define CAT(a, b) a##b\n#define Z(v) CAT(v, 1).xyz.hi\nvoid f(int4 a1) { Z(a); }",
            "CAT(v, 1).xyz.hi",
            "((int3)(CAT(v, 1).xyz)).hi",
            id="a definition that pastes",
        ),
    ],
)
def test_a_trigger_in_a_macro_is_changed_where_that_is_right(text, old, new):
    assert rewritten("cast-vector", text) == [text.replace(old, new)]


def test_an_argument_that_is_quoted_keeps_its_spelling():
    text = '#define SHOW(x) printf("%s %d", #x, x)\nvoid f(int4 a) { SHOW(a.xyz.y); }'
    (patched,) = rewritten("cast-vector", text)
    assert '"a.xyz.y", ((int3)(' in patched


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "nounroll",
            "void f(int n) {\n\twhile (n) n--; // why\n}",
            "void f(int n) {\n\t#pragma nounroll\n\twhile (n) n--; // why\n}",
        ),
        (
            "nounroll",
            "#define ALL(i) for (; i; i--)\nvoid f(int n) { ALL(n) {} }",
            '#define ALL(i) for (; i; i--)\nvoid f(int n) { _Pragma("nounroll") ALL(n) {} }',
        ),
        (
            "nounroll",
            "void f(int n) {\n#pragma unroll 4\n  while (n) n--;\n}",
            "void f(int n) {\n#pragma nounroll\n  while (n) n--;\n}",
        ),
        (
            "noinline",
            "inline int f() { return 1; }\nkernel void k() { f(); }",
            "__attribute__((noinline)) static inline int f() { return 1; }\n"
            "kernel void k() { f(); }",
        ),
        (
            "volatile-selector",
            "void f(int selector) {\n  switch (selector & 3) {}\n}",
            "void f(int selector) {\n  volatile int selector2 = selector & 3;\n"
            "  switch (selector2) {}\n}",
        ),
        (
            "barrier-out-of-condition",
            f"kernel void k(int n) {{\n  if (n) {{\n    n++;\n    {BARRIER}\n  }} // end\n}}",
            f"kernel void k(int n) {{\n  if (n) {{\n    n++;\n  }} // end\n  {BARRIER}\n}}",
        ),
        (
            "barrier-out-of-condition",
            f"kernel void k(int n, int m) {{\n if (n) {{\n  m++;\n  {BARRIER}\n  m--;\n }}\n}}",
            f"kernel void k(int n, int m) {{\n if (n) {{\n  m++;\n }}\n {BARRIER}\n"
            " if (n) {\n  m--;\n }\n}",
        ),
    ],
)
def test_layout_and_comments_stay(name, text, expected):
    assert rewritten(name, text) == [expected]


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("temporary", "n && p[n];"),
        ("temporary", "while (p[n]) ;"),
        ("temporary", "n++, p[n];"),
        ("volatile-variable", "int a = 1, *b = &a; g(&n); g(&p); g(&b);"),
        ("volatile-pointer", "g(p);"),
        ("copy-by-field", "struct S { int a; struct S *next; } s; s = *s.next;"),
        ("assign-by-lane", "int2 v[2]; v[v[0].x] = 1;"),
        ("switch-as-ifs", "switch (n) { case 0: if (*p) break; n++; }"),
        ("goto-as-loop", "again: while (n--) if (*p) goto again;"),
        ("condition-out-of-loop", "while (*p) if (n) n--;"),
        ("condition-out-of-loop", "while (*p) if (9 / n) --*p;"),
        ("barrier-out-of-condition", f"if (get_local_id(0)) {{ n++; if (n) {BARRIER} n++; }}"),
        ("barrier-after", f"if (*p) return; if (n) {BARRIER}"),
    ],
)
def test_no_rewrite_where_the_meaning_could_change(name, body):
    text = f"void g(); kernel void k(global int *p, int n) {{ {body} }}"
    assert rewritten(name, text) == []


def apply(patch, *options):
    subprocess.run(["patch", "-p1", *options], input=patch.raw, cwd=patch.folder, check=True)


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("guard", [False, True])
def test_a_patch_applies_and_keeps_every_other_byte(tmp_path, end, guard):
    main, header = tmp_path / "my src/k é.cl", tmp_path / 'in "c"/sub/h.h'
    old = {
        main: b'\xef\xbb\xbf#include "sub/h.h"\n/* caf\xe9\n */ '
        b"void f(int4 a) { a.xyz.hi; } // \xe9",
        header: b"\xef\xbb\xbf#define Z(v) \\\n  v.xyz.lo\nvoid g(int4 a) { Z(a); }\n",
    }
    for path, raw in old.items():
        path.parent.mkdir(parents=True)
        path.write_bytes(raw.replace(b"\n", end))
    files, _ = gather(read_source(main), main.parent, "-I.", header.parents[1])
    project = as_read(case := case_of(*files), main.parent)
    texts = commented(new_texts(case, compatible(Sites(case).of(BY_NAME["cast-vector"]))), "a */ b")
    patch = patch_of(project, guarded(case, texts, "BUG") if guard else texts)
    assert patch.folder == tmp_path
    apply(patch)
    before = b"#define Z(v) \\\n  v.xyz.lo\n"
    after = b"/* a __ b */\n#define Z(v) \\\n  ((int3)(v.xyz)).lo\n"
    after = b"#ifdef BUG\n%s#else\n%s#endif\n" % (after, before) if guard else after
    assert header.read_bytes() == old[header].replace(before, after).replace(b"\n", end)
    new = (
        old[main].replace(b"/* caf", b"/* a __ b */\n/* caf").replace(b"a.xyz", b"((int3)(a.xyz))")
    )
    assert guard or main.read_bytes() == new.replace(b"\n", end)


def test_columns_tell_apart_the_sites_of_a_program_that_is_one_line():
    text = "#define LONG(a) (a + 1 + 2 + 3 + 4 + 5 + 6)\nvoid f(int4 a) { "
    text += "a.xyz.lo; LONG(LONG(a));           a.wzy.hi; LONG(a); a.xxx.even; }"
    flat = formatted(preprocess([full := Source("a.cl", text)]).expanded())
    column = text.split("\n")[1].index("a.wzy") + 1
    assert abs(flat.place(flat.text.index("a.wzy")).column - column) <= COLUMN_SLACK
    cast = BY_NAME["cast-vector"]
    sites, cures = Sites(case_of(full)).of(cast), Sites(case_of(flat)).of(cast)
    assert widening(sites, cures[1:2], lines_of(case_of(flat)))[0] == sites[1:2]


def test_a_site_inside_another_gets_its_turn():
    case = case_of(Source("a.cl", "void f(int *p) { *p = -(p[1] + 2); }"))
    sites = Sites(case).of(BY_NAME["temporary"])
    assert widening(sites, [], lines_of(case)) == [[site] for site in sites] and len(sites) == 3


def test_the_fewest_sites_are_found_in_few_runs():
    asked = []

    def cures(sites):
        asked.append(sites)
        return {3, 40, 41}.issubset(sites)

    assert sorted(fewest(list(range(200)), cures)) == [3, 40, 41] and len(asked) < 30


def test_ranking_is_by_time_beyond_noise_and_then_by_size():
    def cure(name, seconds, lines, is_last_resort=False):
        patch = Patch(b"", (), None, lines) if lines else None
        return Fix(name, "", is_last_resort, Evidence(), seconds, {}, patch)

    best_first = [
        cure("small", 0.105, 3),
        cure("large", 0.100, 9),
        cure("optnone", 0.101, 2, True),
        cure("slow", 0.200, 2),
        cure("option", 0.100, 0, True),
    ]
    assert ranked(best_first[::-1]) == best_first
