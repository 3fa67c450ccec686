"""Two cases share a key, and so a cached verdict, only if a compiler reads them alike."""

import json
import re
from dataclasses import replace
from typing import get_args

import pytest

from clreduce.case import order
from clreduce.case.memory import Buffer, Data, Memory
from clreduce.case.model import Case, Program
from clreduce.case.order import key
from clreduce.case.steps import Argument, Build, Compile, Launch, Step, Value
from clreduce.syntax.source import Source


def key_of(text, options="", header="", name="a.h"):
    program = Program("p", (Source("kernel.cl", text), Source(name, header)))
    return key(Case((program,), (Build("p", options),)))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("#define A 1\nint x;", "#define A 1 int x;"),
        ("%:define A 1\nint x;", "%:define A 1 int x;"),
        ("??=define A 1\nint x;", "??=define A 1 int x;"),
        ("#define A 1\nint x;", "#define A 1\\\nint x;"),
        ("#define A /**/\nint x;", "#define A /*\n*/ int x;"),
        ("int x;\n#pragma a", "int x; #pragma a"),
        ("#define F(x) x", "#define F (x) x"),
        ("#include <a b.h>", "#include <a b .h>"),
        ("#define S(x) #x\nS(a+b)", "#define S(x) #x\nS(a + b)"),
        ("int x = __LINE__;", "\nint x = __LINE__;"),
    ],
)
def test_white_space_that_means_something_changes_the_key(one, other):
    assert key_of(one) != key_of(other)


@pytest.mark.parametrize(
    "elsewhere", [{"header": "#define L __LINE__"}, {"options": "-DL=__LINE__"}]
)
def test_a_macro_from_elsewhere_can_give_white_space_a_meaning(elsewhere):
    assert key_of("int x = L;", **elsewhere) != key_of("\nint x = L;", **elsewhere)


def test_other_white_space_and_the_words_of_comments_do_not():
    plain = "#define F(x) x+1\n#pragma unroll\nint y=F(1); // one"
    spaced = "\n # define F( x ) \\\n x + 1 \n\n#pragma  unroll\nint\ny = F (1) ; // two"
    assert key_of(plain) == key_of(spaced)


def test_a_headers_name_counts():
    assert key_of('#include "a.h"', name="a.h") != key_of('#include "a.h"', name="b.h")


def test_each_kind_of_step_argument_and_memory_has_its_own_tag():
    kinds = [*get_args(Step), *get_args(Argument), *get_args(Memory)]
    assert len({order._KINDS[kind] for kind in kinds}) == len(kinds)
    assert key(Case((), (Build("p"),))) != key(Case((), (Compile("p"),)))


def test_a_key_holds_no_name_of_a_class_or_field():
    launch = Launch("p", "k", (1,), arguments=(Value("char", b"a"),))
    case = Case((), (launch,), (Buffer("b", "char", 1, Data(b"a")),))
    assert not re.search(
        "Case|Data|Value|Launch|Buffer|global_size", json.dumps(order._encoded(case))
    )
    assert key(case) != key(replace(case, memory=(Buffer("b", "char", 1, Data(b"b")),)))
