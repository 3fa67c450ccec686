"""A stored case may come from a stranger, and must stay in its folder."""

import pytest

from clreduce.case.model import Case
from clreduce.case.received import unsafe_options
from clreduce.case.steps import Build, Compile, Link


@pytest.mark.parametrize(
    "options",
    [
        "-cl-std=CL3.0 -cl-opt-disable -w -Werror -g -cl-fast-relaxed-math",
        """-DN=4 -D M -UX -D 'MSG="a b"' -D"F(x)=(x / 2) * -1" -DP=\\"/usr/share\\" """,
        "-I . -Iinclude/cl -O2 -Wno-unused-value -cl-nv-maxrregcount 32 -cl-nv-opt-level=3",
    ],
)
def test_usual_options_are_harmless(options):
    assert unsafe_options(Case((), (Build("main", options),))) == ()


@pytest.mark.parametrize(
    "option",
    [
        "-dependency-file",
        "-MF/some/file",
        "@file",
        "/some/file",
        "-I /some",
        "-I../up",
        '-I"/some where"',
        "-I~",
        "-I=/some",
        "-IC:/some",
        "-include some.h",
        "-Xclang -load",
        "-mllvm -info-output-file=x",
        "-Wp,-MD,x",
        "-save-temps=x",
        "-cl-std=CL1.2,-o",
        '"-cl-opt-disable -o x"',
        "-D -o",
        "-D @file",
        "-D 'X=1 -o x'",
        '-DX="1 @file"',
        '-DX="1 /some/file 2"',
        '-DX="1 a/../../file 2"',
        "-DX='1 \"-o\" x'",
        "-DX='1 \\-o x'",
        '-DX="1\n#include <x>"',
    ],
)
def test_any_other_option_is_named_once(option):
    options = f"-D x {option} -w"
    for steps in (
        (Build("main", options), Build("main", options)),
        (Compile("main", options),),
        (Link("all", ("main",), options),),
    ):
        assert unsafe_options(Case((), steps)) == (option,)
