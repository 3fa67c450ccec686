"""Input past a limit is refused, and input within the limits is read in any thread."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from clreduce.errors import InputError
from clreduce.syntax import limits
from clreduce.syntax.source import Source
from clreduce.syntax.unit import parse


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#define D(x) x x\n" + "D(" * 40 + "a" + ")" * 40, "a.cl:2: macros take"),
        ("#define C(x) x##x\n#define D(x) C(x)\n" + "D(" * 60 + "a" + ")" * 60, "macros take"),
        ("#define D(x) x\n" + "D(" * 510 + ")" * 510, "macro calls nest"),
        ('#include "a.cl"', "a.cl:1: includes nest"),
        ("int a = " + "(" * 100_000, "a.cl:1: brackets nest"),
        ("int a = " + "!" * 100_000 + "1;", "a chain of operators"),
        (" " * (limits.SOURCE_CHARACTERS + 1), "a.cl has more than"),
    ],
    ids=["bomb", "pasting", "calls", "cycle", "brackets", "chain", "size"],
)
def test_refuses_input_past_a_limit(text, message):
    with pytest.raises(InputError, match=message):
        parse([Source("a.cl", text)])


def test_reads_the_deepest_nesting_in_a_thread_and_restores_the_recursion_limit():
    depth, before = limits.BRACKET_DEPTH, sys.getrecursionlimit()
    text = f"constant int a = {'(' * depth}1{')' * depth}; void f() {'{' * depth}{'}' * depth}"
    text += f"void g() {{ {'if (a); else ' * limits.CHAIN_LENGTH}; }}"
    with ThreadPoolExecutor() as pool:
        unit = pool.submit(parse, [Source("a.cl", text)]).result()
    assert unit.problems == []
    assert sys.getrecursionlimit() == before
