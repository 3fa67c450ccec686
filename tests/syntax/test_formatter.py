"""The formatter changes the layout, and nothing else."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.fuzz.source import PIECES, check_text
from clreduce.syntax.format.formatter import formatted, protected
from clreduce.syntax.lexer import token_texts
from clreduce.syntax.source import Source

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
TIDY = """\
typedef struct {
  int a, *b;
} S;

enum E { A, B = 2 };
constant int t[2][2] = {{1, -2}, {3, 4}};

kernel void k(global float4 *o, unknown_t *u) {
  S *s = &(S){.a = 1, .b = &x[1]};
  if (a)
    x = (float4)(1, 2).x * (int)-y;
  else if (c) {
    z++;
  } else
    *o = a ? *b : sizeof(int) * 2;
  do {
    --z;
  } while (z - -1);
  switch (x) {
  case 1: {
    break;
  }
  default:
    goto done;
  }
done:
  for (int i = 0; i < 4; i++)
    s->a += i;
}

void g() {}
"""


def tidy(text):
    return formatted(Source("a.cl", text)).text


@pytest.mark.parametrize("gap", [" ", "\n", " /* gone */ "])
def test_the_layout_depends_on_the_tokens_alone(gap):
    assert tidy(gap.join(token_texts(TIDY))) == TIDY


def test_directives_keep_their_meaning():
    text = "#  define A  (x) // c\n#define F(x) x \\\n    + 1\nint\n#if A\na\n#endif\n;"
    assert (
        tidy(text) == "#define A (x)\n#define F(x) x \\\n  + 1\nint\n#if A\n    a\n#endif\n    ;\n"
    )


def test_a_macro_can_stand_for_a_statement_or_for_the_head_of_a_loop():
    text = "void f() {\n  STEP(1)\n  EACH(i)\n    g(i);\n  h();\n}\n"
    assert tidy(text) == text


def test_long_initialisers_wrap_between_rows():
    lines = tidy("int t[][3] = {" + "{1000, 2000, 3000}, " * 12 + "};").splitlines()
    assert len(lines) == 3
    assert all(len(line) <= 100 and line.endswith(("},", "};")) for line in lines)


def test_tokens_keep_their_origins():
    result = formatted(Source("a.cl", "int\n\na /*\n*/ = 1;"))
    assert [result.origin(result.text.index(text))[1] for text in ("int", "a", "1")] == [1, 3, 4]


def test_a_protected_region_stays_as_it_is():
    region = "// clreduce: keep\n   a  =1 ; // why\n// clreduce: end"
    text = f'void f(){{ "// clreduce: keep";\n{region}\nb=2;}}'
    assert [text[start:end] for start, end in protected(text)] == [region]
    assert tidy(text) == f'void f() {{\n  "// clreduce: keep";\n{region}\n  b = 2;\n}}\n'


@seeded
@given(st.lists(st.sampled_from([*PIECES[-40:], *"{}();:.-/*# a1"]), max_size=15).map("".join))
def test_garbage_keeps_its_tokens_directives_and_regions(text):
    check_text(Source("a.cl", text))


def test_bit_fields_and_scopes_are_no_labels():
    tidy = "struct S {\n  ulong : 35;\n  uint a : 2;\n};\n\nvoid f() {\n  n::g(a ? n::b : 0);\n}\n"
    assert formatted(Source("k.cl", " ".join(tidy.split()))).text == tidy
