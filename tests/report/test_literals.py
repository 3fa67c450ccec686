"""Users' text stays text in C, Python and Markdown."""

import ast
import re
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from clreduce.report import literals
from clreduce.report.hosts.patterns import posix_pattern
from tests.report.examples import HOSTILE

TEXT = st.text("\"'\\`*_?/<>[]()&#|!-=a0 \n\t\r\udce9é", max_size=20)
seeded = settings(derandomize=True, deadline=None, database=None)


def raw(text):
    return text.encode(errors="surrogateescape")


@seeded
@given(TEXT)
@example('""""')
@example('\\"')
def test_python_literals_give_the_same_bytes(text):
    assert ast.literal_eval(literals.python_block(text)) == raw(text)
    assert ast.literal_eval(literals.python_bytes(text)) == raw(text)
    assert ast.literal_eval(literals.python_string(text)) == text


def test_c_literals_give_the_same_bytes(tmp_path):
    text = HOSTILE + "*/\n??/\n" + "?" * 400 + "=\\\n\udcff7" + "".join(map(chr, range(1, 300)))
    lines = "\n".join([*literals.c_lines(text), literals.c_string(text)])
    source = f"#include <stdio.h>\nint main(void) {{ fputs({lines}, stdout); return 0; }}\n"
    (tmp_path / "a.c").write_text(source, encoding="ascii")
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "a.c"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"]) == raw(text) * 2


@seeded
@given(TEXT)
def test_markdown_shows_the_text_and_nothing_else(text):
    words, parse = " ".join(text.split()), MarkdownIt().parse
    assert [token.type for token in parse(literals.fenced(text.replace("\r", "")))] == ["fence"]
    parts = parse(f"x {literals.prose(text)} x")[1].children
    assert {part.type for part in parts} == {"text"}
    assert "".join(part.content for part in parts) == f"x {words} x"
    parts = parse(f"x {literals.sentence(text)} x")[1].children
    assert {part.type for part in parts} <= {"text", "code_inline"}
    if words:
        (span,) = parse(literals.code_span(words))[1].children
        assert (span.type, span.content) == ("code_inline", words)


@pytest.mark.parametrize(
    "pattern",
    [r"a\d+b", r"(?:x|y)\s*?z", r"[\w.]+\.cl:\d{1,3}", r"^\S+ \(1\)$", r"\bab\b", r"[^a\d]]"],
)
def test_a_translated_pattern_matches_the_same_lines(pattern):
    lines = ["a12b", "ab", "y  z", "xz", "in.put.cl:12", ".cl:", "f (1)", "f g (1)", "b]", "a]"]
    command = ["grep", "-E", posix_pattern(pattern).text]
    found = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    assert found.stdout.splitlines() == [line for line in lines if re.search(pattern, line)] != []


@pytest.mark.parametrize("pattern", ["a(?!b)", r"(a)\1", r"[\]x]", "a++", r"\x41", "(?s)a.b"])
def test_a_pattern_beyond_posix_is_not_guessed_at(pattern):
    assert posix_pattern(pattern) is None
