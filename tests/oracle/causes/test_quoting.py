"""Macros from the command line must mean what `#define` would, to us and to each driver."""

import pytest

from clreduce.driver.devices import select
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.syntax.options import define_option, include_folder, include_option, split_options
from clreduce.syntax.preprocess.preprocessor import preprocess
from clreduce.syntax.source import Source
from tests.oracle.examples import SECONDS, kernel

STRINGS = [
    '"a b"',
    '"ab"',
    '""',
    r'"  say \"hi\", (\\ // /* ??/ #\x41\101 it' + "'s \\n\"",
    '"é" "\\u00e9\t"',
    '"a -w" /* "no" */',
]
NUMBERS = ["1 + 2", "sizeof(unsigned\tint)", "' '", "'\"'", r"'\\'", r"'\''", r"'\n'", "8 / 2"]
MACROS = {f"S{n}": body for n, body in enumerate(STRINGS)}
MACROS |= {"F(n, d)": r'"n=%d\n" #n'} | {f"N{n}": body for n, body in enumerate(NUMBERS)}
OPTIONS = " ".join(define_option(f"{head}={body}") for head, body in MACROS.items())
DEFINES = "".join(f"#define {head} {body}\n" for head, body in MACROS.items())
TEXT = 'constant char s[] = S0 "|" S1 S2 S3 S4 S5 F(x, y);\n'
BODY = "".join(f"*o++ = N{n};" for n in range(len(NUMBERS)))
BODY += "for (int i = 0; i < sizeof s; i++) o[i] = s[i];"


def output(driver, before, options="", body=BODY):
    case = kernel(body, before, "char", options=options, count=128)
    seen = driver.run(case, timeout=SECONDS, outputs=True)
    assert seen.outcome == "ok", seen.log
    return seen.outputs["o"]


@pytest.mark.parametrize("device", ["pocl 3.0", "oclgrind"])
def test_the_driver_gets_what_define_would_give(device):
    ours = " ".join(preprocess([Source("k.cl", f"{TEXT} @ {BODY}")], OPTIONS).texts).split("@")
    with Driver(select(device), 1) as driver:
        expected = output(driver, DEFINES.replace("??/", r"?\?/") + TEXT)
        assert b'a b|ab  say "hi"' in expected
        assert output(driver, TEXT, OPTIONS) == expected
        assert output(driver, ours[0], body=ours[1]) == expected


def test_the_reference_gets_the_same_macros(oclgrind):
    case = kernel(BODY, TEXT, "char", options=OPTIONS, count=128)
    assert b'a b|ab  say "hi"' in oclgrind.outputs(case, SECONDS, None).outputs["o"]


def test_a_macro_can_name_a_header():
    files = [Source("k.cl", "#include H\n"), Source("my file-2.h", "found")]
    assert preprocess(files, define_option('H="my file-2.h"')).texts == ["found"]


def test_plain_macros_stay_plain():
    assert [*map(define_option, ["A", "B=", "C=1", "D=a b"])] == [
        "-D A",
        "-D B=",
        "-D C=1",
        '-D "D=a b"',
    ]


@pytest.mark.parametrize("macro", ['M="a', "M=it's", "M=a\\", ""])
def test_an_open_quote_is_refused(macro):
    with pytest.raises(InputError, match="Cannot read the macro"):
        define_option(macro)


@pytest.mark.parametrize("folder", ["a", "a b", "a=b c", "it's", 'a"b', "C:\\a b\\", r"C:\a b\c"])
def test_a_folder_keeps_its_name(folder):
    first, second = split_options(f"{include_option(folder)} {include_option(folder)}")
    assert include_folder(first) == include_folder(second) == folder
