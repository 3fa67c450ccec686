"""The way back from preprocessed tokens to the user's text."""

import pytest

from clreduce.syntax.lexer import token_texts
from clreduce.syntax.preprocess.preprocessor import preprocess
from clreduce.syntax.source import Source, Splice, spliced

MACROS = "#define N (1 + 2)\n#define SQ(x) [x * x]\n#define BOTH(a, b) {a b}\n"


def view_of(text, header="inside"):
    return preprocess([Source("a.cl", text), Source("b.h", header)])


@pytest.mark.parametrize(
    ("text", "tokens", "expected"),
    [
        ("a /* c */ + N;", "a + (1 + 2)", "a /* c */ + N"),
        ("a + N;", "a + (1", None),
        ("N", "1 + 2", None),
        ("SQ(a + b);", "[a + b * a + b]", "SQ(a + b)"),
        ("SQ(a + b);", "a + b", "a + b"),
        ("SQ(a + b);", "b * a", None),
        ("SQ(f(SQ(N)) - 1)", "f([(1 + 2) * (1 + 2)])", "f(SQ(N))"),
        ("SQ(N)", "1 + 2", None),
        ("BOTH(p, q)", "p q", None),
        ("a\n#if 1\nb\n#endif\nc", "a b c", "a\n#if 1\nb\n#endif\nc"),
        ("a\n#if 1\nb\n#endif\nc", "a b", None),
        ("a\n#define X\nb", "a b", None),
        ('a\n#include "b.h"\nb', "a inside b", None),
        ('a\n#include "b.h"\nb', "inside b", None),
        ('a\n#include "b.h"\nb', "inside", "inside"),
    ],
)
def test_maps_tokens_to_the_text_that_they_come_from(text, tokens, expected):
    view, wanted = view_of(MACROS + text), token_texts(tokens)
    first = next(i for i in range(len(view.texts)) if view.texts[i : i + len(wanted)] == wanted)
    excerpt = view.excerpt(first, first + len(wanted))
    assert (excerpt and excerpt.text) == expected


def test_lists_outermost_expansions_and_includes():
    view = view_of(MACROS + '#include "b.h"\nSQ(N) SQ')
    assert [(e.macro, e.excerpt.text, e.first, e.end) for e in view.expansions] == [
        ("SQ", "SQ(N)", 1, 14)
    ]
    assert [(d.text, source.name) for d, source in view.includes] == [('#include "b.h"', "b.h")]


def test_deleting_a_conditionals_cuts_leaves_the_branch_that_was_taken():
    source = Source("a.cl", "#if 0\na\n#elif 1\nb\n#else\nc\n#endif\n#ifdef X\nd\n#endif\ne")
    cuts = [
        Splice(cut.start, cut.end) for group in preprocess([source]).conditionals for cut in group
    ]
    assert token_texts(spliced(source, cuts).text) == ["b", "e"]


def test_a_guard_that_is_needed_is_no_conditional_to_remove():
    view = view_of('#include "b.h"\n#include "b.h"', "#ifndef B\n#define B\nonce\n#endif")
    assert (view.texts, view.conditionals) == (["once"], [])


def test_the_flat_file_keeps_lines_pragmas_and_origins():
    text = '#define NEG -1\n#include "b.h"\n  x = -NEG; // gone\n#pragma unroll\ny;'
    flat = view_of(text, "\nint x;").expanded()
    assert flat.text == "int x;\n  x = - - 1;\n#pragma unroll\ny;\n"
    origins = [flat.origin(flat.text.index(part)) for part in ("int", "1", "y")]
    assert origins == [("b.h", 2), ("a.cl", 3), ("a.cl", 5)]


def test_the_flat_file_keeps_a_protected_region_with_the_macros_that_it_needs():
    region = "// clreduce: keep\nx  =  A; /* why */\n// clreduce: end\n"
    view = view_of(f"#define B 2\n#define A B\n#define C 3\nC;\n{region}A;")
    flat = view.expanded()
    assert flat.text == f"3;\n#define B 2\n#define A B\n{region}2;\n"
    assert preprocess([flat]).texts == view.texts
