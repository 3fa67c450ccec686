"""Macros and conditionals, compared with the C compiler's own preprocessor."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clreduce.syntax.lexer import token_texts
from clreduce.syntax.preprocess.preprocessor import preprocess
from clreduce.syntax.source import Source

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=25)


def view_of(text, options="", predefined=None):
    return preprocess([Source("a.cl", text)], options, predefined)


def real(text):
    command = ["cc", "-E", "-P", "-undef", "-w", "-x", "c", "-"]
    return token_texts(subprocess.check_output(command, input=text, text=True))


def nested(*atoms):
    def calls(inner):
        one = st.builds("{}({})".format, st.sampled_from(["F", "V", "", "A"]), inner)
        return (
            one
            | st.builds("G({}, {})".format, inner, inner)
            | st.builds("{} {}".format, inner, inner)
        )

    return st.recursive(st.sampled_from(["A", "B", "w", "1", "+", "", *atoms]), calls, max_leaves=5)


PROGRAM = """#undef A
#undef B
#undef F
#undef G
#undef V
#define A {} ;
#define B {} ;
#define F(x) {} ;
#define G(x, y) {} ;
#define V(...) {} ;
{} ;
"""
programs = st.builds(
    PROGRAM.format,
    nested(),
    nested(),
    nested("x", "CAT(z, z)"),
    nested("x", "y"),
    nested("(__VA_ARGS__)"),
    nested("V(A, B)", "F", "G(,)"),
)
operators = st.sampled_from(["+", "-", "*", "&", "|", "^", "<", "<=", "==", "!=", ">", "&&", "||"])
conditions = st.recursive(
    st.sampled_from(
        ["0", "1", "7", "2u", "0xffffffff", "'a'", "N", "U", "defined N", "defined(U)"]
    ),
    lambda inner: (
        st.builds("{} {} {}".format, inner, operators, inner)
        | st.builds("{}({})".format, st.sampled_from(["-", "!", "~", ""]), inner)
        | st.builds("({} ? {} : {})".format, inner, inner, inner)
        | st.builds("(({}) {})".format, inner, st.sampled_from(["/ 3", "% -2", ">> 1", "<< 33"]))
    ),
    max_leaves=6,
)


@seeded
@given(st.lists(programs, min_size=4, max_size=4))
def test_random_macros_expand_as_in_a_real_preprocessor(parts):
    text = "#define CAT(a, b) a ## b\n" + "".join(parts)
    assert view_of(text).texts == real(text)


@seeded
@given(st.lists(conditions, min_size=6, max_size=6))
def test_random_conditions_go_as_in_a_real_preprocessor(parts):
    text = "#define N -5\n" + "".join(f"#if {part}\nyes\n#else\nno\n#endif\n" for part in parts)
    assert view_of(text).texts == real(text)


@pytest.mark.parametrize(
    "text",
    [
        '#define S(x) #x\n#define X(x) S(x)\n#define P /a\nS( a  +"\\n" ) X(P/b.h) S()',
        "#define C(a, b, c) a##b##c\nC(x,,1) C(,,) C(<,<,=) C(, y z, w)",
        "#define P(f, ...) p(f, ## __VA_ARGS__)\n#define N(a...) a\nP(1) P(1, 2, 3) N(4, 5)",
        "#define f(a) a*g\n#define g(a) f(a)\nf(2)(9) f\n(3) f",
        "#define I(x) x\n#define O I(\n#define R R + I(R)\nO 1) I(R) I(I)(2)",
        "#define I(x) x\nI(a\n#ifdef I\nb\n#else\nc\n#endif\n) __LINE__ __COUNTER__ __COUNTER__",
        "#if 0\n#if 1\na\n#else\nb\n#endif\n#elif 0 && 1 / 0\nc\n#elif 1\nd\n#else\ne\n#endif",
        "#line 100\n__LINE__\n\n__LINE__\n#if __LINE__ == 103\nyes\n#endif",
        '#define N 7\n#line N "a b.c" /* long\ncomment */\n__LINE__ __FILE__\n#line 3\n__FILE__',
        '# 20 "x.h" 1\n__LINE__\n#line \\\n 5\n__LINE__\n#if 0\n#line 9\n#endif\n__LINE__',
        "#define I(x) x\nI(__LINE__\n__LINE__\n) __INCLUDE_LEVEL__",
        '#define A 1\n#pragma push_macro("A")\n#undef A\nA\n#pragma pop_macro("A")\nA',
        "#define E\n#define F(a, ...) f(a __VA_OPT__(, (0),) __VA_ARGS__)\nF(1) F(1, 2) F(1, E)",
    ],
)
def test_corners_of_the_standard(text):
    view = view_of(text)
    assert (view.texts, view.problems) == (real(text), [])


def test_a_pragma_is_one_token_and_unroll_counts_are_expanded():
    text = '#define N 4\n#pragma unroll N\n_Pragma("unroll N")\n#pragma OPENCL EXTENSION N : enable'
    assert view_of(text).texts == [*["#pragma unroll 4"] * 2, "#pragma OPENCL EXTENSION N : enable"]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("clang fp contract(on)", "clang fp contract(on)"),
        ("clang loop unroll_count(N)", "clang loop unroll_count(4)"),
        ("clang diagnostic push", "clang diagnostic push"),
        ("GCC unroll N", "GCC unroll 4"),
        ("pack(N)", "pack(4)"),
        ("OPENCL FP_CONTRACT OFF", "OPENCL FP_CONTRACT OFF"),
    ],
)
def test_a_pragmas_own_words_are_not_expanded(written, read):
    names = "fp", "loop", "clang", "diagnostic", "push", "unroll", "pack", "OFF"
    options = " ".join(f"-D{name}=int" for name in names)
    view = view_of(f'#pragma {written}\n_Pragma("{written}")', f"{options} -DN=4")
    assert view.texts == [f"#pragma {read}"] * 2


def test_built_in_constants_stay_names_but_work_in_conditions():
    text = "#if defined(M_PI_F) && CHAR_BIT == 8 && __OPENCL_C_VERSION__ >= CL_VERSION_2_0\n"
    text += "FLT_MAX\n#endif"
    assert view_of(text, "-cl-std=CL2.0").texts == ["FLT_MAX"]
    assert view_of(text).texts == []


def test_the_drivers_macros_replace_the_defaults_but_leave_built_ins_alone():
    text = "#if defined(min) && !defined(cl_khr_fp64)\nmin(__NV)\n#endif"
    assert view_of(text, "", {"min": "_cl_min", "__NV": "9"}).texts == ["min", "(", "9", ")"]


def test_lists_the_macros_to_ask_the_driver_about():
    text = "#define OWN 1\n#if OWN + GIVEN + VENDOR + cl_khr_fp64\n#endif\n__kernel __ODD __LINE__"
    assert view_of(text, "-DGIVEN").tested_macros == {"VENDOR", "cl_khr_fp64", "__ODD"}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("\n#error too old", "a.cl:2: #error too old"),
        ("#if 1", "a.cl:1: an #if has no #endif"),
        ("#endif", "a.cl:1: #endif has no #if"),
        ("#if 1 +\n#endif", "a.cl:1: malformed #if"),
        ('#include "gone.h"', 'a.cl:1: cannot include "gone.h"'),
        ("#define F(a) a\nF(1, 2)", "a.cl:2: the arguments of the macro 'F' do not fit"),
    ],
)
def test_broken_directives_are_problems_not_errors(text, problem):
    assert view_of(text).problems == [problem]
