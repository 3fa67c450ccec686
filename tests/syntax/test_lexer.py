"""The lexer, and the reader of build options."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clreduce.syntax.lexer import comments, count_tokens, directives, lex, token_texts, would_melt
from clreduce.syntax.options import include_folder, option_macros, split_options

KERNELS = Path(__file__).parents[2] / "kernels"
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
garbage = st.text("ae1.+-<>%:#=/*\\\"' \né\udce9", max_size=30)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("a+++b>>=c", ["a", "++", "+", "b", ">>=", "c"]),
        ("0.5h 0x1p-3f 1e+5 v.s0", ["0.5h", "0x1p-3f", "1e+5", "v", ".", "s0"]),
        ("\"a\\\"/*\" '\\'' // no", ['"a\\"/*"', "'\\''"]),
        ("ker\\\nnel /\\\n* no */ x // no \\\n nor this", ["kernel", "x"]),
        ("<% a<:0:> %> %:%:", ["<%", "a", "<:", "0", ":>", "%>", "%:%:"]),
        ("don't stop\nx /* open", ["don", "'t stop", "x"]),
    ],
)
def test_splits_text_as_c_does(text, tokens):
    assert token_texts(text) == tokens


def test_names_the_kind_of_each_token():
    kinds = [token.kind for token in lex("x 1 'c' \"s\" + @")]
    assert kinds == ["name", "number", "char", "string", "punct", "other"]


def test_counts_the_published_size_of_a_case():
    assert count_tokens((KERNELS / "swizzle-hi-of-vec3/big.cl").read_text()) == 1259


@seeded
@given(garbage)
def test_tokens_and_comments_account_for_all_the_text(text):
    tokens = lex(text)
    assert [token.text for token in tokens] == token_texts(text)
    for token in tokens:
        assert re.sub(r"\\ *\n", "", text[token.start : token.end]) == token.text
    position = 0
    for start, end in sorted([(t.start, t.end) for t in tokens] + comments(text)):
        assert position <= start
        assert re.fullmatch(r"(\s|\\ *\n)*", text[position:start])
        position = end
    assert re.fullmatch(r"(\s|\\ *\n)*", text[position:])


def test_finds_directives_in_every_branch_and_only_at_the_start_of_a_line():
    text = "#if 0\n /* c */ %: define A \\\n 1 /* \n */ 2 // c\n#endif\nx # y\n"
    found = directives(text)
    assert [line.keyword for line in found] == ["if", "define", "endif"]
    assert text[found[1].start : found[1].end] == "%: define A \\\n 1 /* \n */ 2"


def test_knows_which_neighbours_melt():
    assert would_melt("-", "-") and would_melt("/", "*") and would_melt("1e", "+")
    assert not would_melt("a", "+") and not would_melt("-", "+")


def test_splits_options_as_the_user_spelt_them():
    options = ["-D X=1", '-DS="a b"', '-I "my folder"', "-cl-std=CL2.0", "-w"]
    assert split_options("  ".join(options)) == options
    assert [include_folder(option) for option in options] == [None, None, "my folder", None, None]


def test_reads_the_macros_of_options():
    options = r"""-DA -D B=2 -DF(x)=x -DC='c' -DS=\"s\" -DE= -DGONE -U GONE"""
    expected = {"A": "1", "B": "2", "F(x)": "x", "C": "'c'", "S": '"s"', "E": ""}
    assert option_macros(options) == expected
